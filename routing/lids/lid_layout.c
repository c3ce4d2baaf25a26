/*
 * Tables are written in blocks of 64 LIDs, up to the highest LID. A repair changes the routes to
 * whole leaves, so it writes least when a leaf's hosts share a block; a cold start writes least
 * when there are no gaps. Gaps are therefore left only while they add no more than a fifth, and no
 * more than four blocks: they save a repair about one block a switch, however many they cost.
 */
#include "routing/lids/lid_layout.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/plan.h"
#include "routing/lids/lid_order.h"
#include "util/alloc.h"

enum {
	BLOCK_COUNT = (MAX_UNICAST_LID + 1) / LFT_BLOCK_SIZE,
	PADDING_DIVISOR = 5,
	MAX_PADDING = 4 * LFT_BLOCK_SIZE,
	/* From here on, a block's remainder left to future switches costs half the padding at most.
	 */
	LIDS_TO_KEEP_APART = 2 * PADDING_DIVISOR * LFT_BLOCK_SIZE,
};

struct newcomer {
	struct claimant *claimant;
	uint32_t home; /* The switch that it is, or hangs on; NO_INDEX back to back. */
	uint32_t home_place;
	uint8_t home_port;
};

/* Room for one port: `size` aligned LIDs that no live port holds. */
struct slot {
	uint64_t last_left; /* Of the absent ports there; 0 if it is free. */
	uint32_t lid;
};

/* One round numbers either switches or hosts. */
struct round {
	struct lid_space *space;
	bool switches;
	uint32_t size;
	struct newcomer *newcomers;
	uint32_t newcomer_count;

	struct slot *slots; /* The free ones by LID, then the others in the order of reuse. */
	uint32_t slot_count, free_count;
	uint32_t cheap_count; /* Free slots within the limit on padding. */
	uint32_t next_slot;
	uint32_t shortest_missing_run; /* Spares searching again for what was not there. */
};

static bool needs_lid(const struct claimant *claimant)
{
	return claimant->live && !claimant->lid;
}

static int compare_newcomers(const void *left, const void *right)
{
	const struct newcomer *a = left, *b = right;

	if (a->home_place != b->home_place)
		return a->home_place < b->home_place ? -1 : 1;
	if (a->home_port != b->home_port)
		return a->home_port - b->home_port;
	return (a->claimant->guid > b->claimant->guid) - (a->claimant->guid < b->claimant->guid);
}

static void list_newcomers(struct round *round, const uint32_t *places)
{
	struct lid_space *space = round->space;

	round->newcomers = xcalloc(space->claimant_count, sizeof(*round->newcomers));
	for (uint32_t i = 0; i < space->claimant_count; i++) {
		struct claimant *claimant = &space->claimants[i];

		if (!needs_lid(claimant) || claimant->is_switch != round->switches ||
		    1U << claimant->lmc != round->size)
			continue;

		uint32_t port = fabric_port_behind(space->fabric, claimant->endpoint);
		uint32_t at = round->switches ? port : space->fabric->ports[port].peer;
		uint32_t home = fabric_switch_of(space->fabric, at);

		round->newcomers[round->newcomer_count++] = (struct newcomer){
			.claimant = claimant,
			.home = home,
			.home_place = home == NO_INDEX ? NO_INDEX : places[home],
			.home_port = home == NO_INDEX ? 0 : space->fabric->ports[at].number,
		};
	}
	qsort(round->newcomers, round->newcomer_count, sizeof(*round->newcomers),
	      compare_newcomers);
}

/* How many newcomers, from `first` on, belong together. */
static uint32_t group_size(const struct round *round, uint32_t first)
{
	uint32_t end = first + 1;

	while (end < round->newcomer_count &&
	       (round->switches || round->newcomers[end].home == round->newcomers[first].home))
		end++;
	return end - first;
}

/* Fits what it can of a group into the blocks that its leaf's other hosts are in. */
static void join_siblings(struct round *round, const struct newcomer *group, uint32_t count)
{
	struct lid_space *space = round->space;
	const struct node *leaf = fabric_switch_node(space->fabric, group->home);
	uint32_t placed = 0, full_block = NO_INDEX;

	for (unsigned number = 1; number <= leaf->port_count; number++) {
		uint32_t peer = space->fabric->ports[leaf->first_port + number].last_peer;
		const struct claimant *sibling =
			peer == NO_INDEX
				? NULL
				: lid_space_claimant(space, space->fabric->ports[peer].endpoint);

		if (!sibling || !sibling->lid || sibling->lid / LFT_BLOCK_SIZE == full_block)
			continue;
		full_block = sibling->lid / LFT_BLOCK_SIZE;
		for (uint32_t step = 0; step < LFT_BLOCK_SIZE && placed < count; step++)
			placed += lid_space_claim(space, group[placed].claimant,
						  full_block * LFT_BLOCK_SIZE +
							  (sibling->lid + step) % LFT_BLOCK_SIZE);
	}
}

static void place_latecomers(struct round *round)
{
	uint32_t kept = 0;

	for (uint32_t first = 0, count; first < round->newcomer_count; first += count) {
		count = group_size(round, first);
		if (round->newcomers[first].home != NO_INDEX)
			join_siblings(round, &round->newcomers[first], count);
	}
	for (uint32_t i = 0; i < round->newcomer_count; i++)
		if (!round->newcomers[i].claimant->lid)
			round->newcomers[kept++] = round->newcomers[i];
	round->newcomer_count = kept;
}

