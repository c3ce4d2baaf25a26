/*
 * Counts, for each port of each switch, how many LIDs leave by it and which port they take at the
 * next switch. From these counts the verifier finds holes and, in a plan with one lane, credit
 * loops. The counts can be updated from any plan to any other, at a cost proportional to the blocks
 * that differ, and the result always equals that of counting afresh.
 */
#pragma once

#include "routing/verify/credit_loops.h"

struct turn_counts;

/* The caller owns the result. It holds references to the LFTs that it last counted. */
struct turn_counts *turn_counts_create(void);
void turn_counts_destroy(struct turn_counts *turn_counts);

/*
 * Returns a second set of counts, which starts as a copy and is destroyed with the first. Plans
 * with jobs differ much from the general solution, so they are counted apart from it.
 */
struct turn_counts *turn_counts_for_jobs(struct turn_counts *turn_counts);

/*
 * Counts the plan of `channels`, which has a whole LFT for each present switch. `owned` is by LID:
 * 1 if a live endpoint has the LID, or else 0.
 */
void turn_counts_update(struct turn_counts *turn_counts, const struct channels *channels,
			const uint8_t *owned);

/*
 * The counts for the LIDs that a present switch sends to port `number`. If that port has a usable
 * link to a switch, there is one count for each port of the far switch. Otherwise there are two:
 * LIDs that are not owned, and LIDs that are. All invalid port numbers except NO_ROUTE share one
 * pair of counts.
 */
const uint16_t *turn_counts_counts(const struct turn_counts *turn_counts, uint32_t sw,
				   uint8_t number);
