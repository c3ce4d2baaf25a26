/*
 * The order of writes that takes the switches from the tables that they hold to a plan's, so that
 * no state in between has a forwarding loop or a credit loop. It works from the bytes, and so
 * holds for any engine and for tables that another manager left. Pure, like all routing.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/update/waves.h"
#include "routing/verify/credit_loops.h"

/*
 * Wave 0 takes away the old routes that cannot stand beside the new ones: all of it comes before
 * any new lane, new link or later write. After that, a write may be sent once its prerequisites are
 * acknowledged, whatever else is outstanding or has failed. They have lower indices and lower
 * waves, and include the same block's earlier write, even one of wave 0.
 */
struct transition {
	struct block_write *writes; /* By wave. */
	size_t count;
	size_t withdrawal_count; /* So many writes are wave 0. */
	/* The writes from wave 0's end to this index mend all routes to hosts that are then broken.
	 */
	size_t repair_count;
	uint32_t *followers; /* Indices of writes. Each write has a part, and is their prerequisite.
			      */
	bool multicast_first; /* Old multicast branches must go before wave 1 as well. */
	bool trees_coexist; /* The old spanning trees are proven beside the plan and its trees. */
	bool repairs; /* A route to a host is broken even before wave 0. A new host has none yet. */

	/*
	 * Only from lossless_improve(). Its writes have no followers: its waves start at 1, and
	 * each waits for all of the one before.
	 */
	uint8_t (*contents)[LFT_BLOCK_SIZE]; /* By write, in place of its masks. */
	bool multicast_off; /* Even the branches that stay must go before the rest. */
	bool grafts_first; /* The new branches may follow the pruning at once. */
	size_t lead_in; /* So many writes come before any pruning and any new lane. */
};

/*
 * `held` is what the switches hold. A switch without a row in it is left out, and so are blocks
 * past the end of a row. A frozen switch gets no write, and its real entries count in the proof,
 * but for LIDs whose planned routes cannot be made safe beside them. The trees of `held` cover all
 * multicast, and none means that is unknown. `proof` is the plan's, and is left with more
 * dependencies than it had. The caller releases the result.
 */
struct transition transition_plan(struct channels *proof, const struct plan *held);

/* Leaves it empty. */
void transition_release(struct transition *transition);

/* Puts the entries and lanes that a present switch is known to hold into `tables`. */
void transition_take_held(struct plan *tables, const struct fabric *fabric, const struct plan *held,
			  uint32_t sw);
/* A copy of the plan with what the frozen switches hold; or NULL, if they hold what it says. */
struct plan *transition_reachable(const struct fabric *fabric, const struct plan *held,
				  const struct plan *plan);

/* Whether a cabled port carries nothing, and will not be brought up for the plan. */
static inline bool transition_is_held_down(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].sidelined && fabric->ports[port].state != PORT_ACTIVE;
}

/* Whether a turn of that present switch changes its VL. */
bool transition_changes_lanes(const struct fabric *fabric, const struct plan *held,
			      const struct plan *plan, uint32_t sw);
