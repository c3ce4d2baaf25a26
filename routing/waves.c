#include "routing/waves.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/bitset.h"
#include "util/guid_map.h"

/* Waiting until a whole block is ready saves a write and costs a round trip. */
enum { PATIENT_WAVES = 6 };

struct schedule {
	struct changed_block *blocks;
	size_t count;
	uint64_t *ready;
	uint16_t block_number;
	struct write_list *list;
};

static uint64_t pending(const struct changed_block *block)
{
	return block->changes & ~block->renewed;
}

/* The old entries of a block that others are waiting to see gone. */
static uint64_t in_the_way(const struct changed_block *block)
{
	uint64_t standing = pending(block) & ~block->withdrawn, blocking = 0;

	BITSET_FOREACH (i, &standing, LFT_BLOCK_SIZE)
		blocking |= (uint64_t)(block->before[i] != NO_INDEX) << i;
	return blocking;
}

/* Returns whether anything is left to write. */
static bool find_ready(struct schedule *schedule)
{
	const struct changed_block *blocks = schedule->blocks;
	bool any = false;

	for (size_t b = 0; b < schedule->count; b++) {
		uint64_t waiting = pending(&blocks[b]);

		any |= waiting != 0;
		schedule->ready[b] = waiting;
		BITSET_FOREACH (i, &waiting, LFT_BLOCK_SIZE)
			if (blocks[b].after[i] != NO_INDEX &&
			    !bitset_has(&blocks[blocks[b].after[i]].renewed, i))
				bitset_remove(&schedule->ready[b], i);
	}
	for (size_t b = 0; b < schedule->count; b++) {
		uint64_t blocking = in_the_way(&blocks[b]);

		BITSET_FOREACH (i, &blocking, LFT_BLOCK_SIZE)
			bitset_remove(&schedule->ready[blocks[b].before[i]], i);
	}
	return any;
}

static void emit(struct schedule *schedule, const struct changed_block *block, unsigned wave)
{
	struct write_list *list = schedule->list;

	GROW(list->writes, list->capacity, list->count + 1);
	list->writes[list->count++] = (struct block_write){
		.renewed = block->renewed,
		.withdrawn = block->withdrawn & ~block->renewed,
		.sw = block->sw,
		.block = schedule->block_number,
		.wave = wave,
	};
}

/* Returns whether it wrote anything. */
static bool renew(struct schedule *schedule, unsigned wave, bool whole_blocks_only)
{
	size_t before = schedule->list->count;

	for (size_t b = 0; b < schedule->count; b++) {
		struct changed_block *block = &schedule->blocks[b];
		uint64_t ready = schedule->ready[b];

		if (!ready || (whole_blocks_only && ready != pending(block)))
			continue;
		block->renewed |= ready;
		emit(schedule, block, wave);
	}
	return schedule->list->count > before;
}

/* The rules wait on each other in a ring, so old entries have to go with nothing in their place. */
static void break_deadlock(struct schedule *schedule, unsigned wave)
{
	for (size_t b = 0; b < schedule->count; b++) {
		struct changed_block *block = &schedule->blocks[b];
		uint64_t blocking = in_the_way(block);

		block->withdrawn |= blocking;
		if (blocking)
			emit(schedule, block, wave);
	}
}

unsigned waves_schedule(struct changed_block *blocks, size_t count, uint16_t block_number,
			struct write_list *list)
{
	struct schedule schedule = { blocks, count, xcalloc(count, sizeof(uint64_t)), block_number,
				     list };
	unsigned wave = 0;

	for (size_t b = 0; b < count; b++)
		if (blocks[b].withdrawn)
			emit(&schedule, &blocks[b], 0);
	while (find_ready(&schedule)) {
		wave++;
		if (!(wave <= PATIENT_WAVES && renew(&schedule, wave, true)) &&
		    !renew(&schedule, wave, false))
			break_deadlock(&schedule, wave);
	}
	free(schedule.ready);
	return wave;
}
