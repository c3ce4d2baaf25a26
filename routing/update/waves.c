#include "routing/update/waves.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/bitset.h"
#include "util/guid_map.h"

/*
 * For this many waves, blocks whose due entries are all ready go first, and partly ready blocks
 * wait. Waiting saves such a block a second write, but costs a round trip.
 */
enum { PATIENT_WAVES = 6 };
/*
 * A repair may include changes that repair nothing, which spares their blocks a second write. It
 * does so only if its own writes then grow by at most 1/DELAY_SHARE plus DELAY_WRITES.
 */
enum { DELAY_SHARE = 8, DELAY_WRITES = 4 };

/* How far one block has come. */
struct progress {
	uint64_t withdrawn, renewed, ready;
	uint64_t due; /* The entries that are urgent enough to justify a write now. */
	uint32_t first_write, last_write;
};

struct step {
	struct block_write write;
	uint32_t owner; /* The index of its block. */
	uint32_t next; /* The same block's next write, or NO_INDEX. */
	bool repairs;
};

struct edge {
	uint32_t prerequisite, follower;
};

struct schedule {
	const struct changed_block *blocks;
	size_t count;
	struct progress *progress;
	unsigned wave;
	struct step *steps;
	size_t step_count, step_capacity;
	struct edge *edges;
	size_t edge_count, edge_capacity;
	/* The followers of all steps. A step's followers begin at its write's first_follower. */
	uint32_t *followers;
	size_t repair_count;
};

static uint64_t pending(const struct schedule *s, size_t b)
{
	return s->blocks[b].changes & ~s->progress[b].renewed;
}

/* The old entries of a block that others are waiting to see gone. */
static uint64_t in_the_way(const struct schedule *s, size_t b)
{
	uint64_t standing = pending(s, b) & ~s->progress[b].withdrawn, blocking = 0;

	BITSET_FOREACH (i, &standing, LFT_BLOCK_SIZE)
		blocking |= (uint64_t)(s->blocks[b].before[i] != NO_INDEX) << i;
	return blocking;
}

/* Waves */

/* Returns whether anything that is due is left to write. */
static bool find_ready(struct schedule *s)
{
	bool any = false;

	for (size_t b = 0; b < s->count; b++) {
		const uint32_t *after = s->blocks[b].after;
		uint64_t waiting = pending(s, b) & s->progress[b].due ? pending(s, b) : 0;

		any |= waiting != 0;
		s->progress[b].ready = waiting;
		BITSET_FOREACH (i, &waiting, LFT_BLOCK_SIZE)
			if (after[i] != NO_INDEX && !bitset_has(&s->progress[after[i]].renewed, i))
				bitset_remove(&s->progress[b].ready, i);
	}
	for (size_t b = 0; any && b < s->count; b++) {
		uint64_t blocking = in_the_way(s, b);

		BITSET_FOREACH (i, &blocking, LFT_BLOCK_SIZE)
			bitset_remove(&s->progress[s->blocks[b].before[i]].ready, i);
	}
	return any;
}

static void emit(struct schedule *s, size_t b)
{
	struct progress *progress = &s->progress[b];

	GROW(s->steps, s->step_capacity, s->step_count + 1);
	s->steps[s->step_count] = (struct step){
		.write = { progress->renewed, progress->withdrawn & ~progress->renewed,
			   s->blocks[b].sw, .wave = s->wave },
		.owner = b,
		.next = NO_INDEX,
	};
	if (progress->first_write == NO_INDEX)
		progress->first_write = s->step_count;
	else
		s->steps[progress->last_write].next = s->step_count;
	progress->last_write = s->step_count++;
}

/* Returns whether it wrote anything. */
static bool renew(struct schedule *s, bool whole_blocks_only)
{
	size_t before = s->step_count;

	for (size_t b = 0; b < s->count; b++) {
		struct progress *progress = &s->progress[b];
		uint64_t due = pending(s, b) & progress->due;

		if (!(progress->ready & due) || (whole_blocks_only && due & ~progress->ready))
			continue;
		progress->renewed |= progress->ready;
		emit(s, b);
	}
	return s->step_count > before;
}

/* Entries wait for each other in a circle, so this withdraws the old entries that block others. */
static void break_deadlock(struct schedule *s)
{
	for (size_t b = 0; b < s->count; b++) {
		uint64_t blocking = in_the_way(s, b) & s->progress[b].due;

		s->progress[b].withdrawn |= blocking;
		if (blocking)
			emit(s, b);
	}
}

static void write_due(struct schedule *s)
{
	for (unsigned round = 0; find_ready(s); round++) {
		s->wave++;
		if (!(round < PATIENT_WAVES && renew(s, true)) && !renew(s, false))
			break_deadlock(s);
	}
}

