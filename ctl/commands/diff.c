/*
 * Ports are matched by GUID and number, never by name or LID. Each cable of either fabric is
 * counted once: as unchanged or slower if both its ends have stayed, as moved if one end has, and
 * otherwise as missing or extra.
 */
#include "ctl/commands/diff.h"

#include <stdlib.h>

#include "ctl/capture.h"
#include "ctl/formats.h"
#include "routing/quality/quality_json.h"
#include "util/alloc.h"

struct side {
	const struct fabric *fabric;
	bool *matched; /* By port: whether its cable has been counted. */
};

struct comparison {
	struct side was, now;
	json_t *differences;
	json_int_t unchanged;
};

/*
 * Finds the same port in the other fabric, or returns NO_INDEX. The port GUID is tried first, since
 * `ibnetdiscover -p` gives no node GUIDs.
 */
static uint32_t counterpart(const struct fabric *from, uint32_t port, const struct fabric *to)
{
	uint64_t port_guid = fabric_guid_of(from, fabric_end_port_of(from, port));
	uint32_t end = port_guid ? fabric_port_by_guid(to, port_guid) : NO_INDEX;
	uint32_t node = end != NO_INDEX ? to->ports[end].node
					: fabric_node_by_guid(to, fabric_node_of(from, port)->guid);
	unsigned number = from->ports[port].number;

	if (node == NO_INDEX || number > to->nodes[node].port_count)
		return NO_INDEX;
	return fabric_port_at(to, node, number);
}

static uint32_t peer_of(const struct side *side, uint32_t port)
{
	return side->fabric->ports[port].peer;
}

static bool is_unmatched(const struct side *side, uint32_t port)
{
	return port != NO_INDEX && peer_of(side, port) != NO_INDEX && !side->matched[port];
}

static void mark_matched(struct side *side, uint32_t port)
{
	if (port != NO_INDEX)
		side->matched[port] = side->matched[peer_of(side, port)] = true;
}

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

/*
 * Adds a difference. `was` and `now` are the same port in the two fabrics; either may be NO_INDEX.
 */
static void note(struct comparison *c, const char *kind, uint32_t was, uint32_t now)
{
	json_t *at = now != NO_INDEX ? quality_json_place(c->now.fabric, now)
				     : quality_json_place(c->was.fabric, was);

	json_array_append_new(c->differences,
			      json_pack("{s:s, s:o, s:o, s:o}", "kind", kind, "at", at, "expected",
					cable_json(c->was.fabric, was), "found",
					cable_json(c->now.fabric, now)));
	mark_matched(&c->was, was);
	mark_matched(&c->now, now);
}

static void match_in_place(struct comparison *c, uint32_t was)
{
	const struct fabric *old = c->was.fabric, *new = c->now.fabric;
	uint32_t now = counterpart(old, was, new);

	if (!is_unmatched(&c->now, now) ||
	    peer_of(&c->now, now) != counterpart(old, peer_of(&c->was, was), new))
		return;

	uint32_t rate = port_info_rate_mbps(&new->ports[now]);

	if (rate && rate < port_info_rate_mbps(&old->ports[was])) {
		note(c, "slower", was, now);
		return;
	}
	c->unchanged++;
	mark_matched(&c->was, was);
	mark_matched(&c->now, now);
}

static void match_moved(struct comparison *c, uint32_t was)
{
	const struct fabric *old = c->was.fabric, *new = c->now.fabric;
	uint32_t now = counterpart(old, was, new);

	if (!is_unmatched(&c->now, now))
		return;
	/*
	 * If the old peer has left the fabric and the new peer was not in the capture, a node was
	 * replaced and no cable moved.
	 */
	if (counterpart(old, peer_of(&c->was, was), new) != NO_INDEX ||
	    counterpart(new, peer_of(&c->now, now), old) != NO_INDEX)
		note(c, "moved", was, now);
}

static void note_missing(struct comparison *c, uint32_t was)
{
	note(c, "missing", was, NO_INDEX);
}

static void note_extra(struct comparison *c, uint32_t now)
{
	note(c, "extra", NO_INDEX, now);
}

/* Adapter ports are visited first, so that a host's cable is reported from the host's end. */
static void visit_unmatched(struct comparison *c, const struct side *side,
			    void (*visit)(struct comparison *c, uint32_t port))
{
	for (int switches = 0; switches <= 1; switches++)
		for (uint32_t port = 0; port < side->fabric->port_count; port++)
			if (is_unmatched(side, port) &&
			    fabric_is_switch_port(side->fabric, port) == switches)
				visit(c, port);
}

static json_t *compare(const struct fabric *was, const struct fabric *now)
{
	struct comparison c = {
		.was = { was, xcalloc(was->port_count, sizeof(bool)) },
		.now = { now, xcalloc(now->port_count, sizeof(bool)) },
		.differences = json_array(),
	};

	visit_unmatched(&c, &c.was, match_in_place);
	visit_unmatched(&c, &c.was, match_moved);
	visit_unmatched(&c, &c.was, note_missing);
	visit_unmatched(&c, &c.now, note_extra);
	free(c.was.matched);
	free(c.now.matched);
	return json_pack("{s:I, s:o}", "unchanged", c.unchanged, "differences", c.differences);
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
	return cell_printf("%s %sx %s", format_place_guid(cable).text, cell_at(cable, "lanes").text,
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
	.answer = answer_diff,
	.show = show_diff,
	.verdict = fail_if_different,
};