static bool describe_slot(const struct round *round, uint32_t lid, struct slot *slot)
{
	*slot = (struct slot){ .lid = lid };
	for (uint32_t i = lid; i < lid + round->size; i++) {
		const struct claimant *holder = round->space->holders[i];

		if (holder && holder->live)
			return false;
		if (holder)
			slot->last_left = MAX(slot->last_left, holder->left);
	}
	return true;
}

static int compare_slots(const void *left, const void *right)
{
	const struct slot *a = left, *b = right;

	if (a->last_left != b->last_left)
		return a->last_left < b->last_left ? -1 : 1;
	return (int)a->lid - (int)b->lid;
}

static void list_slots(struct round *round, bool free_ones)
{
	for (uint32_t lid = round->size; lid + round->size - 1 <= round->space->max_lid;
	     lid += round->size) {
		struct slot slot;

		if (describe_slot(round, lid, &slot) && !slot.last_left == free_ones)
			round->slots[round->slot_count++] = slot;
	}
}

/* Keeps switches out of blocks with hosts, and hosts out of blocks with only switches. */
static void keep_apart(struct round *round)
{
	bool has_host[BLOCK_COUNT] = { 0 }, has_switch[BLOCK_COUNT] = { 0 };
	struct slot *kept = xcalloc(round->slot_count, sizeof(*kept));
	uint32_t count = 0;

	for (uint32_t lid = 1; lid <= round->space->max_lid; lid++) {
		const struct claimant *holder = round->space->holders[lid];

		if (holder && holder->live)
			(holder->is_switch ? has_switch : has_host)[lid / LFT_BLOCK_SIZE] = true;
	}
	for (uint32_t i = 0; i < round->slot_count; i++) {
		uint32_t block = round->slots[i].lid / LFT_BLOCK_SIZE;

		if (round->switches ? !has_host[block] : has_host[block] || !has_switch[block])
			kept[count++] = round->slots[i];
	}
	if (count < round->newcomer_count) {
		free(kept);
		return;
	}
	free(round->slots);
	round->slots = kept;
	round->slot_count = count;
}

static uint32_t lids_wanted(const struct lid_space *space)
{
	uint32_t total = 0;

	for (uint32_t i = 0; i < space->claimant_count; i++)
		if (space->claimants[i].live || space->claimants[i].lid)
			total += 1U << space->claimants[i].lmc;
	return total;
}

static void find_slots(struct round *round)
{
	uint32_t wanted = lids_wanted(round->space);
	uint32_t last_cheap = wanted + MIN(wanted / PADDING_DIVISOR, MAX_PADDING);

	round->slots = xcalloc(round->space->max_lid, sizeof(*round->slots));
	list_slots(round, true);
	if (round->slot_count >= round->newcomer_count && wanted >= LIDS_TO_KEEP_APART)
		keep_apart(round);
	round->free_count = round->slot_count;
	while (round->cheap_count < round->free_count &&
	       round->slots[round->cheap_count].lid <= last_cheap)
		round->cheap_count++;
	if (round->free_count < round->newcomer_count) {
		list_slots(round, false);
		qsort(round->slots + round->free_count, round->slot_count - round->free_count,
		      sizeof(*round->slots), compare_slots);
	}
}

static bool is_run(const struct round *round, uint32_t first, uint32_t count)
{
	return round->slots[first + count - 1].lid - round->slots[first].lid ==
	       (count - 1) * round->size;
}

/* The start of the next block instead of `first`, if that saves a block and can be afforded. */
static uint32_t avoid_straddling(const struct round *round, uint32_t first, uint32_t count,
				 uint32_t waiting)
{
	uint32_t offset = round->slots[first].lid % LFT_BLOCK_SIZE, lids = count * round->size;
	uint32_t padded = first + (LFT_BLOCK_SIZE - offset) / round->size;

	if (howmany(offset + lids, LFT_BLOCK_SIZE) > howmany(lids, LFT_BLOCK_SIZE) &&
	    padded + waiting <= round->cheap_count && is_run(round, first, padded - first + count))
		return padded;
	return first;
}

/* Skips to where `count` ports fit side by side, if all that are `waiting` still find room. */
static void skip_to_run(struct round *round, uint32_t count, uint32_t waiting)
{
	if (count >= round->shortest_missing_run)
		return;
	for (uint32_t first = round->next_slot; first + waiting <= round->free_count; first++) {
		if (is_run(round, first, count)) {
			round->next_slot = avoid_straddling(round, first, count, waiting);
			return;
		}
	}
	round->shortest_missing_run = count;
}

static void place_groups(struct round *round)
{
	find_slots(round);
	for (uint32_t first = 0, count; first < round->newcomer_count; first += count) {
		count = group_size(round, first);
		if (!round->switches)
			skip_to_run(round, count, round->newcomer_count - first);
		for (uint32_t i = 0; i < count && round->next_slot < round->slot_count; i++)
			lid_space_seize(round->space, round->newcomers[first + i].claimant,
					round->slots[round->next_slot++].lid);
	}
	free(round->slots);
}

static void run_round(struct lid_space *space, const uint32_t *places, bool switches, unsigned lmc)
{
	struct round round = {
		.space = space,
		.switches = switches,
		.size = 1U << lmc,
		.shortest_missing_run = UINT32_MAX,
	};

	list_newcomers(&round, places);
	if (!switches)
		place_latecomers(&round);
	if (round.newcomer_count)
		place_groups(&round);
	free(round.newcomers);
}

void lid_layout(struct lid_space *space, unsigned lmc)
{
	uint32_t first = 0;

	while (first < space->claimant_count && !needs_lid(&space->claimants[first]))
		first++;
	if (first == space->claimant_count)
		return;

	uint32_t *places = lid_order_switches(space->fabric);

	run_round(space, places, true, 0);
	run_round(space, places, false, lmc);
	free(places);
}
