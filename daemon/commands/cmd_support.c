#include "daemon/commands/cmd_support.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "daemon/trace.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/quantity.h"

static const char *const level_names[] = { [LEVEL_ERROR] = "error",
					   [LEVEL_WARNING] = "warning",
					   [LEVEL_INFO] = "info",
					   [LEVEL_DEBUG] = "debug" };

static bool set_level(const char *name)
{
	for (size_t level = 0; level < ARRAY_SIZE(level_names); level++)
		if (level_names[level] && !strcasecmp(name, level_names[level])) {
			log_set_level(level);
			return true;
		}
	return false;
}

void cmd_log_level(struct call *call, const json_t *args)
{
	const char *name = call_argument(args, 0);

	if (name && call_refuse_unless_trusted(call, "set the level"))
		return;
	if (name && !set_level(name))
		reply_refuse(&call->reply,
			     "no level is called \"%.64s\"; use error, warning, info or debug",
			     name);
	else
		call->reply.head = reply_pack("{s:s}", "level", level_names[log_get_level()]);
}

void run_config(struct call *call, const json_t *args)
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

void cmd_trace(struct call *call, const json_t *args)
{
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	const char *text = call_argument(args, 0);
	uint64_t from = UINT64_MAX;

	if (!call->host->trace) {
		reply_refuse(&call->reply, "this manager cannot trace");
	} else if (text && !text_to_number(text, INT64_MAX, &from)) {
		reply_refuse(&call->reply, "trace takes the \"next\" of its last answer");
	} else {
		trace_report(call->host->trace, from, &call->reply);
		if (fabric->own_port != NO_INDEX)
			json_object_set_new(call->reply.head, "own_lid",
					    reply_lid(fabric, fabric->own_port));
	}
}
