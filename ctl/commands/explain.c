#include "ctl/commands/explain.h"

#include <string.h>
#include <time.h>

#include "ctl/findings.h"
#include "ctl/formats.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static struct cell format_width(const json_t *link)
{
	return cell_printf("%lldx%s", field_integer(link, "lanes"), cell_at(link, "speed").text);
}

/* why */

static struct cell format_age(json_int_t seconds)
{
	if (seconds < 2LL * MINUTE)
		return cell_printf("%lld s", seconds);
	if (seconds < 2LL * HOUR)
		return cell_printf("%lld min", seconds / MINUTE);
	return seconds < 2LL * DAY ? cell_printf("%lld h", seconds / HOUR)
				   : cell_printf("%lld days", seconds / DAY);
}

static void show_last_seen(FILE *out, const json_t *seen)
{
	json_int_t seconds = field_integer(seen, "seconds_ago");
	time_t then = time(NULL) - seconds;
	char when[64] = "";
	struct tm local;

	if (localtime_r(&then, &local))
		strftime(when, sizeof(when), "%F %T %Z", &local);
	fprintf(out, "    Last seen %s ago (%s)", format_age(seconds).text, when);
	if (field(seen, "at"))
		fprintf(out, ", cabled to %s", format_place(field(seen, "at")).text);
	fputc('\n', out);
}

static void show_node(FILE *out, const json_t *node)
{
	const json_t *findings = field(node, "findings"), *links = field(node, "links");
	const json_t *link = json_array_get(links, 0);

	fprintf(out, "%s (%s): %s", cell_at(node, "name").text, cell_at(node, "guid").text,
		json_is_true(field(node, "fine"))      ? "nothing is wrong"
		: json_is_true(field(node, "present")) ? "in trouble"
						       : "not on the fabric");
	if (link)
		fprintf(out, "; LID %s, ", cell_at(link, "lid").text);
	if (json_array_size(links) == 1)
		fprintf(out, "%s to %s", format_width(link).text,
			format_place(field(link, "to")).text);
	else if (link)
		fprintf(out, "%zu links", json_array_size(links));
	fputc('\n', out);
	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);

		finding_print(out, finding);
		if (field(finding, "last_seen"))
			show_last_seen(out, field(finding, "last_seen"));
		finding_print_advice(out, finding);
	}
}

static void show_why(FILE *out, const json_t *answer)
{
	const json_t *nodes = field(answer, "nodes");

	for (size_t i = 0; i < json_array_size(nodes); i++)
		show_node(out, json_array_get(nodes, i));
	if (!field(answer, "last_event"))
		return;
	fprintf(out,
		"It is not on the fabric, and has not been since weftd started.\n"
		"  Last in the history, at %s: ",
		cell_at(answer, "last_event.time").text);
	text_print(out, field_text(answer, "last_event.message"));
	fputs("\n    To do: Check its power and its cables.\n", out);
}

/* The latest stored event that says where the node was cabled, or NULL. */
static json_t *last_link_event(const struct invocation *invocation)
{
	json_t *answer = invocation_ask(
		invocation, "events",
		json_pack("{s:O}", "node", json_object_get(invocation->request_args, "node")));
	json_t *events = json_object_get(answer, "events"), *last = NULL;

	for (size_t i = json_array_size(events); !last && i--;)
		if (field(json_array_get(events, i), "to"))
			last = json_incref(json_array_get(events, i));
	json_decref(answer);
	return last;
}

/*
 * The daemon's fabric has only the nodes seen since the daemon started. For a name that it does not
 * know, the stored history is searched.
 */
static json_t *answer_why(const struct invocation *invocation)
{
	json_t *answer = invocation_forward(invocation);
	json_t *event = has_code(answer, ERROR_NOT_FOUND) ? last_link_event(invocation) : NULL;

	if (!event)
		return answer;
	json_decref(answer);
	return json_pack("{s:[], s:o}", "nodes", "last_event", event);
}

const struct command why_command = {
	"why",
	.is_forwarded = true,
	.answer = answer_why,
	.show = show_why,
};

/* path */

static void show_path_record(FILE *out, const json_t *answer)
{
	fprintf(out, "%s Gb/s, MTU %s, SL %s", format_gbps(field(answer, "rate_mbps")).text,
		cell_at(answer, "mtu").text, cell_at(answer, "sl").text);
	if (field(answer, "partition"))
		fprintf(out, ", in partition %s (P_Key %s)", cell_at(answer, "partition.name").text,
			cell_at(answer, "partition.pkey").text);
	fputs(json_is_true(field(answer, "reversible")) ? "\n" : "; there is no way back\n", out);
}

static void show_path(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "FROM", .path = "from", .format = format_place },
		{ "TO", .path = "to", .format = format_place },
		{ "LINK", .path = "", .format = format_width },
		{ "GBIT/S", .path = "rate_mbps", .format = format_gbps, .right = true },
		{ "MTU", .path = "mtu", .right = true },
		{ "SL", .path = "sl", .right = true },
		{ "VL", .path = "vl", .right = true },
		{ 0 },
	};

	fprintf(out, "From %s (LID %s) to %s (LID %s)\n", format_place(field(answer, "from")).text,
		cell_at(answer, "from.lid").text, format_place(field(answer, "to")).text,
		cell_at(answer, "to.lid").text);
	if (json_is_true(field(answer, "found")))
		show_path_record(out, answer);
	else
		fprintf(out, "No path: %s\n", cell_at(answer, "reason").text);
	if (json_array_size(field(answer, "hops"))) {
		fputc('\n', out);
		table_print(out, columns, field(answer, "hops"), "");
	}
}

static int fail_unless_found(const json_t *answer)
{
	return json_is_true(field(answer, "found")) ? CLI_DONE : CLI_FAILED;
}

const struct command path_command = {
	"path",
	.is_forwarded = true,
	.show = show_path,
	.verdict = fail_unless_found,
};