/*
 * Makes an entry due, and the new entries that it waits for. Returns false if it was due already.
 */
static bool make_due(struct schedule *s, uint32_t b, unsigned i)
{
	bool added = !bitset_has(&s->progress[b].due, i);

	for (; b != NO_INDEX && !bitset_has(&s->progress[b].due, i); b = s->blocks[b].after[i])
		bitset_add(&s->progress[b].due, i);
	return added;
}

static void make_repairs_due(struct schedule *s)
{
	for (size_t b = 0; b < s->count; b++)
		BITSET_FOREACH (i, &s->blocks[b].broken, LFT_BLOCK_SIZE)
			make_due(s, b, i);
	for (bool added = true; added;) {
		added = false;
		for (size_t b = 0; b < s->count; b++) {
			uint64_t blocking = in_the_way(s, b);

			BITSET_FOREACH (i, &blocking, LFT_BLOCK_SIZE)
				if (bitset_has(&s->progress[s->blocks[b].before[i]].due, i))
					added |= make_due(s, b, i);
		}
	}
}

/* Dependencies */

static uint32_t step_that_renews(const struct schedule *s, uint32_t b, unsigned i)
{
	uint32_t step = s->progress[b].first_write;

	while (!bitset_has(&s->steps[step].write.renewed, i))
		step = s->steps[step].next;
	return step;
}

static void add_edge(struct schedule *s, uint32_t prerequisite, uint32_t follower)
{
	GROW(s->edges, s->edge_capacity, s->edge_count + 1);
	s->edges[s->edge_count++] = (struct edge){ prerequisite, follower };
	s->steps[prerequisite].write.follower_count++;
	s->steps[follower].write.prerequisite_count++;
}

/*
 * `was` is the same block's write before this one. `linked` holds, by step, the last step that was
 * given an edge to it, since many entries of a block wait for the same write.
 */
static void link_step(struct schedule *s, uint32_t step, const struct block_write *was,
		      uint32_t *linked)
{
	const struct block_write *write = &s->steps[step].write;
	const struct changed_block *block = &s->blocks[s->steps[step].owner];
	uint64_t renewed = write->renewed & ~was->renewed;
	uint64_t gone = (write->renewed | write->withdrawn) & ~(was->renewed | was->withdrawn) &
			~block->withdrawn;

	BITSET_FOREACH (i, &renewed, LFT_BLOCK_SIZE) {
		uint32_t other = block->after[i] == NO_INDEX
					 ? NO_INDEX
					 : step_that_renews(s, block->after[i], i);

		if (other != NO_INDEX && linked[other] != step) {
			linked[other] = step;
			add_edge(s, other, step);
		}
	}
	BITSET_FOREACH (i, &gone, LFT_BLOCK_SIZE) {
		uint32_t other = block->before[i] == NO_INDEX
					 ? NO_INDEX
					 : step_that_renews(s, block->before[i], i);

		if (other != NO_INDEX && linked[other] != step) {
			linked[other] = step;
			add_edge(s, step, other);
		}
	}
	if (s->steps[step].next != NO_INDEX)
		add_edge(s, step, s->steps[step].next);
	s->steps[step].repairs = renewed & block->broken;
}

static void link_steps(struct schedule *s)
{
	static const struct block_write nothing;
	uint32_t *linked = xcalloc(s->step_count, sizeof(*linked));

	memset(linked, 0xff, s->step_count * sizeof(*linked));
	for (size_t b = 0; b < s->count; b++) {
		const struct block_write *was = &nothing;

		for (uint32_t step = s->progress[b].first_write; step != NO_INDEX;
		     step = s->steps[step].next) {
			link_step(s, step, was, linked);
			was = &s->steps[step].write;
		}
	}
	free(linked);
}

static void list_followers(struct schedule *s)
{
	uint32_t end = 0;

	s->followers = xcalloc(s->edge_count, sizeof(*s->followers));
	for (size_t step = 0; step < s->step_count; step++)
		s->steps[step].write.first_follower = end += s->steps[step].write.follower_count;
	for (const struct edge *edge = s->edges; edge < s->edges + s->edge_count; edge++)
		s->followers[--s->steps[edge->prerequisite].write.first_follower] = edge->follower;
}

/* A write that a repair waits for counts as a repair too. */
static void spread_repairs(struct schedule *s)
{
	for (size_t index = s->step_count; index--;) {
		struct step *step = &s->steps[index];

		for (uint32_t k = 0; !step->repairs && k < step->write.follower_count; k++)
			step->repairs =
				s->steps[s->followers[step->write.first_follower + k]].repairs;
		s->repair_count += step->repairs;
	}
}

