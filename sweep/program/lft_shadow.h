/*
 * Our copy of each switch's LFT, as far as the switch has acknowledged it. If the copy is in doubt
 * for a switch in service, the LFT is read before anything is planned or written.
 */
#pragma once

#include "fabric/view.h"
#include "sweep/survey.h"
#include "util/bitset.h"

struct lft_shadow_table {
	struct lft *row; /* Often shared with a plan; NULL if nothing is known. */
	uint64_t unsure[BITSET_WORDS(LFT_MAX_BLOCKS)]; /* Blocks that the switch may not hold. */
	/* Blocks not read since they were written. */
	uint64_t unchecked[BITSET_WORDS(LFT_MAX_BLOCKS)];
	uint32_t table_epoch; /* The switch's table_epoch when `row` was started. */
	uint32_t cursor;
	unsigned failed_writes, failed_reads; /* Rounds in a row with such a failure. */
};

/* Starts zeroed but for `survey`. */
struct lft_shadow {
	struct survey *survey;
	struct lft_shadow_table *tables; /* By switch index. */
	size_t capacity;
};

void lft_shadow_release(struct lft_shadow *shadow);
void lft_shadow_forget_failures(struct lft_shadow *shadow);
/*
 * Makes room for the round's switches, and drops the distrusted copies. Returns whether there were
 * any.
 */
bool lft_shadow_begin_round(struct lft_shadow *shadow);
/* Queues reads of what is unsure, for LIDs below `lid_count`. */
void lft_shadow_read(struct lft_shadow *shadow, uint32_t lid_count);

/* Whether every block of the switch's row is sure. */
bool lft_shadow_is_sure(const struct lft_shadow *shadow, uint32_t sw);
bool lft_shadow_is_failing(const struct lft_shadow *shadow, uint32_t sw);
/* Whether the switch's LFT cannot be written now, so that no other switch should wait for it. */
bool lft_shadow_is_frozen(const struct lft_shadow *shadow, uint32_t sw);
/* Whether the switch's LFT keeps failing, and the next try is not due yet. */
bool lft_shadow_must_rest(const struct lft_shadow *shadow, uint32_t sw);
/* Makes the row as long as `like`. Blocks that it gains are unsure, and have like's entries. */
void lft_shadow_resize(struct lft_shadow *shadow, uint32_t sw, struct lft *like);
void lft_shadow_set_block(struct lft_shadow *shadow, uint32_t sw, uint32_t block,
			  const uint8_t *ports);
/* Makes the whole LFT count as wrong, so that none of it is adopted and all of it is written. */
void lft_shadow_void(struct lft_shadow *shadow, uint32_t sw);
/*
 * Replaces each row that equals the plan's by a reference to it. Returns whether all sure rows do.
 */
bool lft_shadow_share(struct lft_shadow *shadow, const struct plan *plan);
/* The sure rows as a plan of that size, which the caller owns. */
struct plan *lft_shadow_snapshot(const struct lft_shadow *shadow, uint32_t switch_count,
				 uint32_t lid_count);
/* What the switch holds in place of the row `planned`. The caller owns the result's row. */
struct held_lft lft_shadow_held(const struct lft_shadow *shadow, uint32_t sw,
				const struct lft *planned);
/* Whether the switch is known to send a host's packets to a link that does not work. */
bool lft_shadow_has_dead_route(const struct lft_shadow *shadow, const struct view *planned,
			       uint32_t sw);
