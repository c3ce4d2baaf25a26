/*
 * Orders the LFT writes that take the switches from the tables that they hold to a plan's, so that
 * no state in between has a forwarding loop or a credit loop. It looks only at the tables'
 * contents, and so holds for any engine, and for tables that another manager left.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/update/waves.h"
#include "routing/verify/credit_loops.h"

/*
 * Writes are grouped in "waves". Wave 0 withdraws the old routes that are unsafe beside the new
 * ones. All of it must be acknowledged before any SL2VL change, any new link and any later write.
 *
 * After that, a write may be sent once its prerequisites are acknowledged, whatever else is
 * outstanding or has failed. Prerequisites have lower indices and lower waves. They include the
 * earlier write to the same block, even if that was in wave 0.
 */
struct transition {
	struct block_write *writes; /* By wave. */
	size_t count;
	size_t withdrawal_count; /* The number of writes in wave 0. */
	/*
	 * The writes from `withdrawal_count` up to this index restore every route to a host that is
	 * broken after wave 0.
	 */
	size_t repair_count;
	/* For each write, a range of this array lists the writes that wait for it. */
	uint32_t *followers;
	bool multicast_first; /* Old multicast branches must go before wave 1 as well. */
	bool trees_coexist; /* The old spanning trees make no credit loop with the plan. */
	/* A route to a host is broken even before wave 0. A new host does not count. */
	bool repairs;
	/* The frozen switch `looping_switch` holds an entry that is left out of the proof. */
	bool leaves_loop;
	uint32_t looping_switch;

	/*
	 * Only lossless_improve() sets the rest. Its writes have no followers: its waves start at
	 * 1, and each wave waits for the whole wave before it.
	 */
	/* By write: the block to send, in place of its masks. */
	uint8_t (*contents)[LFT_BLOCK_SIZE];
	/* All multicast branches must go after the lead-in, even those that will return. */
	bool multicast_off;
	bool grafts_first; /* The new branches may be added as soon as the old ones are gone. */
	/* The number of writes that come before any pruning and any SL2VL change. */
	size_t lead_in;
};

/*
 * `held` is what the switches hold. A switch without a row in `held` is left out, and so are blocks
 * past the end of a row. The trees of `held` must cover all multicast; if it has none, multicast
 * counts as unknown.
 *
 * A frozen switch gets no write, and its real entries count in the proof. If the planned routes
 * make a loop with them, and all frozen switches are merely lossy, those are written like any
 * other. Otherwise the entries that make the loop are left out of the proof.
 *
 * `proof` is the verifier's graph for the plan, and this call adds dependencies to it. The caller
 * releases the result.
 */
struct transition transition_plan(struct channels *proof, const struct plan *held);

/* Leaves the transition empty, so it may be released again. */
void transition_release(struct transition *transition);

/* Puts the entries and lanes that a present switch is known to hold into `tables`. */
void transition_take_held(struct plan *tables, const struct fabric *fabric, const struct plan *held,
			  uint32_t sw);
/*
 * Returns the tables as they will be after all writes: a copy of the plan in which frozen switches
 * have what they hold. NULL if that is the plan itself.
 */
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
