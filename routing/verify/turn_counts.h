/*
 * For each port of each switch: how many LIDs leave by it, and what becomes of them next. That is
 * all that the verifier needs to know of the tables. A tally can be brought from any plan to any
 * other, at a cost that follows the difference in their bytes, and always ends up as if it had been
 * counted from nothing.
 */
#pragma once

#include "routing/verify/credit_loops.h"

struct turn_counts;

/* The caller owns it. It keeps references to the rows that it last counted. */
struct turn_counts *turn_counts_create(void);
void turn_counts_destroy(struct turn_counts *turn_counts);

/*
 * Counts the plan of `channels`, which has a whole row for each present switch. `owned` says by LID
 * whether a live port has it, with 0 or 1.
 */
void turn_counts_update(struct turn_counts *turn_counts, const struct channels *channels,
			const uint8_t *owned);

/*
 * Of the LIDs that a present switch sends to port `number`. If that is a usable link to a switch:
 * how many leave that one by each of its ports. If not: how many are not owned, and how many are.
 * All numbers past the switch's last port, but for NO_ROUTE, share one pair of counts.
 */
const uint16_t *turn_counts_counts(const struct turn_counts *turn_counts, uint32_t sw,
				   uint8_t number);
