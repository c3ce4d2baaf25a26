/*
 * Writes linear forwarding tables: only blocks that differ from what the switch holds, and in the
 * order that a transition gives. Each call queues SMPs, and the window's pending count says when
 * they are done.
 */
#pragma once

#include "routing/transition.h"
#include "sweep/held.h"

/* Starts zeroed but for `held`. */
struct lft_writer {
	struct held *held;
	const struct plan *plan;
	const struct transition *transition;
	size_t next; /* Of the transition's writes. */
	uint32_t switches_left; /* That lft_write_unused() has yet to begin. */
	/* Block numbers of which a write has failed, so that later waves of them must not happen.
	 */
	uint64_t stalled[BITSET_WORDS(LFT_MAX_BLOCKS)];
	uint64_t blocks_written;
};

/* Borrows both until the window has nothing pending. */
void lft_begin(struct lft_writer *writer, const struct plan *plan,
	       const struct transition *transition);
/* The next wave of the lead-in. Returns false if there is none. */
bool lft_lead_in(struct lft_writer *writer);
/* Wave 0. */
void lft_withdraw(struct lft_writer *writer);
/* Whether every write so far was acknowledged. */
bool lft_is_on_course(const struct lft_writer *writer);
/* What no traffic uses yet: each switch's top, new blocks, and switches that are out of service. */
void lft_write_unused(struct lft_writer *writer);
/* Begins on more of those switches. Call it before each look at the pending count. */
void lft_go_on(struct lft_writer *writer);
/* The next wave. Returns false if there is none. */
bool lft_write_wave(struct lft_writer *writer);
/* Gives frozen switches, which the transition has left out, one more chance. */
void lft_write_frozen(struct lft_writer *writer);

/* Whether the switch has acknowledged a whole table, and its top. */
bool lft_is_ready(const struct lft_writer *writer, uint32_t sw);
/* Whether that table is the plan's, as of the last held_share(). */
bool lft_is_current(const struct lft_writer *writer, uint32_t sw);
