#include "routing/verify/turn_counts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* An exit is a value that an LFT entry can have: NO_ROUTE, each port, or any invalid port. */
enum { MAX_EXITS = NODE_MAX_PORTS + 3 };
enum { MAX_BLOCKS = (MAX_UNICAST_LID + 1) / LFT_BLOCK_SIZE, THREADED_ENTRIES = 1 << 24 };

struct exit {
	uint32_t far; /* The switch that it leads to, or NO_INDEX. */
	uint32_t first; /* The index of its first count. */
	uint32_t last; /* The offset of its last count, which also takes all higher ports. */
};

struct block_set {
	uint64_t bits[BITSET_WORDS(MAX_BLOCKS)];
};

struct switch_turn_counts {
	struct lft *row; /* The LFT that was counted; NULL for an absent switch. */
	uint32_t exit_count, count_total;
	struct exit *exits;
	uint16_t *counts;
};

struct turn_counts {
	struct switch_turn_counts *switches;
	uint32_t switch_count, lid_count;
	uint8_t *owned;
	struct turn_counts *for_jobs; /* Or NULL. */
};

/* All LFTs before, or after, an update. */
struct version {
	const uint8_t **rows; /* By switch; NULL for an absent one. */
	const uint8_t *owned;
};

struct update {
	const struct channels *channels;
	struct version old, new;
	uint32_t block_count;
	struct block_set *changed, changed_owners; /* `changed` is by switch. */
};

struct turn_counts *turn_counts_create(void)
{
	return xcalloc(1, sizeof(struct turn_counts));
}

static void forget_switch(struct switch_turn_counts *of)
{
	lft_put(of->row);
	free(of->exits);
	free(of->counts);
	*of = (struct switch_turn_counts){ 0 };
}

static void forget(struct turn_counts *turn_counts)
{
	for (uint32_t sw = 0; sw < turn_counts->switch_count; sw++)
		forget_switch(&turn_counts->switches[sw]);
	free(turn_counts->switches);
	free(turn_counts->owned);
}

void turn_counts_destroy(struct turn_counts *turn_counts)
{
	while (turn_counts) {
		struct turn_counts *for_jobs = turn_counts->for_jobs;

		forget(turn_counts);
		free(turn_counts);
		turn_counts = for_jobs;
	}
}

struct turn_counts *turn_counts_for_jobs(struct turn_counts *turn_counts)
{
	if (turn_counts->for_jobs)
		return turn_counts->for_jobs;

	struct turn_counts *copy = xmemdup(turn_counts, 1, sizeof(*copy));

	copy->switches = xmemdup(copy->switches, copy->switch_count, sizeof(*copy->switches));
	copy->owned = xmemdup(copy->owned, copy->lid_count, 1);
	for (uint32_t sw = 0; sw < copy->switch_count; sw++) {
		struct switch_turn_counts *of = &copy->switches[sw];

		lft_get(of->row);
		of->exits = xmemdup(of->exits, of->exit_count, sizeof(*of->exits));
		of->counts = xmemdup(of->counts, of->count_total, sizeof(*of->counts));
	}
	return turn_counts->for_jobs = copy;
}

static unsigned exit_of(const struct switch_turn_counts *of, uint8_t number)
{
	return MIN((uint8_t)(number + 1), of->exit_count - 1);
}

const uint16_t *turn_counts_counts(const struct turn_counts *turn_counts, uint32_t sw,
				   uint8_t number)
{
	const struct switch_turn_counts *of = &turn_counts->switches[sw];

	return of->counts + of->exits[exit_of(of, number)].first;
}

/* Counting */

struct counter {
	const uint8_t *next; /* By LID: the value that selects the count. */
	uint32_t first, last;
};

/* Two passes, so that the many cache misses of the first can overlap. */
static void count_block(const struct switch_turn_counts *of, const struct counter *counters,
			const uint8_t *row, size_t first_lid, int sign)
{
	uint32_t places[LFT_BLOCK_SIZE];
	uint16_t *counts = of->counts;

	for (size_t i = 0, lid = first_lid; i < LFT_BLOCK_SIZE; i++, lid++) {
		const struct counter *counter = &counters[exit_of(of, row[lid])];

		places[i] = counter->first + MIN(counter->next[lid], counter->last);
	}
	for (size_t i = 0; i < LFT_BLOCK_SIZE; i++)
		counts[places[i]] += sign;
}

