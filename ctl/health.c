#include "ctl/health.h"

#include <stdlib.h>
#include <string.h>

#include "ctl/findings.h"
#include "ctl/request.h"
#include "ctl/table.h"

/* The exit codes of a monitoring plug-in. */
enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL, HEALTH_UNKNOWN };
enum { TIMEOUT_SECONDS = 10 };

static const char *const health_names[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

struct judgement {
	enum health health;
	struct cell summary;
};

static struct judgement judge_state(const json_t *status)
{
	struct cell state = cell_at(status, "state"), reason = cell_at(status, "reason");
	bool is_master = !strcmp(state.text, "master");

	if (!field(status, "port"))
		return (struct judgement){ HEALTH_CRITICAL,
					   cell_printf("no port: %s", reason.text) };
	if (!is_master && !field(status, "master"))
		return (struct judgement){
			json_integer_value(field(status, "links")) ? HEALTH_WARNING
								   : HEALTH_CRITICAL,
			cell_printf("no master is known; %s: %s", state.text, reason.text)
		};
	if (!is_master)
		return (struct judgement){ HEALTH_OK,
					   cell_printf("%s: %s", state.text, reason.text) };
	if (!json_is_true(field(status, "subnet_up")))
		return (struct judgement){ HEALTH_WARNING, { "master, but the subnet is not up" } };
	return (struct judgement){ HEALTH_OK, cell_printf("master of %s switches and %s hosts",
							  cell_at(status, "switches").text,
							  cell_at(status, "hosts").text) };
}

static struct judgement judge(const json_t *status, const struct error *err)
{
	if (!status)
		return (struct judgement){ HEALTH_UNKNOWN, cell_printf("%s", err->text) };
	if (!field(status, "state"))
		return (struct judgement){ HEALTH_UNKNOWN, cell_at(status, "error") };

	struct judgement state = judge_state(status);
	const json_t *problems = field(status, "problems"), *worst = json_array_get(problems, 0);
	enum health health =
		problems_count(problems, "critical") ? HEALTH_CRITICAL : HEALTH_WARNING;
	size_t count = json_array_size(problems);

	if (!worst || health < state.health)
		return state;
	return (struct judgement){
		health, cell_printf("%zu problem%s; %s: %s", count, count == 1 ? "" : "s",
				    cell_at(worst, "kind").text, cell_at(worst, "message").text)
	};
}

/* Whatever follows a bar is read as performance data, and any host can put one in its name. */
static void print_without_bars(FILE *out, const char *text)
{
	for (; *text; text++)
		if (*text == '|')
			fputs("\\x7c", out);
		else
			fputc(*text, out);
}

static void print_details(FILE *out, const json_t *status)
{
	const json_t *problems = field(status, "problems");
	size_t critical = problems_count(problems, "critical"), size;
	char *text = NULL;
	FILE *memory = open_memstream(&text, &size);

	fputs(" |", out);
	for (const char *const *key = (const char *const[]){ "switches", "hosts", "links", NULL };
	     *key; key++)
		fprintf(out, " %s=%lld", *key, json_integer_value(field(status, *key)));
	fprintf(out, " critical=%zu warnings=%zu\n", critical,
		json_array_size(problems) - critical);
	if (!memory)
		return;
	problems_print(memory, problems);
	if (!fclose(memory))
		print_without_bars(out, text);
	free(text);
}

static void print_json(FILE *out, const struct judgement *judgement, const json_t *status)
{
	json_t *problems = json_object_get(status, "problems");
	json_t *answer = json_pack("{s:s, s:s, s:o}", "health", health_names[judgement->health],
				   "summary", judgement->summary.text, "problems",
				   problems ? json_incref(problems) : json_array());

	json_dumpf(answer, out, JSON_ENSURE_ASCII);
	fputc('\n', out);
	json_decref(answer);
}

static int run_health(const struct invocation *invocation)
{
	struct error err;
	json_t *status = request_send(invocation->socket, invocation->timeout_seconds,
				      (char *[]){ (char[]){ "status" } }, 1, &err);
	struct judgement judgement = judge(status, &err);

	if (invocation->json) {
		print_json(invocation->out, &judgement, status);
	} else {
		fprintf(invocation->out, "WEFT %s - ", health_names[judgement.health]);
		print_without_bars(invocation->out, judgement.summary.text);
		if (judgement.health == HEALTH_UNKNOWN)
			fputc('\n', invocation->out);
		else
			print_details(invocation->out, status);
	}
	json_decref(status);
	return (int)judgement.health;
}

const struct command health_command = {
	"health",
	"",
	"the status as a monitoring check, with Nagios's exit codes",
	"  Exits with 0 (OK), 1 (WARNING), 2 (CRITICAL) or 3 (UNKNOWN: no answer).\n",
	.timeout_seconds = TIMEOUT_SECONDS,
	.run = run_health,
};
