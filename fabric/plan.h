/*
 * A plan is what every switch should hold: its LFT, the VL of each turn, and the spanning trees for
 * multicast. One routing run fills a plan in, and it is immutable from then on.
 *
 * A "row" is one switch's LFT, and a "column" is one LID's entries in all the LFTs. A "turn" is the
 * step through a switch from one port to another, and a "lane" is a VL that is used to avoid credit
 * loops.
 *
 * Plans and rows are reference-counted, and any thread may hold them. A new plan shares the rows
 * that did not change, so equal pointers mean equal tables.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "fabric/fabric.h"

enum { LFT_BLOCK_SIZE = 64, NO_ROUTE = 255 };
/* The most spanning trees in a plan. An MLID uses tree `mlid_index % tree_count`. */
enum { PLAN_MAX_TREES = 4 };

/* One switch's linear forwarding table. */
struct lft {
	atomic_uint references;
	uint32_t lid_count; /* A multiple of LFT_BLOCK_SIZE. */
	uint8_t port[];
};

/*
 * A tree over all present switches. Its turns make no credit loop together with the unicast routes.
 * A multicast group uses those branches of one spanning tree that lead to its members.
 */
struct spanning_tree {
	/* By switch index: the port toward the root; 0 at the root, and NO_ROUTE if absent. */
	uint8_t *toward_root;
};

/* Absent switches, hosts and cables count too, so that their return does not look like growth. */
struct fabric_size {
	uint32_t switches, hosts;
	uint32_t spare_cables; /* Cables between switches, beyond those of a spanning tree. */
};

/* What `routing: auto` decided. Later plans keep the choice; see routing/auto_select.h. */
struct engine_choice {
	char engine[16]; /* Empty if the configuration names the engine. */
	struct fabric_size size; /* The size of the fabric when the choice was made. */
	char reason[200];
};

struct plan {
	atomic_uint references;
	uint32_t switch_count;
	uint32_t lid_count; /* The length of every row. */
	struct lft **lft; /* By switch index; NULL for an absent switch. */
	uint32_t tree_count;
	struct spanning_tree *trees;
	const char *engine; /* The engine's name, a static string. */
	/* Text for the operator, freed with the plan. Either may be NULL. */
	char *reason; /* Why this engine was chosen. */
	char *refusal; /* Why the configured engine's routes were refused, if they were. */

	struct engine_choice choice;

	/* Later plans of the same engine inherit these three flags. */
	bool review_is_due; /* A fresh solution may be better, and has not been worked out. */
	/* The fabric has grown enough since the last review to be worth rewriting the LFTs. */
	bool has_grown;
	bool adopted; /* The routes descend from tables that were found in the switches. */

	/*
	 * With more than one lane, the VL on which a packet leaves for another switch depends on
	 * its turn alone, whatever its SL: turn_vl[switch][in * (port_count + 1) + out]. With one
	 * lane, `turn_vl` is NULL, and the plan is safe however SLs are mapped to VLs.
	 */
	uint8_t lane_count;
	uint8_t **turn_vl; /* A row is NULL for an absent switch. */

	/*
	 * The routes of jobs have been laid over `base`, which is then called the general solution.
	 * `engine_state` belongs to routing/jobs/ in that case.
	 */
	bool has_jobs;

	/* What the engine needs to repair this plan later, or NULL. It is freed with the plan. */
	void *engine_state;
	void (*free_engine_state)(void *engine_state);
	/*
	 * If the router amended a plan, for avoided switches or for jobs, this is a reference to
	 * the plan as it was before. Otherwise it is NULL.
	 */
	struct plan *base;
};

/* Both give the caller one reference. A created row has NO_ROUTE in every entry. */
struct lft *lft_create(uint32_t lid_count);
struct lft *lft_copy(const struct lft *from);
struct lft *lft_get(struct lft *lft);
void lft_put(struct lft *lft);

/* The new plan has one reference, and no rows or trees yet. */
struct plan *plan_create(uint32_t switch_count, uint32_t lid_count);
/*
 * A new plan, with one reference, that shares the rows of `plan` and has copies of its trees and
 * lanes. `plan` was made for `fabric`. The copy has no reason, choice, engine state or base.
 */
struct plan *plan_copy(const struct plan *plan, const struct fabric *fabric);
/* Appends a tree with every switch absent. The pointer is good until the next call. */
struct spanning_tree *plan_add_tree(struct plan *plan);
/* Appends a copy of each tree of `from`. Switches that `from` lacks are marked absent. */
void plan_copy_trees(struct plan *to, const struct plan *from);
/* Gives a switch a matrix in `turn_vl`, with every turn on VL 0, and returns the matrix. */
uint8_t *plan_add_lanes(struct plan *plan, uint32_t sw, unsigned port_count);
/* Both accept NULL, as lft_get() and lft_put() do. */
struct plan *plan_get(struct plan *plan);
void plan_put(struct plan *plan);

/*
 * Whether both plans have the same LFTs and spanning trees. If so, a multicast tree that is safe
 * beside one plan is safe beside the other.
 */
bool plan_routes_alike(const struct plan *a, const struct plan *b);

/* The plan without the routes of jobs. Accepts NULL. */
static inline struct plan *plan_general(const struct plan *plan)
{
	return plan && plan->has_jobs ? plan->base : (struct plan *)plan;
}

/* The plan as the engine made it, which holds the engine's state. Accepts NULL. */
static inline const struct plan *plan_of_engine(const struct plan *plan)
{
	while (plan && plan->base)
		plan = plan->base;
	return plan;
}

static inline unsigned plan_lane(const struct plan *plan, uint32_t sw, unsigned port_count,
				 unsigned in, unsigned out)
{
	return plan->turn_vl ? plan->turn_vl[sw][in * (port_count + 1) + out] : 0;
}

/* In tables that were read from the switches, a row may be shorter than the plan says. */
static inline uint8_t plan_port(const struct plan *plan, uint32_t sw, uint32_t lid)
{
	if (sw >= plan->switch_count || !plan->lft[sw] || lid >= plan->lid_count ||
	    lid >= plan->lft[sw]->lid_count)
		return NO_ROUTE;
	return plan->lft[sw]->port[lid];
}
