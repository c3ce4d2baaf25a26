/*
 * Turns the rules for each block number's entries into as few writes as they allow, and says which
 * write waits for which.
 */
#pragma once

#include <stddef.h>

#include "fabric/plan.h"

/* One block of one switch. Entries in neither mask keep their old port. */
struct block_write {
	uint64_t renewed; /* These have the plan's port. */
	uint64_t withdrawn; /* These have no route, for now. */
	uint32_t sw;
	uint16_t block;
	uint16_t wave;
	uint32_t prerequisite_count; /* How often the followers of earlier writes name this one. */
	uint32_t first_follower, follower_count; /* Its part of the array of followers. */
};

/* One switch's block. Rules name other blocks by their place in the same array. */
struct changed_block {
	uint32_t sw;
	uint64_t changes;
	uint64_t withdrawn; /* In wave 0. */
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
 * Moves all else to waves after the repairs, and sorts by wave. Returns where the repairs end. The
 * caller then owns `writes` and `followers`, and nothing else is left.
 */
size_t waves_finish(struct write_list *list);
