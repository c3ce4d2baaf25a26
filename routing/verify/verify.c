/*
 * No route is walked. Each LFT entry must pass its packet to another switch or deliver it. Each
 * such hop is a turn: a dependency of one link on the next. A forwarding loop is a cycle of turns
 * too, so without a cycle every packet arrives, and nothing can deadlock.
 *
 * The check of the entries reads the turn counts, and so does the check for cycles if the plan has
 * one lane; vl_layers.c handles more lanes. Every count is checked each time. Only the counting
 * builds on an earlier plan.
 */
#include "routing/verify/verify.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "routing/verify/vl_layers.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/simd.h"

enum { MAX_DATA_VLS = 15 };

struct verifier {
	const struct fabric *fabric;
	const struct plan *plan;
	struct error *err;
	uint32_t *owner; /* By LID: the end port that the LID must reach, or NO_INDEX. */
	struct channels *channels;
	struct turn_counts *turn_counts;
};

static bool is_present(const struct fabric *fabric, uint32_t sw)
{
	return fabric_switch_node(fabric, sw)->present;
}

static struct label switch_label(const struct fabric *fabric, uint32_t sw)
{
	return node_label(fabric, fabric->switches[sw].node);
}

/* The switch that a port reaches over a usable link, or NO_INDEX. */
static uint32_t next_switch(const struct fabric *fabric, uint32_t port)
{
	uint32_t sw = fabric_switch_of(fabric, fabric->ports[port].peer);

	return sw != NO_INDEX && is_present(fabric, sw) && !fabric->ports[port].sidelined
		       ? sw
		       : NO_INDEX;
}

static int check_rows_exist(const struct verifier *v)
{
	if (v->plan->switch_count != v->fabric->switch_count)
		return error_set(v->err, -EINVAL, "the plan is for %u switches, not %u",
				 v->plan->switch_count, v->fabric->switch_count);
	for (uint32_t sw = 0; sw < v->fabric->switch_count; sw++) {
		const struct lft *row = v->plan->lft[sw];

		if (!is_present(v->fabric, sw))
			continue;
		if (!row || row->lid_count != v->plan->lid_count)
			return error_set(v->err, -EINVAL, "%s has no table of %u LIDs",
					 switch_label(v->fabric, sw).text, v->plan->lid_count);
		if (!v->plan->tree_count)
			return error_set(v->err, -EINVAL, "the plan has no spanning tree");
	}
	return 0;
}

static int find_owners(struct verifier *v)
{
	const struct fabric *fabric = v->fabric;

	memset(v->owner, 0xff, v->plan->lid_count * sizeof(*v->owner));
	for (const struct endpoint *endpoint = fabric->endpoints;
	     endpoint < fabric->endpoints + fabric->endpoint_count; endpoint++) {
		uint32_t base = endpoint->lid, port = endpoint->port;

		if (!base || verify_delivering_port(fabric, port) == NO_INDEX)
			continue;
		for (uint32_t lid = base; lid < base + (1U << endpoint->lmc); lid++) {
			if (lid >= v->plan->lid_count)
				return error_set(v->err, -EINVAL,
						 "the tables end before LID %u of %s", lid,
						 port_label(fabric, port).text);
			if (v->owner[lid] != NO_INDEX)
				return error_set(v->err, -EINVAL, "both %s and %s have LID %u",
						 port_label(fabric, v->owner[lid]).text,
						 port_label(fabric, port).text, lid);
			v->owner[lid] = port;
		}
	}
	return 0;
}

/* What is wrong with an entry that does not lead to another switch; NULL if nothing is. */
static const char *judge_last_hop(const struct verifier *v, const struct node *node, uint32_t lid,
				  uint8_t number)
{
	uint32_t owner = v->owner[lid], port = node->first_port + number;

	if (number == NO_ROUTE)
		return owner == NO_INDEX ? NULL : "which means no route";
	if (number > node->port_count)
		return "which it does not have";
	if (v->fabric->ports[port].sidelined)
		return "whose link is sidelined";
	if (number && v->fabric->ports[port].peer == NO_INDEX)
		return owner == NO_INDEX ? NULL : "which has no link";
	return verify_delivering_port(v->fabric, owner) == port ? NULL
								: "which leads to the wrong node";
}

