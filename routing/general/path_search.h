/*
 * Finds a column: the link by which each switch forwards one LID. It uses only turns that can be
 * admitted without a credit loop (turns.h). A link's load is the number of host pairs on it.
 */
#pragma once

#include "routing/general/heap.h"
#include "routing/general/turns.h"

/*
 * The incoming direction of a link. It is stored under the outgoing link's index, so that all
 * arrivals at a vertex are adjacent in memory.
 */
struct arrival {
	uint32_t from, link;
	uint32_t load;
	uint16_t slowness;
	uint8_t axis;
	bool up;
};

/* The first hop of a vertex that reaches the target. */
struct hop {
	uint32_t next; /* The next vertex. */
	uint32_t side; /* The link from `next` back to this vertex. */
	uint32_t turn; /* The turn that packets take at `next`; NO_INDEX if that is the target. */
};

struct search {
	struct turns *turns;
	const struct stable_graph *stable;
	const bool *tree; /* The spanning tree, whose turns are all admitted. */
	struct arrival *arrivals; /* By link. */
	uint32_t *turn_load;
	uint64_t host_count, hop_cost;
	/* The part of search_crowding()'s sum that is between flows to the same host. */
	double own_pairs;

	/* The current column. */
	uint32_t target;
	uint32_t *via; /* By vertex: a link, or NO_INDEX. */
	uint32_t *order, count; /* The vertices that reach the target, each after its next hop. */
	/*
	 * How many vertices at the start of `order` still have the link that search_trace() gave
	 * them; 0 if that is not known.
	 */
	uint32_t traced;

	struct hop *hops;
	uint32_t *flow, *path, *feeders;
	/* The tree's links toward a fixed root, and toward the target. */
	uint32_t *rooted, *toward;
	uint32_t sides[NODE_MAX_PORTS]; /* Those links of a vertex that are worth pricing. */
	struct heap heap;
	uint64_t *cost;
	uint64_t *to_beat; /* By vertex: the cost of its best offer so far; 0 once it is settled. */
	bool *meets_new; /* By vertex: its path crosses a new link. */
	uint8_t *state;
};

/* Links that a column should use or not use. Each array is by vertex, and may be NULL. */
struct preferences {
	/* These stay, unless they fail or a path over a new link is cheaper. */
	const uint32_t *keep;
	const uint32_t *avoid;
};

/* Borrows `turns` and `tree`. */
void search_init(struct search *search, struct turns *turns, const bool *tree);
void search_release(struct search *search);

/* Finds a complete column toward `target`, makes it the current column, and admits its turns. */
void search_route(struct search *search, uint32_t target, struct preferences preferences);
/*
 * Makes the current column that part of `via` which reaches the target over links that are up and
 * turns that can be admitted. Returns whether that is all of `via`.
 */
bool search_trace(struct search *search, uint32_t target, const uint32_t *via);
/*
 * As search_trace(), but it admits nothing, so that threads can share the turns. Returns false if
 * it met a turn that search_trace() would try to admit.
 */
bool search_trace_admitted(struct search *search, uint32_t target, const uint32_t *via);
/* Routes the vertices that search_trace() left out. */
void search_complete(struct search *search, struct preferences preferences);
/* Undoes search_complete(). Returns false if it cannot, because traced links had to move. */
bool search_rewind(struct search *search);
/*
 * Returns the "crowding", by which solutions are compared: a measure of how often two flows to
 * different hosts share a link. Less is better.
 */
double search_crowding(const struct search *search);
/*
 * Adds the current column to the load, for that many destination hosts. A negative number takes it
 * out.
 */
void search_weigh(struct search *search, int hosts);
/* Adds the load that another search of the same turns has counted. */
void search_add_load(struct search *search, const struct search *other);
