#include "ctl/commands/health.h"

#include <stdlib.h>
#include <string.h>

#include "ctl/commands/status.h"
#include "ctl/findings.h"
#include "ctl/table.h"
#include "util/alloc.h"

enum { TIMEOUT_SECONDS = 10 };

const char *const health_names[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

struct judgement {
	enum health health;
	struct cell summary;
};

static struct judgement judge_state(const json_t *status)
{
	struct cell state = cell_at(status, "state"), reason = cell_at(status, "reason");
	bool is_master = !strcmp(state.text, "master");
	/* The count of links is 0 until the first discovery has ended. */
	bool may_have_link = json_integer_value(field(status, "links")) ||
			     !strcmp(cell_at(status, "phase").text, "discovering");

	if (!field(status, "port"))
		return (struct judgement){ HEALTH_CRITICAL,
					   cell_printf("no port: %s", reason.text) };
	if (!is_master && !field(status, "master"))
		return (struct judgement){ may_have_link ? HEALTH_WARNING : HEALTH_CRITICAL,
					   cell_printf("no master is known; %s: %s", state.text,
						       reason.text) };
	if (!is_master)
		return (struct judgement){ HEALTH_OK, cell_printf("%s: %s; ask it about the fabric",
								  state.text, reason.text) };
	if (json_is_true(field(status, "routing.broken")))
		return (struct judgement){ HEALTH_WARNING,
					   { "master, and repairing broken routes" } };
	if (!json_is_true(field(status, "subnet_up")))
		return (struct judgement){ HEALTH_WARNING, { "master, but the subnet is not up" } };
	return (struct judgement){ HEALTH_OK,
				   cell_printf("master of %s switches and %s adapter ports",
					       cell_at(status, "switches").text,
					       cell_at(status, "hosts").text) };
}

static struct judgement judge(const json_t *status)
{
	if (!field(status, "state"))
		return (struct judgement){ HEALTH_UNKNOWN, cell_at(status, "error") };

	struct judgement state = judge_state(status);
	const json_t *worst = json_array_get(field(status, "problems"), 0);
	enum health health = problems_count(status, "critical") ? HEALTH_CRITICAL : HEALTH_WARNING;
	size_t count = problems_count_alarms(status);

	if (!count || health < state.health)
		return state;
	return (struct judgement){
		health, cell_printf("%zu problem%s; %s: %s", count, count == 1 ? "" : "s",
				    cell_at(worst, "kind").text, cell_at(worst, "message").text)
	};
}

/*
 * Nagios reads whatever follows a "|" as performance data, and any host can put one in its
 * NodeDescription.
 */
static void print_without_bars(FILE *out, const char *text)
{
	for (; *text; text++)
		if (*text == '|')
			fputs("\\x7c", out);
		else
			fputc(*text, out);
}

/* The order is CRITICAL, WARNING, UNKNOWN, OK: a known fault matters more than a missing answer. */
static size_t find_worst(const json_t *statuses)
{
	static const int ranks[] = {
		[HEALTH_UNKNOWN] = 1, [HEALTH_WARNING] = 2, [HEALTH_CRITICAL] = 3
	};
	size_t worst = 0;

	for (size_t i = 1; i < json_array_size(statuses); i++)
		if (ranks[judge(json_array_get(statuses, i)).health] >
		    ranks[judge(json_array_get(statuses, worst)).health])
			worst = i;
	return worst;
}

/* The daemon's name followed by `separator`, or "" if only one daemon was asked. */
static struct cell label(const json_t *status, const char *separator)
{
	return field(status, "name") ? cell_printf("%s%s", cell_at(status, "name").text, separator)
				     : (struct cell){ "" };
}

/*
 * The worst daemon comes first, since a pager may cut the line short. The caller frees the result.
 */
static char *summarize(const json_t *statuses, size_t worst)
{
	const json_t *status = json_array_get(statuses, worst);
	char *text = xasprintf("%s%s", label(status, ": ").text, judge(status).summary.text);
	size_t i;

	json_array_foreach (statuses, i, status) {
		char *before = text;

		if (i == worst)
			continue;
		text = xasprintf("%s; %s%s", before, label(status, ": ").text,
				 judge(status).summary.text);
		free(before);
	}
	return text;
}

static void print_figures(FILE *out, const json_t *status)
{
	size_t critical = problems_count(status, "critical");
	struct cell prefix = label(status, "_");

	for (const char *const *key = (const char *const[]){ "switches", "hosts", "links", NULL };
	     *key; key++)
		fprintf(out, " %s%s=%lld", prefix.text, *key,
			json_integer_value(field(status, *key)));
	fprintf(out, " %scritical=%zu %swarnings=%zu", prefix.text, critical, prefix.text,
		problems_count(status, "warning"));
}

static void print_problems(FILE *out, const json_t *status)
{
	const json_t *problems = field(status, "problems");
	char *text = NULL;
	size_t size;
	FILE *memory = json_array_size(problems) ? open_memstream(&text, &size) : NULL;

	if (!memory)
		return;
	if (field(status, "name"))
		fprintf(memory, "On %s:\n", cell_at(status, "name").text);
	problems_print(memory, status);
	if (!fclose(memory))
		print_without_bars(out, text);
	free(text);
}

static void print_text(FILE *out, enum health health, const char *summary, const json_t *statuses)
{
	const char *bar = " |";
	const json_t *status;
	size_t i;

	fprintf(out, "WEFT %s - ", health_names[health]);
	print_without_bars(out, summary);
	json_array_foreach (statuses, i, status) {
		if (!field(status, "state"))
			continue;
		fputs(bar, out);
		bar = "";
		print_figures(out, status);
	}
	fputc('\n', out);
	json_array_foreach (statuses, i, status)
		print_problems(out, status);
}

static void print_json(FILE *out, enum health health, const char *summary, const json_t *statuses)
{
	json_t *problems = json_array(), *status, *problem;
	json_t *answer = json_pack("{s:s, s:s, s:o}", "health", health_names[health], "summary",
				   summary, "problems", problems);
	size_t i, j, total = 0;

	json_array_foreach (statuses, i, status)
		total += problems_count(status, NULL);
	json_array_foreach (statuses, i, status)
		json_array_foreach (json_object_get(status, "problems"), j, problem) {
			if (field(status, "name"))
				json_object_set(problem, "daemon", json_object_get(status, "name"));
			json_array_append(problems, problem);
		}
	json_object_set_new(answer, "unlisted_count",
			    json_integer((json_int_t)(total - json_array_size(problems))));
	if (health == HEALTH_UNKNOWN)
		json_object_set(
			answer, "code",
			json_object_get(json_array_get(statuses, find_worst(statuses)), "code"));
	json_dumpf(answer, out, JSON_ENSURE_ASCII);
	fputc('\n', out);
	json_decref(answer);
}

/* Returns the exit status. */
static int conclude(const struct invocation *invocation, enum health health, const char *summary,
		    const json_t *statuses)
{
	(invocation->json ? print_json : print_text)(invocation->out, health, summary, statuses);
	return (int)health;
}

static int give_up(const struct invocation *invocation, const json_t *error)
{
	json_t *statuses = json_pack("[O]", error);
	int status = conclude(invocation, HEALTH_UNKNOWN, cell_at(error, "error").text, statuses);

	json_decref(statuses);
	return status;
}

static int run_health(const struct invocation *invocation)
{
	json_t *statuses = status_gather(invocation);

	if (is_error(statuses)) {
		int status = give_up(invocation, statuses);

		json_decref(statuses);
		return status;
	}

	size_t worst = find_worst(statuses);
	char *summary = summarize(statuses, worst);
	int code = conclude(invocation, judge(json_array_get(statuses, worst)).health, summary,
			    statuses);

	free(summary);
	json_decref(statuses);
	return code;
}

const struct command health_command = {
	"health",
	"",
	"the status as a monitoring check, with Nagios's exit codes",
	"  Exits with 0 (OK), 1 (WARNING), 2 (CRITICAL) or 3 (UNKNOWN: no answer, or wrong\n"
	"  usage). With several daemons, the worst of them counts.\n",
	.timeout_seconds = TIMEOUT_SECONDS,
	.run = run_health,
	.misused = give_up,
};
