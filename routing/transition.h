/*
 * The order of writes that takes the switches from the tables that they hold to a plan's, so that
 * no state in between has a forwarding loop or a credit loop. It works from the bytes, and so
 * holds for any engine and for tables that another manager left. Pure, like all routing.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/channels.h"
#include "routing/waves.h"

/*
 * The writes of a wave may happen in any order, once earlier waves' writes of the same block number
 * are acknowledged. Wave 0 takes away the old routes that cannot stand beside the new ones: all of
 * it comes before any new lane, new link or later wave. Blocks with broken routes to hosts come
 * first.
 */
struct transition {
	struct block_write *writes; /* By wave. */
	size_t count;
	bool multicast_first; /* Old multicast branches must go before wave 1 as well. */
	bool trees_coexist; /* The old spanning trees are proven beside the plan and its trees. */
	bool repairs; /* An old route to a host leads nowhere. */

	/* Only from stepping_improve(), whose waves start at 1 and wait for every block number. */
	uint8_t (*contents)[LFT_BLOCK_SIZE]; /* By write, in place of its masks. */
	bool multicast_off; /* Even the branches that stay must go before the rest. */
	bool grafts_first; /* The new branches may follow the pruning at once. */
	size_t lead_in; /* So many writes come before any pruning and any new lane. */
};

/*
 * `held` is what the switches hold. A switch without a row in it is out of service, or cannot be
 * written, and is left out; so are blocks past the end of a row. Its trees cover all multicast, and
 * none means that is unknown. `proof` is the plan's, and is left with more dependencies than it
 * had. The caller releases the result.
 */
struct transition transition_plan(struct channels *proof, const struct plan *held);

/* Leaves it empty. */
void transition_release(struct transition *transition);

/* By LID: whether a cabled host has it. The caller frees the array. */
bool *transition_host_lids(const struct fabric *fabric, uint32_t lid_count);
/* Whether a turn of that present switch changes its VL. */
bool transition_relanes(const struct fabric *fabric, const struct plan *held,
			const struct plan *plan, uint32_t sw);
