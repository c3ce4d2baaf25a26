/* The commands that help with a bug report: `log-level`, `config` and `trace`. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/commands/handlers.h"
#include "daemon/trace.h"
#include "util/alloc.h"
#include "util/log.h"

/* In the order of the choices that the argument "level" declares. */
static const enum log_level levels[] = { LEVEL_ERROR, LEVEL_WARNING, LEVEL_INFO, LEVEL_DEBUG };

void cmd_log_level_show(struct call *call)
{
	const char *const *names = command_argument(command_find("log-level"), "level")->choices;
	size_t index = 0;

	while (index + 1 < ARRAY_SIZE(levels) && levels[index] != log_get_level())
		index++;
	call->reply.head = reply_pack("{s:s}", "level", names[index]);
}

void cmd_log_level(struct call *call)
{
	log_set_level(levels[call_number(call, "level", 0)]);
	cmd_log_level_show(call);
}

void cmd_config(struct call *call)
{
	json_t *lines = reply_pack("[]");
	char *text, *rest;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert(out);
	config_print(partition_mgr_config(call->host->partition_mgr), out);
	fclose(out);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		json_array_append_new(lines, reply_text(line));
	free(text);
	call->reply.head = reply_pack("{s:o}", "lines", lines);
}

void cmd_trace(struct call *call)
{
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;

	if (!call->host->trace) {
		reply_refuse(&call->reply, ERROR_NOT_READY, "this manager cannot trace");
		return;
	}
	trace_report(call->host->trace, call_number(call, "from", INT64_MAX), &call->reply);
	if (fabric->own_port != NO_INDEX)
		json_object_set_new(call->reply.head, "own_lid",
				    reply_lid(fabric, fabric->own_port));
}
