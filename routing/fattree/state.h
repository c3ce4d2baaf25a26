/*
 * The state that `fattree` keeps from one plan to the next. When a failure moves an LFT entry, the
 * entry's first port is stored as its "home", and the entry returns there as soon as it can. So the
 * balance does not drift, and once every failure is repaired the tables are the first ones again. A
 * state is immutable once its plan is complete.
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
	bool ranked; /* The link existed when the switches were ranked. */
	/*
	 * The link touched an avoided switch when the tables were adopted, so no route has been
	 * offered it yet.
	 */
	bool awaits_routes;
};

struct home {
	uint32_t sw;
	uint8_t port;
};

struct fattree_lid {
	uint32_t exit_port; /* The switch port that it was last routed to, or NO_INDEX. */
	uint32_t first_home, home_count;
	uint8_t role; /* enum role */
	bool late; /* It was first routed while links were down, and some still are. */
	bool ownerless; /* It was found in adopted tables, and no known port has had it since. */
	bool routed; /* Every switch has a route to it in this plan. */
};

/* The traffic toward the LIDs of one role. */
struct traffic {
	uint32_t *sources; /* Hosts, by vertex. */
	uint32_t *load; /* By link; NULL for ROLE_EXTRA_LIDS. */
};

struct fattree_state {
	atomic_uint references;
	struct graph graph; /* Its fabric is NULL once the plan is complete. */
	struct traffic traffic[ROLE_COUNT];
	bool damaged; /* A known link is down or degraded. */
	uint32_t arrivals; /* Compute hosts and cables that are new in this plan. */
	uint32_t growth; /* The sum of `arrivals` since a plan's `has_grown` was last set. */
	uint32_t switch_count, port_count, lid_count;
	uint32_t *rank; /* By switch: its place in the order when all its links are up. */
	struct lft **parked; /* By switch: an absent switch's last row, kept for its return. */
	struct fattree_port *ports;
	struct fattree_lid *lids;
	struct home *homes;
	size_t home_count, home_capacity;
};

/*
 * Starts the state of `plan`, which owns it, from the state of `previous`, which may be NULL. No
 * LID is routed or has homes yet. Switches that have returned get their old rows.
 */
struct fattree_state *fattree_state_continue(const struct fabric *fabric, struct plan *plan,
					     const struct plan *previous);

/* Shares the state of `previous` with `plan`, if no switch, link or LID has changed or moved. */
bool fattree_state_share(const struct fabric *fabric, struct plan *plan,
			 const struct plan *previous);

/* Whether every link of the graph existed when the switches were ranked. */
bool fattree_state_ranks_fit(const struct fattree_state *state, const struct graph *graph);
/* Stores the graph's order as the ranks. */
void fattree_state_set_ranks(struct fattree_state *state, const struct graph *graph);
/* Sets the age of each link in the state's graph, and stores the link for the next plan. */
void fattree_state_record_links(struct fattree_state *state);

/*
 * These carry a LID's homes over from `past`. Either copy them, or recall them before routing the
 * LID and remember them afterwards, with no other LID in between. `ports` is the LID's column and
 * `home` its home ports, both by vertex.
 */
void fattree_state_copy_homes(struct fattree_state *state, const struct fattree_state *past,
			      uint32_t lid);
void fattree_state_recall_homes(struct fattree_state *state, const struct fattree_state *past,
				uint32_t lid, const uint8_t *ports, uint8_t *home);
void fattree_state_remember_homes(struct fattree_state *state, uint32_t lid, const uint8_t *ports,
				  const uint8_t *home);

/* Copies a LID's homes, and adds each of `moves` whose switch had no home yet. */
void fattree_state_add_homes(struct fattree_state *state, const struct fattree_state *past,
			     uint32_t lid, const struct home *moves, uint32_t count);

/* Accepts a NULL state, and any LID. */
static inline struct fattree_lid fattree_state_of_lid(const struct fattree_state *state,
						      uint32_t lid)
{
	return state && lid < state->lid_count ? state->lids[lid]
					       : (struct fattree_lid){ .exit_port = NO_INDEX };
}
