/*
 * The tree grows from a root, one switch at a time. A switch may join by a link if the turns
 * between that link and the neighbour's other branches close no cycle with the routes' turns. Some
 * switch may be left with no such link, so several roots are tried.
 */
#include "routing/spanning_tree_search.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "routing/graph.h"
#include "routing/verify/credit_loops.h"
#include "util/alloc.h"

enum { MAX_ROOTS = 64, MAX_STEPS = 1 << 28 };

struct dependency {
	uint32_t from, to;
};

struct search {
	const struct fabric *fabric;
	const struct plan *plan;
	struct graph graph;
	struct channels *channels;
	uint64_t budget;

	uint8_t *toward_root;
	uint32_t *joined, joined_count; /* Vertices. */
	uint16_t *branch_lanes; /* By port: the VLs on which the tree's packets leave; 0 if none. */
	/* The dependencies that the tree has added to those of the routes. */
	struct dependency *added;
	size_t added_count, added_capacity;
};

/* The port by which a LID leaves a switch for another, or NO_INDEX. */
static uint32_t trunk_for(const struct search *s, uint32_t sw, uint32_t lid)
{
	const struct node *node = fabric_switch_node(s->fabric, sw);
	uint8_t number = plan_port(s->plan, sw, lid);

	return number <= node->port_count &&
			       channels_is_trunk(s->channels, node->first_port + number)
		       ? node->first_port + number
		       : NO_INDEX;
}

static uint32_t trunk_after(const struct search *s, uint32_t port, uint32_t lid)
{
	if (port == NO_INDEX)
		return NO_INDEX;
	return trunk_for(s, fabric_switch_of(s->fabric, s->fabric->ports[port].peer), lid);
}

/* The channel on which a packet that came over `from` leaves by `to`. */
static uint32_t channel_after(const struct search *s, uint32_t from, uint32_t to)
{
	return to * s->channels->lanes + channels_lane(s->channels, from, to);
}

static uint64_t entry_lanes(const struct search *s, uint32_t port)
{
	return s->channels->lanes > 1 ? s->channels->entry_lanes[port] : 1;
}

/*
 * Adds one LFT entry's dependencies. A VL depends on the last turn alone, so three links suffice.
 */
static void add_route(const struct search *s, uint32_t sw, uint32_t lid)
{
	uint32_t lanes = s->channels->lanes;
	uint32_t first = trunk_for(s, sw, lid), second = trunk_after(s, first, lid);

	if (second == NO_INDEX)
		return;

	uint32_t third = lanes > 1 ? trunk_after(s, second, lid) : NO_INDEX;
	uint64_t starting = entry_lanes(s, first);

	BITSET_FOREACH (vl, &starting, lanes)
		channels_add(s->channels, first * lanes + vl, channel_after(s, first, second));
	if (third != NO_INDEX)
		channels_add(s->channels, channel_after(s, first, second),
			     channel_after(s, second, third));
}

static int sort_routes(const struct search *s, struct error *err)
{
	const uint32_t *cycle;

	for (uint32_t v = 0; v < s->graph.count; v++)
		for (uint32_t lid = 0; lid < s->plan->lid_count; lid++)
			add_route(s, s->graph.vertices[v].sw, lid);
	for (uint32_t i = 0; i < s->plan->tree_count; i++)
		channels_add_tree(s->channels, s->plan->trees[i].toward_root);

	size_t length = channels_sort(s->channels, &cycle);

	if (!length)
		return 0;
	error_format(err, "credit loop of %zu links:", length);
	for (size_t i = 0; i < length && strlen(err->text) + 1 < sizeof(err->text); i++)
		error_format(err, "%s%s %s", err->text, i ? " ->" : "",
			     port_label(s->fabric, cycle[i] / s->channels->lanes).text);
	return -EINVAL;
}

static void forget_since(struct search *s, size_t count)
{
	while (s->added_count > count) {
		struct dependency last = s->added[--s->added_count];

		bitset_remove(channels_after(s->channels, last.from),
			      last.to - channels_base(s->channels, last.from));
	}
}

static bool admit(struct search *s, uint32_t from, uint32_t to)
{
	if (channels_depend(s->channels, from, to))
		return true;
	if (!channels_admit(s->channels, from, to, &s->budget))
		return false;
	GROW(s->added, s->added_capacity, s->added_count + 1);
	s->added[s->added_count++] = (struct dependency){ from, to };
	return true;
}

/* Admits the turn from port `from` to port `to`, for each of the VLs in `arriving`. */
static bool admit_turn(struct search *s, uint32_t from, uint64_t arriving, uint32_t to)
{
	BITSET_FOREACH (vl, &arriving, s->channels->lanes)
		if (!admit(s, from * s->channels->lanes + vl, channel_after(s, from, to)))
			return false;
	return true;
}

/* `port` leads from `vertex`, which is in the tree, to a switch that is not. */
static bool admit_branch(struct search *s, uint32_t vertex, uint32_t port)
{
	const struct port *ports = s->fabric->ports;
	uint32_t back = ports[port].peer;
	size_t before = s->added_count;

	FOREACH_LINK (link, &s->graph, vertex) {
		uint32_t branch = s->graph.vertices[vertex].first_port + link->port;
		uint32_t inward = ports[branch].peer;

		if (s->branch_lanes[branch] &&
		    !(admit_turn(s, inward, s->branch_lanes[inward], port) &&
		      admit_turn(s, back, entry_lanes(s, back), branch))) {
			forget_since(s, before);
			return false;
		}
	}
	s->branch_lanes[port] = entry_lanes(s, port);
	s->branch_lanes[back] = entry_lanes(s, back);
	return true;
}

