/*
 * A missing entry takes a link whose turns some route already makes, if there is one, since that
 * cannot close a credit loop. Otherwise it follows up/down routing in the order of rank.h, which
 * starts at a hub. On a tree, spines thus reach each other through one leaf. The given routes need
 * not obey that rule, so each new turn is tested for a cycle, and several hubs are tried.
 */
#include "routing/missing_routes.h"

#include <errno.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "routing/engine.h"
#include "routing/graph.h"
#include "routing/rank.h"
#include "routing/spanning_tree_search.h"
#include "routing/verify/credit_loops.h"
#include "util/alloc.h"

enum { MAX_HUBS = 16, MAX_STEPS = 1 << 28 };

/* Values of `hops`. */
#define UNROUTED NO_INDEX
#define NOT_COUNTED (NO_INDEX - 1)

struct completion {
	const struct fabric *fabric;
	uint32_t *exits; /* By LID: the port that delivers it if it lacks an entry, or NO_INDEX. */
	uint32_t *missing; /* By switch: how many entries it lacks; NO_INDEX if it is absent. */

	/* The rest belongs to the trial of one hub. */
	struct graph graph; /* In the hub's order. */
	struct plan *plan;
	struct channels *channels;
	uint64_t budget;
	uint32_t *loads; /* By link: the entries added that use it. */
	uint32_t *hops; /* By vertex: the length of its route to the LID at hand. */
};

static uint8_t entry_of(const struct completion *c, uint32_t v, uint32_t lid)
{
	return c->plan->lft[c->graph.vertices[v].sw]->port[lid];
}

/* The link by which the vertex sends the LID to another switch, or NO_INDEX. */
static uint32_t link_for(const struct completion *c, uint32_t v, uint32_t lid)
{
	return graph_link_at(&c->graph, v, entry_of(c, v, lid));
}

/* Returns the number of missing entries. An absent host keeps its routes, so it counts too. */
static int64_t find_missing(struct completion *c, const struct plan *plan)
{
	int64_t total = 0;

	memset(c->exits, 0xff, plan->lid_count * sizeof(*c->exits));
	for (uint32_t i = 0; i < c->fabric->endpoint_count; i++) {
		const struct endpoint *endpoint = &c->fabric->endpoints[i];
		uint32_t end = MIN(endpoint->lid + (1U << endpoint->lmc), plan->lid_count);

		for (uint32_t lid = endpoint->lid; lid && lid < end; lid++)
			c->exits[lid] = graph_exit_port(c->fabric, i);
	}

	bool *has_gap = xcalloc(plan->lid_count, sizeof(*has_gap));

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		if (!plan->lft[sw]) {
			c->missing[sw] = NO_INDEX;
			continue;
		}
		for (uint32_t lid = 0; lid < plan->lid_count; lid++) {
			if (plan->lft[sw]->port[lid] == NO_ROUTE && c->exits[lid] != NO_INDEX) {
				has_gap[lid] = true;
				c->missing[sw]++;
			}
		}
		total += c->missing[sw];
	}
	for (uint32_t lid = 0; lid < plan->lid_count; lid++)
		if (!has_gap[lid])
			c->exits[lid] = NO_INDEX;
	free(has_gap);
	return total;
}

/*
 * Counts the hops of every route to the LID. A route ends where it leaves the switches; whether
 * that is the right place is for the verifier to say. The routes have no loop, since they have no
 * credit loop.
 */
static void count_hops(struct completion *c, uint32_t lid)
{
	for (uint32_t v = 0; v < c->graph.count; v++)
		c->hops[v] = entry_of(c, v, lid) == NO_ROUTE   ? UNROUTED
			     : link_for(c, v, lid) == NO_INDEX ? 0
							       : NOT_COUNTED;
	for (uint32_t v = 0; v < c->graph.count; v++) {
		uint32_t at = v, steps = 0;

		for (; c->hops[at] == NOT_COUNTED; steps++)
			at = c->graph.links[link_for(c, at, lid)].to;
		c->hops[v] = c->hops[at] == UNROUTED ? UNROUTED : c->hops[at] + steps;
	}
}

