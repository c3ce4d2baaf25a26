#include "ctl/commands/diff.h"

#include "ctl/capture.h"
#include "ctl/formats.h"
#include "fabric/cabling/cabling_diff.h"
#include "routing/quality/quality_json.h"

/* The far end of the port's cable, and the link's rate. */
static json_t *cable_json(const struct fabric *fabric, uint32_t index)
{
	if (index == NO_INDEX)
		return json_null();

	const struct port *port = &fabric->ports[index];
	json_t *cable = quality_json_place(fabric, port->peer);

	json_object_update_new(cable, json_pack("{s:i, s:s}", "lanes", port->width, "speed",
						link_speed_name(port->speed)));
	return cable;
}

static json_t *compare(const struct fabric *was, const struct fabric *now)
{
	static const char *const kinds[] = { [CABLE_SLOWER] = "slower",
					     [CABLE_MOVED] = "moved",
					     [CABLE_MISSING] = "missing",
					     [CABLE_EXTRA] = "extra" };
	struct cabling_diff diff = cabling_compare(was, now);
	json_t *differences = json_array();
	json_int_t unchanged = (json_int_t)diff.unchanged;

	for (size_t i = 0; i < diff.count; i++) {
		const struct difference *difference = &diff.list[i];
		json_t *at = difference->now != NO_INDEX ? quality_json_place(now, difference->now)
							 : quality_json_place(was, difference->was);

		json_array_append_new(differences,
				      json_pack("{s:s, s:o, s:o, s:o}", "kind",
						kinds[difference->kind], "at", at, "expected",
						cable_json(was, difference->was), "found",
						cable_json(now, difference->now)));
	}
	cabling_diff_release(&diff);
	return json_pack("{s:I, s:o}", "unchanged", unchanged, "differences", differences);
}

static json_t *answer_diff(const struct invocation *invocation)
{
	const char *later = invocation->arg_count > 1 ? invocation->args[1] : NULL;
	json_t *answer = NULL;
	struct fabric *was = capture_load(invocation, invocation->args[0], &answer);

	if (!was)
		return answer;

	struct fabric *now = capture_load(invocation, later, &answer);

	if (now) {
		answer = compare(was, now);
		fabric_destroy(now);
	}
	fabric_destroy(was);
	return answer;
}

static struct cell format_cable(const json_t *cable)
{
	if (!json_is_object(cable))
		return cell_printf("-");
	return cell_printf("%s %sx%s", format_place_guid(cable).text, cell_at(cable, "lanes").text,
			   cell_at(cable, "speed").text);
}

static void show_diff(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ .heading = "CABLE", .path = "kind" },
		{ .heading = "AT", .path = "at", .format = format_place_guid },
		{ .heading = "SHOULD LEAD TO", .path = "expected", .format = format_cable },
		{ .heading = "LEADS TO", .path = "found", .format = format_cable },
		{ 0 },
	};
	const json_t *differences = field(answer, "differences");

	if (json_array_size(differences))
		table_print(out, columns, differences, "");
	fprintf(out, "Cables as in the capture: %s. Differences: %zu.\n",
		cell_at(answer, "unchanged").text, json_array_size(differences));
}

static int fail_if_different(const json_t *answer)
{
	return json_array_size(field(answer, "differences")) ? CLI_FAILED : CLI_DONE;
}

const struct command diff_command = {
	.name = "diff",
	.args = "CAPTURE [LATER]",
	.summary = "missing, extra, moved and slower cables, against a capture",
	.details = "CAPTURE is the output of ibnetdiscover, or of `weftctl export ibnetdiscover`.\n"
		   "LATER, a second one, stands in for the live fabric.\n"
		   "The exit status is 1 if they differ.\n",
	.min_args = 1,
	.max_args = 2,
	.timeout_seconds = WAITING_TIMEOUT_SECONDS,
	.answer = answer_diff,
	.show = show_diff,
	.verdict = fail_if_different,
};
