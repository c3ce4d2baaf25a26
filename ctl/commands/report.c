#include "ctl/commands/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ctl/commands/page.h"
#include "ctl/commands/plan.h"
#include "ctl/table.h"
#include "fabric/jobs.h"
#include "routing/quality/quality.h"
#include "routing/quality/topology_json.h"
#include "util/alloc.h"
#include "util/text.h"

/* A problem with more jobs than it lists may touch the job, and one with no place may touch any. */
static bool may_touch(const json_t *problem, const char *id)
{
	const json_t *ids = field(problem, "jobs"), *each;
	size_t i;

	json_array_foreach (ids, i, each)
		if (!strcmp(field_text(each, ""), id))
			return true;
	return field_integer(problem, "job_count") > (json_int_t)json_array_size(ids) ||
	       !field_integer(problem, "place_count");
}

static void keep_problems_of(json_t *problems, const char *id)
{
	for (size_t i = json_array_size(problems); i--;)
		if (!may_touch(json_array_get(problems, i), id))
			json_array_remove(problems, i);
}

static json_t *from_daemon(const struct invocation *invocation)
{
	json_t *status = invocation_ask(invocation, "status", NULL);

	if (is_error(status))
		return status;

	const char *id = invocation_value(invocation, "job");

	if (id)
		keep_problems_of(json_object_get(status, "problems"), id);

	json_t *data = invocation_ask(invocation, "report", json_pack("{s:s*}", "job", id));

	if (!is_error(data))
		json_object_set(data, "status", status);
	json_decref(status);
	return data;
}

static void add_nodes(json_t *report, const struct fabric *fabric, const struct plan *plan)
{
	uint64_t *routes = quality_count_routes(fabric, plan);
	struct topology_json topology_json = { .fabric = fabric, .routes = routes };
	json_t *nodes = json_array();

	for (uint32_t index = 0; index < fabric->node_count; index++) {
		json_t *node = topology_json_node(&topology_json, index);

		if (node)
			json_array_append_new(nodes, node);
	}
	json_object_set_new(report, "nodes", nodes);
	free(routes);
}

static json_t *from_capture(const struct invocation *invocation)
{
	json_t *data = plan_command_extended(invocation, add_nodes);
	struct error source;

	if (is_error(data))
		return data;
	text_escape(source.text, sizeof(source.text), invocation->args[0], SIZE_MAX);
	json_object_set_new(data, "source", json_string(source.text));
	return data;
}

/*
 * Escapes every '<', so that no NodeDescription can close the script element or open an HTML
 * comment inside it.
 */
static int write_escaped(const char *bytes, size_t length, void *out)
{
	for (size_t i = 0; i < length; i++)
		if (bytes[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(bytes[i], out);
	return 0;
}

static void write_page(FILE *out, const json_t *data)
{
	fprintf(out, "%s<style>\n%s</style>\n<script type=\"application/json\" id=\"data\">",
		page_markup, page_style);
	json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_ENSURE_ASCII);
	fprintf(out, "</script>\n<script>\n%s</script>\n", page_script);
}

static void write_report(FILE *out, const json_t *data, bool as_json)
{
	if (as_json) {
		json_dumpf(data, out, JSON_COMPACT | JSON_ENSURE_ASCII);
		fputc('\n', out);
	} else {
		write_page(out, data);
	}
}

static int save(const char *path, const json_t *data, bool as_json, struct error *err)
{
	FILE *out = fopen(path, "we");

	if (out) {
		write_report(out, data, as_json);

		bool failed = ferror(out);

		if (!fclose(out) && !failed)
			return 0;
	}
	return file_failure("write", path, err);
}

static int run(const struct invocation *invocation)
{
	const char *path = invocation_value(invocation, "output");
	struct error err;
	json_t *data = (invocation->arg_count ? from_capture : from_daemon)(invocation);
	int rc = 0;

	if (is_error(data))
		return invocation_fail(invocation, data);
	json_object_set_new(data, "time", json_integer(time(NULL)));
	if (path)
		rc = save(path, data, invocation->json, &err);
	else
		write_report(invocation->out, data, invocation->json);
	json_decref(data);
	return rc ? invocation_fail(invocation, error_from_errno(rc, &err)) : CLI_DONE;
}

static int check(const struct invocation *invocation, struct error *err)
{
	for (size_t i = 0; i < invocation->option_count; i++)
		if (!invocation->arg_count && strcmp(invocation->options[i].name, "output") != 0 &&
		    strcmp(invocation->options[i].name, "job") != 0)
			return error_set(err, -EINVAL, "--%s needs a capture or a shape",
					 invocation->options[i].name);
	if (invocation_has(invocation, "job") && invocation->arg_count)
		return error_set(err, -EINVAL,
				 "--job needs a daemon, and not a capture or a shape");
	if (invocation_has(invocation, "job") &&
	    job_check_id(invocation_value(invocation, "job"), err) < 0)
		return -EINVAL;
	if (!invocation->json && !invocation_has(invocation, "output") &&
	    isatty(fileno(invocation->out)))
		return error_set(err, -EINVAL, "the report is HTML: redirect it, or give --output");
	return 0;
}

const struct command report_command = {
	.name = "report",
	.args = "[TOPOLOGY]",
	.summary = "draw the fabric, or a capture or a shape, as one HTML page",
	.details = "  --output FILE          in place of standard output\n"
		   "  --job ID               mark this job, and keep to its routes and problems\n"
		   "  --routing, --routing-file and --without are as for plan\n",
	.options = (const char *const[]){ "output=", "job=", "routing=", "routing-file=",
					  "without=", NULL },
	.max_args = 1,
	.timeout_seconds = WAITING_TIMEOUT_SECONDS,
	.check = check,
	.run = run,
};
