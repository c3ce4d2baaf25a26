/*
 * Writes the LFTs: only the blocks that differ from what a switch holds, and in the order that a
 * transition gives. A write is sent as soon as the writes that it depends on are acknowledged, so a
 * slow or failing switch holds up only the routes that need it.
 */
#pragma once

#include "routing/update/transition.h"
#include "sweep/program/lft_shadow.h"

/* Starts zeroed but for `shadow`. */
struct lft_writer {
	struct lft_shadow *shadow;
	const struct plan *plan;
	const struct transition *transition;
	/*
	 * Indices of the transition's writes: the next one to consider, and the end of this step.
	 */
	size_t next, end;
	size_t acknowledged, repairs_acknowledged;
	uint32_t *awaited; /* By write: how many of its prerequisites are not acknowledged. */
	size_t awaited_capacity;
	/* The number of switches that lft_write_unused() has yet to begin. */
	uint32_t switches_left;
	uint64_t blocks_written;
};

void lft_release(struct lft_writer *writer);
/* Borrows the plan until the next call, and the transition until its requests are detached. */
void lft_begin(struct lft_writer *writer, const struct plan *plan,
	       const struct transition *transition);

/*
 * These begin a round's LFT steps, in this order. lft_lead_in() and lft_write_rest() go wave by
 * wave in a lossless order, and return whether to call them again.
 */
bool lft_lead_in(struct lft_writer *writer);
void lft_withdraw(struct lft_writer *writer);
/*
 * Writes what no traffic uses yet: LinearFDBTop, new blocks, and the LFTs of switches not in
 * service.
 */
void lft_write_unused(struct lft_writer *writer);
void lft_repair(struct lft_writer *writer);
bool lft_write_rest(struct lft_writer *writer);
/* Tries the frozen switches, which the transition has left out, once more. */
void lft_write_frozen(struct lft_writer *writer);
/* Queues more of the step's writes. Returns whether all that can be are queued. */
bool lft_go_on(struct lft_writer *writer);

/* Whether every write so far was acknowledged. */
bool lft_all_acknowledged(const struct lft_writer *writer);
/* Whether every write that repairs a broken route was acknowledged. */
bool lft_has_repaired(const struct lft_writer *writer);
/* Whether the switch has acknowledged a whole LFT, and its LinearFDBTop. */
bool lft_is_ready(const struct lft_writer *writer, uint32_t sw);
/* Whether that table is the plan's, as of the last lft_shadow_share(). */
bool lft_is_current(const struct lft_writer *writer, uint32_t sw);
