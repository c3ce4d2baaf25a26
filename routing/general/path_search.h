/*
 * Finds a column, the link by which each vertex forwards one LID, within the turns that can be
 * admitted. Load is the number of host pairs on a link.
 */
#pragma once

#include "routing/general/heap.h"
#include "routing/general/turns.h"

/* What a search needs to know of the other direction of a link, side by side for each vertex. */
struct arrival {
	uint32_t from, link;
	uint32_t load;
	uint16_t slowness;
	uint8_t axis;
	bool up;
};

/* Of a vertex that reaches the target. */
struct hop {
	uint32_t next; /* A vertex. */
	uint32_t side; /* The link by which that would send back. */
	uint32_t turn; /* The one that packets take there; NO_INDEX at the target. */
};

struct search {
	struct turns *turns;
	const struct stable_graph *stable;
	const bool *tree; /* Admitted. */
	struct arrival *arrivals; /* By link. */
	uint32_t *turn_load;
	uint64_t host_count, hop_cost;
	double own_pairs; /* The part of the crowding that is between flows to one host. */

	/* The column in hand. */
	uint32_t target;
	uint32_t *via; /* By vertex: a link, or NO_INDEX. */
	uint32_t *order, count; /* The vertices that reach the target, each after its next hop. */
	uint32_t traced; /* How many of those have the link that was traced; 0 if that is not known.
			  */

	struct hop *hops;
	uint32_t *flow, *path, *feeders;
	uint32_t *rooted, *toward; /* The tree, toward some vertex and toward the target. */
	uint32_t sides[NODE_MAX_PORTS]; /* Those links of a vertex that are worth pricing. */
	struct heap heap;
	uint64_t *cost;
	uint64_t *to_beat; /* The cost of a vertex's offer; 0 once it is settled. */
	bool *meets_new; /* The path that the search gave it has a new link. */
	uint8_t *state;
};

/* What a column should look like. Each is by vertex, and may be NULL. */
struct preferences {
	const uint32_t *keep; /* Only a way over a new link, or necessity, displaces these. */
	const uint32_t *avoid;
};

/* Borrows both. */
void search_init(struct search *search, struct turns *turns, const bool *tree);
void search_release(struct search *search);

/* Makes a complete column the one in hand, and admits its turns. */
void search_route(struct search *search, uint32_t target, struct preferences preferences);
/*
 * Takes in hand the part of `via` that arrives over links that are up and turns that can be
 * admitted. Returns whether that is all of it.
 */
bool search_trace(struct search *search, uint32_t target, const uint32_t *via);
/*
 * As search_trace(), but only reads the turns, so that several searches can share them. Returns
 * false if it met one that search_trace() would try to admit.
 */
bool search_trace_admitted(struct search *search, uint32_t target, const uint32_t *via);
/* Routes the vertices that search_trace() left out. */
void search_complete(struct search *search, struct preferences preferences);
/* Goes back to what search_trace() took in hand. Returns false if some of that had to move. */
bool search_rewind(struct search *search);
/* The cost of all paths together: in proportion to how often two flows meet. */
double search_crowding(const struct search *search);
/* Adds the column in hand to the load, for so many hosts. A negative number takes it out. */
void search_weigh(struct search *search, int hosts);
/* Adds the load that another search of the same turns has counted. */
void search_add_load(struct search *search, const struct search *other);