/*
 * Checks a port that leads to no switch. It must get exactly `due` LIDs of live endpoints, and LIDs
 * without an owner only if it has no cable.
 */
static bool ends_well(const struct verifier *v, uint32_t sw, uint8_t number, unsigned due)
{
	const uint16_t *counts = turn_counts_counts(v->turn_counts, sw, number);

	if (counts[1] != due)
		return false;
	if (!counts[0] || number == NO_ROUTE)
		return true;

	const struct node *node = fabric_switch_node(v->fabric, sw);
	const struct port *port = &v->fabric->ports[node->first_port];

	return number && number <= node->port_count && port[number].peer == NO_INDEX &&
	       !port[number].sidelined;
}

static bool leads_on(const struct verifier *v, uint32_t sw, unsigned number)
{
	uint32_t port = channels_trunk_at(v->channels, sw, number);

	return port != NO_INDEX && !v->fabric->ports[port].sidelined;
}

/* `delivered` counts, for each switch port, the LIDs behind it that its LFT sends there. */
static bool has_hole(const struct verifier *v, uint32_t sw, const uint16_t *delivered)
{
	const struct node *node = fabric_switch_node(v->fabric, sw);

	for (unsigned number = 0; number <= node->port_count; number++)
		if (!leads_on(v, sw, number) &&
		    !ends_well(v, sw, number, delivered[node->first_port + number]))
			return true;
	return !ends_well(v, sw, node->port_count + 1, 0) || !ends_well(v, sw, NO_ROUTE, 0);
}

/* The first LID with a bad entry. The switch must have one. */
static uint32_t find_hole(const struct verifier *v, uint32_t sw)
{
	const uint8_t *row = v->plan->lft[sw]->port;
	uint32_t lid = 0;

	while (leads_on(v, sw, row[lid]) ||
	       !judge_last_hop(v, fabric_switch_node(v->fabric, sw), lid, row[lid]))
		lid++;
	return lid;
}

static int report_hole(const struct verifier *v, uint32_t sw, uint32_t lid)
{
	uint8_t number = v->plan->lft[sw]->port[lid];
	uint32_t owner = v->owner[lid];

	return error_set(v->err, -EINVAL, "%s sends LID %u of %s to port %u, %s",
			 switch_label(v->fabric, sw).text, lid,
			 owner == NO_INDEX ? "no live port" : port_label(v->fabric, owner).text,
			 number, judge_last_hop(v, fabric_switch_node(v->fabric, sw), lid, number));
}

static int check_entries(const struct verifier *v)
{
	const struct fabric *fabric = v->fabric;
	uint8_t *owned = xcalloc(v->plan->lid_count, 1);
	uint16_t *delivered = xcalloc(fabric->port_count, sizeof(*delivered));
	uint32_t sw = 0;

	for (uint32_t lid = 0; lid < v->plan->lid_count; lid++) {
		uint32_t port = verify_delivering_port(fabric, v->owner[lid]);

		owned[lid] = v->owner[lid] != NO_INDEX;
		if (port != NO_INDEX && !fabric->ports[port].sidelined)
			delivered[port] += plan_port(v->plan, fabric_switch_of(fabric, port),
						     lid) == fabric->ports[port].number;
	}
	turn_counts_update(v->turn_counts, v->channels, owned);
	while (sw < fabric->switch_count && !(is_present(fabric, sw) && has_hole(v, sw, delivered)))
		sw++;
	free(delivered);
	free(owned);
	return sw == fabric->switch_count ? 0 : report_hole(v, sw, find_hole(v, sw));
}