static void count_blocks(const struct switch_turn_counts *of, uint32_t sw,
			 const struct version *version, const struct block_set *blocks, int sign)
{
	struct counter counters[MAX_EXITS];

	for (unsigned i = 0; i < of->exit_count; i++) {
		struct exit exit = of->exits[i];

		counters[i] = (struct counter){ exit.far == NO_INDEX ? version->owned
								     : version->rows[exit.far],
						exit.first, exit.last };
	}
	BITSET_FOREACH (block, blocks->bits, MAX_BLOCKS)
		count_block(of, counters, version->rows[sw], block * LFT_BLOCK_SIZE, sign);
}

/* Returns how many counts the exits need. */
static uint32_t list_exits(const struct channels *channels, const struct node *node,
			   struct exit *exits)
{
	uint32_t total = 0;

	for (unsigned i = 0; i < node->port_count + 3u; i++) {
		uint32_t port = node->first_port + i - 1;
		bool leads_on = i && i <= node->port_count + 1u &&
				channels_is_trunk(channels, port) &&
				!channels->fabric->ports[port].sidelined;
		uint32_t far = leads_on ? channels->far_switch[port] : NO_INDEX;

		exits[i] =
			(struct exit){ far, total, leads_on ? channels->port_counts[far] + 1 : 1 };
		total += exits[i].last + 1;
	}
	return total;
}

/* Returns whether the switch is cabled as when it was counted. If not, its counts are reset. */
static bool keep_exits(struct switch_turn_counts *of, const struct channels *channels, uint32_t sw)
{
	const struct node *node = fabric_switch_node(channels->fabric, sw);
	struct exit exits[MAX_EXITS];
	uint32_t total = list_exits(channels, node, exits), count = node->port_count + 3;

	if (of->exit_count == count && !memcmp(of->exits, exits, count * sizeof(*exits)))
		return true;
	free(of->exits);
	free(of->counts);
	of->exit_count = count;
	of->count_total = total;
	of->exits = xmemdup(exits, count, sizeof(*exits));
	of->counts = xcalloc(total, sizeof(*of->counts));
	return false;
}

/*
 * Finds the blocks that changed in the switch's LFT, in a neighbour's, or in which LIDs are owned.
 * Returns their number.
 */
static unsigned find_outdated(const struct switch_turn_counts *of, const struct update *u,
			      uint32_t sw, struct block_set *outdated)
{
	unsigned words = BITSET_WORDS(u->block_count), count = 0;

	*outdated = u->changed[sw];
	for (unsigned i = 0; i < of->exit_count; i++) {
		uint32_t far = of->exits[i].far;
		const struct block_set *more =
			far == NO_INDEX ? &u->changed_owners : &u->changed[far];

		for (unsigned w = 0; w < words; w++)
			outdated->bits[w] |= more->bits[w];
	}
	for (unsigned w = 0; w < words; w++)
		count += __builtin_popcountll(outdated->bits[w]);
	return count;
}

static void update_switch(struct switch_turn_counts *of, const struct update *u, uint32_t sw)
{
	struct block_set blocks = { 0 };

	if (keep_exits(of, u->channels, sw) &&
	    2 * find_outdated(of, u, sw, &blocks) < u->block_count) {
		count_blocks(of, sw, &u->old, &blocks, -1);
	} else {
		memset(of->counts, 0, of->count_total * sizeof(*of->counts));
		for (uint32_t block = 0; block < u->block_count; block++)
			bitset_add(blocks.bits, block);
	}
	count_blocks(of, sw, &u->new, &blocks, 1);
}

/* Updating */

static void find_changes(const uint8_t *before, const uint8_t *after, uint32_t block_count,
			 struct block_set *changed)
{
	for (size_t block = 0; before != after && block < block_count; block++)
		if (memcmp(before + block * LFT_BLOCK_SIZE, after + block * LFT_BLOCK_SIZE,
			   LFT_BLOCK_SIZE) != 0)
			bitset_add(changed->bits, block);
}

