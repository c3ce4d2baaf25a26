/*
 * What `fattree` keeps from one plan to the next. A route that a failure pushed aside remembers
 * its home and goes back when it can, so balance does not drift, and mending every failure
 * restores the first tables. A history is immutable once its plan is complete.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/graph.h"

enum link_use { USE_NONE, USE_ASCENDING, USE_DESCENDING };

enum role { ROLE_COMPUTE, ROLE_STORAGE, ROLE_EXTRA_LIDS, ROLE_COUNT };

struct fattree_port {
	uint32_t peer; /* The switch port to which it last had a usable link, or NO_INDEX. */
	uint32_t mbps, best_mbps; /* That link's last rate, and its highest. */
	uint8_t use; /* enum link_use, in this plan. */
	bool ranked; /* That link was there when the ranks were given. */
	bool awaits_routes; /* Adopted beside an avoided switch, so the link has never had its
			       share. */
};

struct home {
	uint32_t sw;
	uint8_t port;
};

struct fattree_lid {
	uint32_t exit_port; /* Where it last led, or NO_INDEX. */
	uint32_t first_home, home_count;
	uint8_t role; /* enum role */
	bool late; /* First routed around links that were down, and some still are. */
	bool ownerless; /* Found in adopted tables, and no port of ours has had it since. */
	bool routed; /* From every switch, in this plan. */
};

/* Toward the LIDs of one role. */
struct traffic {
	uint32_t *sources; /* By vertex. */
	uint32_t *load; /* By link; NULL for the weightless. */
};

struct fattree_state {
	atomic_uint references;
	struct graph graph; /* Its fabric is NULL once the plan is complete. */
	struct traffic traffic[ROLE_COUNT];
	bool damaged; /* A known link is down or degraded. */
	uint32_t arrivals; /* Compute hosts and cables that are new in this plan. */
	uint32_t growth; /* Those since the last review. */
	uint32_t switch_count, port_count, lid_count;
	uint32_t *rank; /* By switch: its place in the order when all its links are up. */
	struct lft **parked; /* By switch: the last row of an absent one. */
	struct fattree_port *ports;
	struct fattree_lid *lids;
	struct home *homes;
	size_t home_count, home_capacity;
};

/*
 * Starts the history of `plan`, which owns it, from that of `previous`, if any. No LID is routed
 * or has homes yet. Switches that are back get their old rows.
 */
struct fattree_state *fattree_state_continue(const struct fabric *fabric, struct plan *plan,
					     const struct plan *previous);

/* Gives `plan` the history of `previous`, if no switch, link or way to a LID has changed. */
bool fattree_state_share(const struct fabric *fabric, struct plan *plan,
			 const struct plan *previous);

/* Whether every link of the graph was there when the ranks were given. */
bool fattree_state_ranks_fit(const struct fattree_state *state, const struct graph *graph);
/* Takes the graph's order for the ranks. */
void fattree_state_set_ranks(struct fattree_state *state, const struct graph *graph);
/* Sets the age of each link of the history's graph, and then records it. */
void fattree_state_record_links(struct fattree_state *state);

/*
 * A LID's homes are either copied, or recalled and then remembered, with no other LID in between.
 * `ports` is its column and `home` its homes, both by vertex.
 */
void fattree_state_copy_homes(struct fattree_state *state, const struct fattree_state *past,
			      uint32_t lid);
void fattree_state_recall_homes(struct fattree_state *state, const struct fattree_state *past,
				uint32_t lid, const uint8_t *ports, uint8_t *home);
void fattree_state_remember_homes(struct fattree_state *state, uint32_t lid, const uint8_t *ports,
				  const uint8_t *home);

/* Copies the homes, and adds those of `moves` whose switch had none. */
void fattree_state_add_homes(struct fattree_state *state, const struct fattree_state *past,
			     uint32_t lid, const struct home *moves, uint32_t count);

/* Accepts a NULL history, and any LID. */
static inline struct fattree_lid fattree_state_of_lid(const struct fattree_state *state,
						      uint32_t lid)
{
	return state && lid < state->lid_count ? state->lids[lid]
					       : (struct fattree_lid){ .exit_port = NO_INDEX };
}