/* With one lane, each non-zero turn count between two links of switches is a dependency. */
static void add_turns(const struct verifier *v)
{
	const struct channels *channels = v->channels;
	uint64_t *trunks = xcalloc(BITSET_WORDS(channels->count) + 1, sizeof(*trunks));

	for (uint32_t port = 0; port < channels->count; port++)
		trunks[port / 64] |= (uint64_t)channels_is_trunk(channels, port) << port % 64;
	for (uint32_t sw = 0; sw < v->fabric->switch_count; sw++) {
		for (unsigned number = 1; number <= channels->port_counts[sw]; number++) {
			if (!leads_on(v, sw, number))
				continue;

			uint32_t port = channels->first_ports[sw] + number;
			unsigned side = channels->port_counts[channels->far_switch[port]] + 1;
			const uint16_t *counts = turn_counts_counts(v->turn_counts, sw, number);

			for (unsigned first = 0; first < side; first += 64)
				channels_after(channels, port)[first / 64] =
					simd_nonzero(counts + first, MIN(side - first, 64)) &
					bitset_word_at(trunks, channels->far_first[port] + first);
		}
	}
	free(trunks);
}

/* Fills in each switch's parent in the tree. The root is its own parent. */
static int read_tree(const struct verifier *v, uint32_t tree, uint32_t *parent)
{
	const struct fabric *fabric = v->fabric;
	bool has_root = false;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);
		uint8_t number = v->plan->trees[tree].toward_root[sw];
		uint32_t port = node->first_port + number;

		parent[sw] = sw;
		if (!node->present)
			continue;
		if (!number && !has_root) {
			has_root = true;
			continue;
		}
		if (!number)
			return error_set(v->err, -EINVAL, "spanning tree %u has a second root, %s",
					 tree, switch_label(fabric, sw).text);
		parent[sw] = number > node->port_count ? NO_INDEX : next_switch(fabric, port);
		if (parent[sw] == NO_INDEX || parent[sw] == sw)
			return error_set(
				v->err, -EINVAL,
				"spanning tree %u leaves %s by port %u, which has no usable link "
				"to another switch",
				tree, switch_label(fabric, sw).text, number);
	}
	return 0;
}

/*
 * Checks that every switch reaches the root. One that does is made its own parent, so that later
 * walks stop there.
 */
static int check_tree_is_rooted(const struct verifier *v, uint32_t tree, uint32_t *parent)
{
	for (uint32_t sw = 0; sw < v->fabric->switch_count; sw++) {
		uint32_t at = sw;

		for (uint32_t steps = 0; parent[at] != at; at = parent[at])
			if (++steps > v->fabric->switch_count)
				return error_set(v->err, -EINVAL,
						 "spanning tree %u has a loop through %s", tree,
						 switch_label(v->fabric, at).text);
		for (uint32_t next = sw; parent[next] != next;) {
			at = next;
			next = parent[at];
			parent[at] = at;
		}
	}
	return 0;
}

static int check_tree(const struct verifier *v, uint32_t tree)
{
	uint32_t *parent = xcalloc(v->fabric->switch_count, sizeof(*parent));
	int rc = read_tree(v, tree, parent) ?: check_tree_is_rooted(v, tree, parent);

	if (!rc)
		channels_add_tree(v->channels, v->plan->trees[tree].toward_root);
	free(parent);
	return rc;
}

/* Lanes */

static int check_lanes(const struct verifier *v, uint32_t sw)
{
	const struct node *node = fabric_switch_node(v->fabric, sw);

	if (!v->plan->turn_vl || !v->plan->turn_vl[sw])
		return error_set(v->err, -EINVAL, "%s has no lanes",
				 switch_label(v->fabric, sw).text);
	for (unsigned out = 0; out <= node->port_count; out++) {
		uint32_t port = node->first_port + out;
		unsigned most = v->plan->lane_count;

		if (fabric_is_switch_port(v->fabric, v->fabric->ports[port].peer))
			most = MIN(most, v->fabric->ports[port].data_vls ?: 1);
		for (unsigned in = 0; in <= node->port_count; in++)
			if (plan_lane(v->plan, sw, node->port_count, in, out) >= most)
				return error_set(v->err, -EINVAL,
						 "%s is given VL %u, which it lacks",
						 port_label(v->fabric, port).text,
						 plan_lane(v->plan, sw, node->port_count, in, out));
	}
	return 0;
}

