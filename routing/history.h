/*
 * What `fattree` keeps from one plan to the next. A route that a failure pushed aside remembers
 * its home and goes back when it can, so balance does not drift, and mending every failure
 * restores the first tables. A history is immutable once its plan is complete.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/graph.h"

enum link_use { USE_NONE, USE_ASCENDING, USE_DESCENDING };

struct port_history {
	uint32_t peer; /* The switch port to which it last had a usable link, or NO_INDEX. */
	uint8_t use; /* enum link_use, in this plan. */
	bool ranked; /* That link was there when the ranks were given. */
};

struct home {
	uint32_t sw;
	uint8_t port;
};

struct lid_history {
	uint32_t exit_port; /* Where it last led, or NO_INDEX. */
	uint32_t first_home, home_count;
	bool late; /* First routed in a repair, so maybe around links that were down. */
	bool routed; /* From every switch, in this plan. */
};

struct history {
	uint32_t switch_count, port_count, lid_count;
	uint32_t *rank; /* By switch: its place in the order when all its links are up. */
	struct lft **parked; /* By switch: the last row of an absent one. */
	struct port_history *ports;
	struct lid_history *lids;
	struct home *homes;
	size_t home_count, home_capacity;
};

/*
 * Starts the history of `plan`, which owns it, from that of `previous`, if any. No LID is routed
 * or has homes yet. Switches that are back get their old rows.
 */
struct history *history_continue(const struct fabric *fabric, struct plan *plan,
				 const struct plan *previous);

/* Whether every link of the graph was there when the ranks were given. */
bool history_ranks_fit(const struct history *history, const struct graph *graph);
/* Takes the graph's order for the ranks. */
void history_set_ranks(struct history *history, const struct graph *graph);
/* Sets the age of each link of the graph, and then records it. */
void history_record_links(struct history *history, struct graph *graph);
/* A LID's homes must be added one after another. */
void history_add_home(struct history *history, uint32_t lid, struct home home);

/* Accepts a NULL history, and any LID. */
static inline struct lid_history history_of_lid(const struct history *history, uint32_t lid)
{
	return history && lid < history->lid_count ? history->lids[lid]
						   : (struct lid_history){ .exit_port = NO_INDEX };
}