static uint32_t port_of(const struct completion *c, uint32_t v, const struct link *link)
{
	return c->graph.vertices[v].first_port + link->port;
}

/* The turns that a missing entry may add, from the safest to the last resort. */
enum allowance { NO_NEW_TURN, UP_DOWN_TURN, ANY_TURN };

/* Whether the graph has, or now gets, the turn from link `in` of `v` to link `out` beyond it. */
static bool has_turn(struct completion *c, uint32_t v, const struct link *in,
		     const struct link *out, enum allowance allowance)
{
	uint32_t from = port_of(c, v, in), to = port_of(c, in->to, out);
	bool turns_back = v < in->to && out->to < in->to;

	return channels_depend(c->channels, from, to) ||
	       (allowance >= (turns_back ? ANY_TURN : UP_DOWN_TURN) &&
		channels_admit(c->channels, from, to, &c->budget));
}

/*
 * The same for all turns that the LID would make if `v` sent it over `out`: the one at the next
 * switch, and those of the routes that arrive at `v`.
 */
static bool has_turns(struct completion *c, uint32_t v, const struct link *out, uint32_t lid,
		      enum allowance allowance)
{
	uint32_t onward = link_for(c, out->to, lid);

	if (onward != NO_INDEX && !has_turn(c, v, out, &c->graph.links[onward], allowance))
		return false;
	FOREACH_LINK (link, &c->graph, v) {
		uint32_t in = c->hops[link->to] == UNROUTED ? link_for(c, link->to, lid) : NO_INDEX;

		if (in != NO_INDEX && c->graph.links[in].to == v &&
		    !has_turn(c, link->to, &c->graph.links[in], out, allowance))
			return false;
	}
	return true;
}

static void use_link(struct completion *c, uint32_t v, const struct link *link, uint32_t lid)
{
	engine_set_port(c->plan, c->graph.vertices[v].sw, lid, link->port);
	c->loads[link - c->graph.links]++;
}

/* Takes the shortest route that makes no new turn, and of those the least used. */
static bool fill_with_known_turns(struct completion *c, uint32_t v, uint32_t lid)
{
	const struct link *best = NULL;
	uint64_t least = (uint64_t)UNROUTED << 32;

	FOREACH_LINK (link, &c->graph, v) {
		uint64_t cost = (uint64_t)c->hops[link->to] << 32 | c->loads[link - c->graph.links];

		if (cost < least && has_turns(c, v, link, lid, NO_NEW_TURN)) {
			best = link;
			least = cost;
		}
	}
	if (best)
		use_link(c, v, best, lid);
	return best;
}

/* The links are in the order of their neighbours, so the one toward the hub is tried first. */
static bool fill_with_new_turns(struct completion *c, uint32_t v, uint32_t lid,
				enum allowance allowance)
{
	FOREACH_LINK (link, &c->graph, v) {
		if (c->hops[link->to] == UNROUTED || !has_turns(c, v, link, lid, allowance))
			continue;
		use_link(c, v, link, lid);
		c->hops[v] = c->hops[link->to] + 1;
		return true;
	}
	return false;
}

static bool fill_each(struct completion *c, uint32_t lid, enum allowance allowance)
{
	bool any = false;

	for (uint32_t v = 0; v < c->graph.count; v++)
		if (entry_of(c, v, lid) == NO_ROUTE)
			any |= allowance == NO_NEW_TURN ? fill_with_known_turns(c, v, lid)
							: fill_with_new_turns(c, v, lid, allowance);
	return any;
}

