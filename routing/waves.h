/* Turns the rules for one block number's entries into waves, with as few writes as they allow. */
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
};

/* One switch's block. Rules name other blocks by their place in the same array. */
struct changed_block {
	uint32_t sw;
	uint64_t changes, withdrawn, renewed;
	uint32_t after[LFT_BLOCK_SIZE], before[LFT_BLOCK_SIZE];
};

struct write_list {
	struct block_write *writes;
	size_t count, capacity;
};

/*
 * Appends the writes: what is `withdrawn` to begin with in wave 0, and the rest from wave 1 on.
 * Returns the last wave.
 */
unsigned waves_schedule(struct changed_block *blocks, size_t count, uint16_t block_number,
			struct write_list *list);
