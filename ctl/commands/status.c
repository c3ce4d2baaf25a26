#include "ctl/commands/status.h"

#include "ctl/request.h"
#include "ctl/show/show_status.h"
#include "ctl/table.h"

static json_t *gather(struct daemons *daemons)
{
	json_t *statuses = json_array();

	for (size_t i = 0; i < daemons->count; i++) {
		json_t *status = daemons_status(daemons, i);

		if (daemons->count > 1)
			json_object_update_new(
				status,
				json_pack(
					"{s:s, s:s}", "name",
					cell_printf("%s", daemons_port(daemons, i) ?: "weftd").text,
					"socket", cell_printf("%s", daemons->list[i].socket).text));
		json_array_append(statuses, status);
	}
	return statuses;
}

json_t *status_gather(const struct invocation *invocation)
{
	struct daemons daemons;
	struct error err;

	if (daemons_find(&daemons, &invocation->socket->filter, invocation->timeout_seconds, &err) <
	    0)
		return error_json(ERROR_NO_DAEMON, err.text);

	json_t *statuses = gather(&daemons);

	daemons_release(&daemons);
	return statuses;
}

static json_t *answer_status(const struct invocation *invocation)
{
	struct daemons daemons;
	struct error err;

	if (daemons_find(&daemons, &invocation->socket->filter, invocation->timeout_seconds, &err) <
	    0)
		return error_json(ERROR_NO_DAEMON, err.text);

	json_t *answer = daemons.count > 1 ? json_pack("{s:o}", "daemons", gather(&daemons))
					   : invocation_forward(invocation);

	daemons_release(&daemons);
	return answer;
}

static void show_each(FILE *out, const json_t *answer)
{
	const json_t *statuses = field(answer, "daemons"), *status;
	size_t i;

	if (!statuses)
		show_status(out, answer);
	json_array_foreach (statuses, i, status) {
		fprintf(out, "%sDaemon    %s, at %s\n", i ? "\n" : "", cell_at(status, "name").text,
			cell_at(status, "socket").text);
		if (field(status, "error"))
			fprintf(out, "State     unknown: %s\n", cell_at(status, "error").text);
		else
			show_status(out, status);
	}
}

static int fail_unless_all_answered(const json_t *answer)
{
	const json_t *status;
	size_t i;

	json_array_foreach (field(answer, "daemons"), i, status)
		if (field(status, "error"))
			return CLI_FAILED;
	return CLI_DONE;
}

const struct command status_command = {
	"status",
	.is_forwarded = true,
	.details = "  With several daemons, that of each, unless --port chooses one.\n",
	.answer = answer_status,
	.show = show_each,
	.verdict = fail_unless_all_answered,
};
