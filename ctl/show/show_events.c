#include "ctl/show/show_events.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "ctl/request.h"
#include "ctl/table.h"
#include "util/alloc.h"

enum { POLL_US = 250000 };

static void print_json(FILE *out, const json_t *value)
{
	json_dumpf(value, out, JSON_ENSURE_ASCII);
	fputc('\n', out);
}

/* In the reader's time zone, as the log has it. */
static struct cell local_time(const json_t *event)
{
	struct cell stamp = cell_at(event, "time");
	struct tm parts = { 0 };
	const char *fraction = strptime(stamp.text, "%FT%T", &parts);
	time_t seconds = timegm(&parts);
	char date[32];

	if (!fraction || !localtime_r(&seconds, &parts))
		return stamp;
	strftime(date, sizeof(date), "%F %T", &parts);
	return cell_printf("%s%.4s", date, fraction);
}

/* The columns have fixed widths, so that rows that come later line up. */
static void print_events(const struct invocation *invocation, const json_t *answer)
{
	const json_t *event;
	size_t i;

	json_array_foreach (field(answer, "events"), i, event) {
		if (invocation->json) {
			json_dumpf(event, invocation->out, JSON_ENSURE_ASCII);
		} else {
			fprintf(invocation->out, "%-23s  %-11s  ", local_time(event).text,
				cell_at(event, "kind").text);
			text_print(invocation->out, field_text(event, "message"));
		}
		fputc('\n', invocation->out);
	}
}

/* NULL once the failure has been printed. */
static json_t *ask(const struct invocation *invocation, json_int_t after)
{
	const char *since = invocation_value(invocation, "since");
	const char *node = invocation_value(invocation, "node");
	char *words[4] = { xstrdup("events"), xasprintf("--after=%lld", after) };
	size_t count = 2;
	struct error err;

	if (since && !after)
		words[count++] = xasprintf("--since=%s", since);
	if (node)
		words[count++] = xasprintf("--node=%s", node);

	json_t *answer =
		request_send(invocation->socket, invocation->timeout_seconds, words, count, &err);
	const char *failure = answer ? json_string_value(field(answer, "error")) : err.text;

	while (count)
		free(words[--count]);
	if (!failure)
		return answer;
	invocation_fail(invocation, failure);
	if (answer && invocation->json)
		print_json(invocation->out, answer);
	json_decref(answer);
	return NULL;
}

/* Takes `answer` over. Ends only when something fails. */
static int follow(const struct invocation *invocation, json_t *answer)
{
	while (answer) {
		json_int_t last_id = field_integer(answer, "last_id");

		print_events(invocation, answer);
		json_decref(answer);
		if (fflush(invocation->out))
			break;
		usleep(POLL_US);
		answer = ask(invocation, last_id);
	}
	return CLI_FAILED;
}

static int cmd_events(const struct invocation *invocation)
{
	json_t *answer = ask(invocation, 0);
	bool follows = invocation_has(invocation, "follow");

	if (!answer)
		return CLI_FAILED;
	if (!invocation->json && (follows || json_array_size(field(answer, "events"))))
		fprintf(invocation->out, "%-23s  %-11s  %s\n", "TIME", "KIND", "EVENT");
	else if (!invocation->json)
		fputs("No events.\n", invocation->out);
	if (follows)
		return follow(invocation, answer);
	if (invocation->json)
		print_json(invocation->out, answer);
	else
		print_events(invocation, answer);
	json_decref(answer);
	return CLI_DONE;
}

const struct command events_command = {
	"events",
	"",
	"what has happened: links, switches, problems and repairs",
	"  --since TIME        only the last 90s, 15m, 1h or 7d\n"
	"  --node NODE[:PORT]  only what concerns it, even if it is gone\n"
	"  --follow            then print events as they come\n",
	(const char *const[]){ "since=", "node=", "follow", NULL },
	.run = cmd_events,
};