static void fit_size(struct turn_counts *turn_counts, const struct plan *plan)
{
	if (turn_counts->switch_count == plan->switch_count &&
	    turn_counts->lid_count == plan->lid_count)
		return;
	forget(turn_counts);
	turn_counts->switches = xcalloc(plan->switch_count, sizeof(*turn_counts->switches));
	turn_counts->switch_count = plan->switch_count;
	turn_counts->lid_count = plan->lid_count;
	turn_counts->owned = xcalloc(plan->lid_count, 1);
}

/* Returns how many LFTs differ from those that were counted. */
static uint32_t list_rows(const struct turn_counts *turn_counts, struct update *u)
{
	const struct channels *channels = u->channels;
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < turn_counts->switch_count; sw++) {
		if (turn_counts->switches[sw].row)
			u->old.rows[sw] = turn_counts->switches[sw].row->port;
		if (fabric_switch_node(channels->fabric, sw)->present)
			u->new.rows[sw] = channels->plan->lft[sw]->port;
		count += u->old.rows[sw] != u->new.rows[sw];
	}
	return count;
}

static void take_rows(struct turn_counts *turn_counts, const struct update *u)
{
	for (uint32_t sw = 0; sw < turn_counts->switch_count; sw++) {
		struct switch_turn_counts *of = &turn_counts->switches[sw];

		if (!u->new.rows[sw]) {
			forget_switch(of);
		} else if (u->new.rows[sw] != u->old.rows[sw]) {
			lft_put(of->row);
			of->row = lft_get(u->channels->plan->lft[sw]);
		}
	}
	memcpy(turn_counts->owned, u->new.owned, turn_counts->lid_count);
}

static int by_value(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

/*
 * Orders the switches so that their neighbours' LFTs stay in the cache. Switches that send one LID
 * to the same neighbour have most neighbours in common, so they are counted one after the other.
 * The low 32 bits of each value are a switch index.
 */
static uint64_t *order_for_cache(const struct update *u, uint32_t count)
{
	const uint8_t *owned = memchr(u->new.owned, 1, (size_t)u->block_count * LFT_BLOCK_SIZE);
	uint64_t *order = xcalloc(count, sizeof(*order));

	for (uint32_t sw = 0; sw < count; sw++) {
		const uint8_t *row = u->new.rows[sw];
		uint32_t port =
			owned && row ? channels_trunk_at(u->channels, sw, row[owned - u->new.owned])
				     : NO_INDEX;

		order[sw] =
			(uint64_t)(port == NO_INDEX ? 0 : u->channels->far_switch[port]) << 32 | sw;
	}
	qsort(order, count, sizeof(*order), by_value);
	return order;
}

void turn_counts_update(struct turn_counts *turn_counts, const struct channels *channels,
			const uint8_t *owned)
{
	fit_size(turn_counts, channels->plan);

	uint32_t count = turn_counts->switch_count;
	struct update u = {
		.channels = channels,
		.old = { xcalloc(count, sizeof(uint8_t *)), turn_counts->owned },
		.new = { xcalloc(count, sizeof(uint8_t *)), owned },
		.block_count = turn_counts->lid_count / LFT_BLOCK_SIZE,
		.changed = xcalloc(count, sizeof(struct block_set)),
	};
	bool is_large =
		(uint64_t)list_rows(turn_counts, &u) * turn_counts->lid_count > THREADED_ENTRIES;
	uint64_t *order = order_for_cache(&u, count);

	find_changes(u.old.owned, owned, u.block_count, &u.changed_owners);
#pragma omp parallel if (is_large)
	{
		/*
		 * An LFT that is new or gone needs no comparison: it changes its neighbours' exits.
		 */
#pragma omp for schedule(dynamic, 16)
		for (uint32_t sw = 0; sw < count; sw++)
			if (u.old.rows[sw] && u.new.rows[sw])
				find_changes(u.old.rows[sw], u.new.rows[sw], u.block_count,
					     &u.changed[sw]);
#pragma omp for schedule(dynamic, 16)
		for (uint32_t i = 0; i < count; i++)
			if (u.new.rows[(uint32_t)order[i]])
				update_switch(&turn_counts->switches[(uint32_t)order[i]], &u,
					      order[i]);
	}
	take_rows(turn_counts, &u);
	free(order);
	free(u.changed);
	free(u.new.rows);
	free(u.old.rows);
}