/* One block number */

static struct schedule make_schedule(const struct changed_block *blocks, size_t count,
				     bool repairs_apart)
{
	struct schedule s = { blocks, count, .progress = xcalloc(count, sizeof(*s.progress)) };

	for (size_t b = 0; b < count; b++) {
		s.progress[b].withdrawn = blocks[b].withdrawn;
		s.progress[b].first_write = NO_INDEX;
		if (blocks[b].withdrawn)
			emit(&s, b);
	}
	if (repairs_apart) {
		make_repairs_due(&s);
		write_due(&s);
	}
	for (size_t b = 0; b < count; b++)
		s.progress[b].due = UINT64_MAX;
	write_due(&s);
	link_steps(&s);
	list_followers(&s);
	spread_repairs(&s);
	return s;
}

static void release_schedule(struct schedule *s)
{
	free(s->progress);
	free(s->steps);
	free(s->edges);
	free(s->followers);
}

static void append(const struct schedule *s, uint16_t block_number, struct write_list *list)
{
	GROW(list->writes, list->capacity, list->count + s->step_count);
	GROW(list->repairs, list->repair_capacity, list->count + s->step_count);
	GROW(list->followers, list->follower_capacity, list->follower_count + s->edge_count + 1);
	for (size_t k = 0; k < s->edge_count; k++)
		list->followers[list->follower_count + k] = list->count + s->followers[k];
	for (size_t step = 0; step < s->step_count; step++) {
		struct block_write *write = &list->writes[list->count];

		*write = s->steps[step].write;
		write->block = block_number;
		write->first_follower += list->follower_count;
		list->repairs[list->count++] = s->steps[step].repairs;
	}
	list->follower_count += s->edge_count;
}

static bool mixes_repairs_with_others(const struct changed_block *blocks, size_t count)
{
	uint64_t broken = 0, others = 0;

	for (size_t b = 0; b < count; b++) {
		broken |= blocks[b].broken;
		others |= blocks[b].changes & ~blocks[b].broken;
	}
	return broken && others;
}

static bool is_worth_waiting(const struct schedule *together, const struct schedule *apart)
{
	return together->step_count < apart->step_count &&
	       together->repair_count <=
		       apart->repair_count + apart->repair_count / DELAY_SHARE + DELAY_WRITES;
}

void waves_schedule(const struct changed_block *blocks, size_t count, uint16_t block_number,
		    struct write_list *list)
{
	if (!count)
		return;

	struct schedule together = make_schedule(blocks, count, false), apart = { 0 };

	if (mixes_repairs_with_others(blocks, count))
		apart = make_schedule(blocks, count, true);
	append(!apart.count || is_worth_waiting(&together, &apart) ? &together : &apart,
	       block_number, list);
	release_schedule(&together);
	release_schedule(&apart);
}

/* All block numbers */

/* Returns each write's index after a stable sort by wave. */
static uint32_t *places_by_wave(const struct write_list *list)
{
	uint32_t *places = xcalloc(list->count, sizeof(*places));
	unsigned last_wave = 0;

	for (size_t i = 0; i < list->count; i++)
		last_wave = MAX(last_wave, list->writes[i].wave);

	uint32_t *starts = xcalloc(last_wave + 2, sizeof(*starts));

	for (size_t i = 0; i < list->count; i++)
		starts[list->writes[i].wave + 1]++;
	for (unsigned wave = 1; wave <= last_wave; wave++)
		starts[wave] += starts[wave - 1];
	for (size_t i = 0; i < list->count; i++)
		places[i] = starts[list->writes[i].wave]++;
	free(starts);
	return places;
}

static void sort_by_wave(struct write_list *list)
{
	struct block_write *sorted = xcalloc(list->count, sizeof(*sorted));
	uint32_t *places = places_by_wave(list);

	for (size_t i = 0; i < list->count; i++)
		sorted[places[i]] = list->writes[i];
	for (size_t k = 0; k < list->follower_count; k++)
		list->followers[k] = places[list->followers[k]];
	free(places);
	free(list->writes);
	list->writes = sorted;
}

size_t waves_finish(struct write_list *list)
{
	unsigned repair_waves = 0;
	size_t repair_end = 0;

	for (size_t i = 0; i < list->count; i++)
		if (list->repairs[i])
			repair_waves = MAX(repair_waves, list->writes[i].wave);
	for (size_t i = 0; i < list->count; i++) {
		if (list->repairs[i] || !list->writes[i].wave)
			repair_end++;
		else
			list->writes[i].wave += repair_waves;
	}
	free(list->repairs);
	sort_by_wave(list);
	return repair_end;
}