/*
 * Adds switches to the tree. Unless `lid` is 0, a switch joins only by its unicast route to that
 * LID, since the turns of that route toward the root add no dependency.
 */
static void grow(struct search *s, uint32_t lid)
{
	for (uint32_t i = 0; i < s->joined_count; i++) {
		uint32_t vertex = s->joined[i];

		FOREACH_LINK (link, &s->graph, vertex) {
			uint32_t port = s->graph.vertices[vertex].first_port + link->port;
			uint32_t sw = s->graph.vertices[link->to].sw;
			uint8_t back = s->fabric->ports[s->fabric->ports[port].peer].number;

			if (s->toward_root[sw] != NO_ROUTE ||
			    (lid && plan_port(s->plan, sw, lid) != back) ||
			    !admit_branch(s, vertex, port))
				continue;
			s->toward_root[sw] = back;
			s->joined[s->joined_count++] = link->to;
		}
	}
}

static void admit_or_fail(void *context, uint32_t from, uint32_t to)
{
	struct search *s = context;

	if (s->joined_count && !admit(s, from, to))
		s->joined_count = 0;
}

static bool try_root(struct search *s, uint32_t root)
{
	forget_since(s, 0);
	memset(s->toward_root, NO_ROUTE, s->plan->switch_count);
	memset(s->branch_lanes, 0, s->fabric->port_count * sizeof(*s->branch_lanes));
	s->toward_root[s->graph.vertices[root].sw] = 0;
	s->joined[0] = root;
	s->joined_count = 1;
	grow(s, fabric_lid_of(s->fabric, s->graph.vertices[root].first_port));
	grow(s, 0);
	/* grow() checked only the VLs on which packets start, so now check all that they take. */
	if (s->joined_count == s->graph.count)
		channels_visit_tree(s->channels, s->toward_root, s->plan->switch_count,
				    admit_or_fail, s);
	return s->joined_count == s->graph.count;
}

/*
 * Rates a root for the tree. A tree needs each of its turns in both directions, so this counts the
 * switches whose route to `root` has a first turn that, when reversed, fits the present order of
 * the channels.
 */
static uint32_t rate_root(const struct search *s, uint32_t root)
{
	uint32_t lid = fabric_lid_of(s->fabric, s->graph.vertices[root].first_port), count = 0;

	for (uint32_t v = 0; v < s->graph.count; v++) {
		uint32_t first = trunk_for(s, s->graph.vertices[v].sw, lid);
		uint32_t second = trunk_after(s, first, lid);

		if (second == NO_INDEX)
			count++;
		else
			count += s->channels->place[s->fabric->ports[second].peer *
						    s->channels->lanes] <
				 s->channels
					 ->place[s->fabric->ports[first].peer * s->channels->lanes];
	}
	return count;
}

static bool try_roots(struct search *s)
{
	uint32_t *rating = xcalloc(s->graph.count, sizeof(*rating));
	bool found = false;

	for (uint32_t v = 0; v < s->graph.count; v++)
		rating[v] = 1 + rate_root(s, v);
	for (uint32_t tries = 0; !found && tries < MAX_ROOTS && tries < s->graph.count; tries++) {
		uint32_t best = 0;

		for (uint32_t v = 1; v < s->graph.count; v++)
			best = rating[v] > rating[best] ? v : best;
		rating[best] = 0;
		found = try_root(s, best);
	}
	free(rating);
	return found;
}

int spanning_tree_search(const struct fabric *fabric, struct plan *plan, struct error *err)
{
	struct search s = {
		.fabric = fabric,
		.plan = plan,
		.channels = channels_create(fabric, plan),
		.budget = MAX_STEPS,
		.toward_root = plan_add_tree(plan)->toward_root,
		.joined = xcalloc(fabric->switch_count, sizeof(*s.joined)),
		.branch_lanes = xcalloc(fabric->port_count, sizeof(*s.branch_lanes)),
	};

	graph_init(&s.graph, fabric, NULL);

	int rc = sort_routes(&s, err);

	if (!rc && !try_roots(&s))
		rc = error_set(
			err, -EINVAL,
			"every multicast tree that was tried makes a credit loop with the routes");
	graph_release(&s.graph);
	channels_destroy(s.channels);
	free(s.added);
	free(s.branch_lanes);
	free(s.joined);
	return rc;
}

struct channels *spanning_tree_route_channels(const struct fabric *fabric, const struct plan *plan,
					      struct error *err)
{
	struct search s = { .fabric = fabric,
			    .plan = plan,
			    .channels = channels_create(fabric, plan) };

	graph_init(&s.graph, fabric, NULL);

	int rc = sort_routes(&s, err);

	graph_release(&s.graph);
	if (!rc)
		return s.channels;
	channels_destroy(s.channels);
	return NULL;
}

bool spanning_tree_is_ruled_out(const struct fabric *fabric, const struct plan *plan)
{
	struct error err;
	struct channels *channels = spanning_tree_route_channels(fabric, plan, &err);
	bool has_loop = !channels;

	channels_destroy(channels);
	return has_loop;
}
