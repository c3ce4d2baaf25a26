#include "ctl/commands/events.h"

#include <time.h>
#include <unistd.h>

#include "ctl/formats.h"
#include "ctl/table.h"

enum { POLL_US = 250000 };

static void print_json(FILE *out, const json_t *value)
{
	json_dumpf(value, out, JSON_ENSURE_ASCII);
	fputc('\n', out);
}

/* Converts the event's UTC time to the local time zone, so that it can be matched with the log. */
static struct cell local_time(const json_t *event)
{
	struct cell stamp = cell_at(event, "time");
	time_t seconds;
	const char *fraction = time_read(stamp.text, &seconds);

	return cell_printf("%s%.4s", format_time(field(event, "time")).text, fraction ?: "");
}

static void print_lid_changes(FILE *out, const json_t *changes)
{
	const json_t *change;
	size_t i;

	json_array_foreach (changes, i, change)
		fprintf(out, "; %s goes from LID %s to %s", format_place(change).text,
			cell_at(change, "old_lid").text, cell_at(change, "new_lid").text);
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
			print_lid_changes(invocation->out, field(event, "changes"));
		}
		fputc('\n', invocation->out);
	}
}

/*
 * Asks for the events after `last_id`. --since is left out, because a relative time such as 5m
 * would move forward with each request.
 */
static json_t *ask_for_later(const struct invocation *invocation, json_int_t last_id)
{
	json_t *args = json_copy(invocation->request_args);

	json_object_del(args, "since");
	json_object_set_new(args, "after", json_integer(last_id));
	return invocation_ask(invocation, "events", args);
}

/* Takes ownership of `answer`, and polls for new events until the daemon or the output fails. */
static int follow(const struct invocation *invocation, json_t *answer)
{
	while (!is_error(answer)) {
		json_int_t last_id = field_integer(answer, "last_id");

		print_events(invocation, answer);
		json_decref(answer);
		if (fflush(invocation->out))
			return CLI_FAILED;
		usleep(POLL_US);
		answer = ask_for_later(invocation, last_id);
		/* The ids go back only if the history has been replaced. All of it is new then. */
		if (!is_error(answer) && field_integer(answer, "last_id") < last_id) {
			json_decref(answer);
			answer = ask_for_later(invocation, 0);
		}
	}
	return invocation_fail(invocation, answer);
}

static int run_events(const struct invocation *invocation)
{
	json_t *answer = invocation_forward(invocation);
	bool follows = invocation_has(invocation, "follow");

	if (is_error(answer))
		return invocation_fail(invocation, answer);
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
	.details = "  --follow            then print events as they come\n",
	.options = (const char *const[]){ "follow", NULL },
	.is_forwarded = true,
	.run = run_events,
};