static int complete_lid(struct completion *c, uint32_t lid, struct error *err)
{
	uint32_t exit = c->exits[lid], last = fabric_switch_of(c->fabric, exit);

	if (plan_port(c->plan, last, lid) == NO_ROUTE)
		engine_set_port(c->plan, last, lid, c->fabric->ports[exit].number);
	do
		count_hops(c, lid);
	while (fill_each(c, lid, NO_NEW_TURN) || fill_each(c, lid, UP_DOWN_TURN) ||
	       fill_each(c, lid, ANY_TURN));
	for (uint32_t v = 0; v < c->graph.count; v++)
		if (entry_of(c, v, lid) == NO_ROUTE)
			return error_set(
				err, -EINVAL,
				"%s has no route to LID %u, and every route that was tried makes a "
				"credit loop with the others",
				node_label(c->fabric,
					   c->fabric->switches[c->graph.vertices[v].sw].node)
					.text,
				lid);
	return 0;
}

static void order_from(struct completion *c, uint32_t hub)
{
	uint32_t *rank = xcalloc(c->fabric->switch_count, sizeof(*rank));
	uint32_t *switches = xcalloc(c->fabric->switch_count, sizeof(*switches));
	struct graph by_guid;

	memset(rank, 0xff, c->fabric->switch_count * sizeof(*rank));
	rank[hub] = 0;
	graph_init(&by_guid, c->fabric, NULL);
	graph_init(&c->graph, c->fabric, rank_create(&by_guid, rank, switches) ? switches : NULL);
	graph_release(&by_guid);
	free(switches);
	free(rank);
}

static int try_hub(struct completion *c, uint32_t hub, struct error *err)
{
	int rc = 0;

	order_from(c, hub);
	c->hops = xcalloc(c->graph.count, sizeof(*c->hops));
	c->loads = xcalloc(c->graph.link_count, sizeof(*c->loads));
	c->budget = MAX_STEPS;
	for (uint32_t lid = 0; !rc && lid < c->plan->lid_count; lid++)
		if (c->exits[lid] != NO_INDEX)
			rc = complete_lid(c, lid, err);
	free(c->loads);
	free(c->hops);
	graph_release(&c->graph);
	return rc ?: spanning_tree_search(c->fabric, c->plan, err);
}

static void take_result(struct plan *plan, const struct plan *result)
{
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		if (!plan->lft[sw])
			continue;
		lft_put(plan->lft[sw]);
		plan->lft[sw] = lft_get(result->lft[sw]);
	}
	plan_copy_trees(plan, result);
}

/*
 * Takes the untried switch that lacks the fewest entries, which on a tree is a leaf. Returns
 * NO_INDEX if none is left.
 */
static uint32_t next_hub(struct completion *c)
{
	uint32_t hub = 0;

	for (uint32_t sw = 1; sw < c->fabric->switch_count; sw++)
		hub = c->missing[sw] < c->missing[hub] ? sw : hub;
	if (c->missing[hub] == NO_INDEX)
		return NO_INDEX;
	c->missing[hub] = NO_INDEX;
	return hub;
}

static int try_hubs(struct completion *c, struct plan *plan, struct error *err)
{
	struct channels *given = spanning_tree_route_channels(c->fabric, plan, err);
	int rc = -EINVAL;

	for (uint32_t i = 0, hub; given && rc && i < MAX_HUBS && (hub = next_hub(c)) != NO_INDEX;
	     i++) {
		c->plan = plan_copy(plan, c->fabric);
		c->channels = channels_copy(given);
		rc = try_hub(c, hub, err);
		if (!rc)
			take_result(plan, c->plan);
		channels_destroy(c->channels);
		plan_put(c->plan);
	}
	channels_destroy(given);
	return rc;
}

int64_t missing_routes_add(const struct fabric *fabric, struct plan *plan, struct error *err)
{
	struct completion c = {
		.fabric = fabric,
		.exits = xcalloc(plan->lid_count, sizeof(*c.exits)),
		.missing = xcalloc(fabric->switch_count, sizeof(*c.missing)),
	};
	int64_t count = find_missing(&c, plan);
	int rc = count ? try_hubs(&c, plan, err) : spanning_tree_search(fabric, plan, err);

	free(c.missing);
	free(c.exits);
	return rc ?: count;
}
