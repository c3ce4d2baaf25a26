/*
 * Turns the rules for single LFT entries (entry_order.h) into as few writes of 64-entry blocks as
 * they allow, and says which write waits for which. A "wave" is a set of writes that wait only for
 * writes of earlier waves.
 */
#pragma once

#include <stddef.h>

#include "fabric/plan.h"

/* One write of one LFT block. Entries that are in neither mask keep their old port. */
struct block_write {
	uint64_t renewed; /* The entries that get the plan's port. */
	uint64_t withdrawn; /* The entries that get NO_ROUTE, until a later write. */
	uint32_t sw;
	uint16_t block;
	uint16_t wave;
	uint32_t prerequisite_count; /* How many times `followers` names this write. */
	/* The writes that wait for it, as a range in `followers`. */
	uint32_t first_follower, follower_count;
};

/*
 * One switch's block that must change. The masks have a bit for each entry. `after` and `before`
 * are as in struct column_entry, but name blocks by their index in the same array.
 */
struct changed_block {
	uint32_t sw;
	uint64_t changes;
	uint64_t withdrawn; /* The entries that are withdrawn in wave 0. */
	uint64_t broken; /* The old route from here to a host leads nowhere after wave 0. */
	uint32_t after[LFT_BLOCK_SIZE], before[LFT_BLOCK_SIZE];
};

/* Starts zeroed. */
struct write_list {
	struct block_write *writes;
	uint32_t *followers;
	bool *repairs; /* By write: it mends a broken route, or such a write waits for it. */
	size_t count, follower_count;
	size_t capacity, follower_capacity, repair_capacity;
};

/* Appends the writes of one block number: the withdrawals in wave 0, and the rest from wave 1. */
void waves_schedule(const struct changed_block *blocks, size_t count, uint16_t block_number,
		    struct write_list *list);
/*
 * Moves all writes that repair nothing to waves after the repairs, and sorts by wave. Returns the
 * index at which the repairs end. The caller then owns `writes` and `followers`; the rest is freed.
 */
size_t waves_finish(struct write_list *list);