unsigned verify_lane_of(uint64_t sl2vl, unsigned lane_count)
{
	unsigned lanes = 0;

	for (unsigned shift = 0; shift < 64; shift += 4)
		if ((sl2vl >> shift & 15) < MAX_DATA_VLS)
			lanes |= 1u << (sl2vl >> shift & 15) % lane_count;
	return __builtin_popcount(lanes) == 1 ? __builtin_ctz(lanes) : UINT8_MAX;
}

/* Cycles */

static bool forwards(const struct channels *channels, uint32_t port, uint32_t lid)
{
	return plan_port(channels->plan, fabric_switch_of(channels->fabric, port), lid) ==
	       channels->fabric->ports[port].number;
}

/* A LID that every port of the cycle forwards, which makes it a forwarding loop; or NO_INDEX. */
static uint32_t find_circling_lid(const struct channels *channels, const uint32_t *cycle,
				  size_t length)
{
	uint32_t lanes = channels->lanes;

	for (uint32_t lid = 0; lid < channels->plan->lid_count; lid++) {
		size_t i = 0;

		while (i < length && forwards(channels, cycle[i] / lanes, lid))
			i++;
		if (i == length)
			return lid;
	}
	return NO_INDEX;
}

void verify_describe_cycle(const struct channels *channels, const uint32_t *cycle, size_t length,
			   struct error *err)
{
	uint32_t lid = find_circling_lid(channels, cycle, length), lanes = channels->lanes;

	if (lid == NO_INDEX)
		error_format(err, "credit loop of %zu links:", length);
	else
		error_format(err, "forwarding loop of %zu links for LID %u:", length, lid);
	for (size_t i = 0; i < length && strlen(err->text) + 1 < sizeof(err->text); i++) {
		error_format(err, "%s%s %s", err->text, i ? " ->" : "",
			     port_label(channels->fabric, cycle[i] / lanes).text);
		if (lanes > 1)
			error_format(err, "%s VL %u", err->text, cycle[i] % lanes);
	}
}

static int check_cycles(const struct verifier *v)
{
	const uint32_t *cycle;
	size_t length = channels_sort(v->channels, &cycle);

	if (length)
		verify_describe_cycle(v->channels, cycle, length, v->err);
	return length ? -EINVAL : 0;
}

static int check_shape(struct verifier *v)
{
	const struct plan *plan = v->plan;
	int rc = check_rows_exist(v);

	if (!rc && (!plan->lane_count || plan->lane_count > MAX_DATA_VLS))
		return error_set(v->err, -EINVAL, "the plan has %u lanes", plan->lane_count);
	for (uint32_t sw = 0; !rc && sw < plan->switch_count; sw++)
		if ((plan->turn_vl || plan->lane_count > 1) && is_present(v->fabric, sw))
			rc = check_lanes(v, sw);
	return rc ?: find_owners(v);
}

static int check_routes(struct verifier *v)
{
	int rc;

	v->channels = channels_create(v->fabric, v->plan);
	rc = check_entries(v);
	if (!rc && v->plan->lane_count > 1)
		vl_layers_add_turns(v->channels);
	else if (!rc)
		add_turns(v);
	for (uint32_t tree = 0; !rc && tree < v->plan->tree_count; tree++)
		rc = check_tree(v, tree);
	return rc ?: check_cycles(v);
}

struct channels *verify_prove(const struct fabric *fabric, const struct plan *plan,
			      struct turn_counts *turn_counts, struct error *err)
{
	if (turn_counts && plan->has_jobs)
		turn_counts = turn_counts_for_jobs(turn_counts);

	struct verifier v = {
		.turn_counts = turn_counts ?: turn_counts_create(),
		.fabric = fabric,
		.plan = plan,
		.err = err,
		.owner = xcalloc(plan->lid_count, sizeof(*v.owner)),
	};
	int rc = check_shape(&v) ?: check_routes(&v);

	free(v.owner);
	if (!turn_counts)
		turn_counts_destroy(v.turn_counts);
	if (!rc)
		return v.channels;
	channels_destroy(v.channels);
	return NULL;
}

int verify_plan(const struct fabric *fabric, const struct plan *plan, struct error *err)
{
	struct channels *proof = verify_prove(fabric, plan, NULL, err);
	int rc = proof ? 0 : -EINVAL;

	channels_destroy(proof);
	return rc;
}
