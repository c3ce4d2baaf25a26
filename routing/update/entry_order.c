/*
 * A new entry is written only after the new entries further along its route, so a packet that meets
 * one new entry meets no old entry afterwards. That leaves two kinds of channel dependency that the
 * new plan's proof does not cover: those between old entries, and those from an old entry into a
 * new one.
 */
#include "routing/update/entry_order.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* Past this many steps of search, a doubtful old entry is withdrawn instead of examined. */
enum { SEARCH_BUDGET = 200 * 1000 * 1000 };

static const struct column_entry unchanged = { .after = NO_INDEX, .before = NO_INDEX };

void column_init(struct column *column, struct channels *channels, const struct row_pair *rows)
{
	uint32_t count = channels->plan->switch_count;

	*column = (struct column){
		.channels = channels,
		.rows = rows,
		.count = count,
		.entries = xcalloc(count, sizeof(*column->entries)),
		.changing = xcalloc(count, sizeof(*column->changing)),
		.involved = xcalloc(BITSET_WORDS(count), sizeof(*column->involved)),
		.exits = xcalloc(count, sizeof(*column->exits)),
		.budget = SEARCH_BUDGET,
	};
	for (uint32_t sw = 0; sw < count; sw++)
		column->entries[sw] = unchanged;
}

void column_release(struct column *column)
{
	free(column->entries);
	free(column->changing);
	free(column->involved);
	free(column->exits);
	free(column->refused);
}

void column_start(struct column *column, uint32_t lid)
{
	while (column->changing_count)
		column->entries[column->changing[--column->changing_count]] = unchanged;
	column->lid = lid;
	column->all_involved = false;
}

void column_change(struct column *column, uint32_t sw, bool withdraw)
{
	column->changing[column->changing_count++] = sw;
	column->entries[sw].changes = true;
	column->entries[sw].withdraw = withdraw;
}

static void involve_neighbours(struct column *column, uint32_t sw)
{
	const struct channels *channels = column->channels;
	const uint32_t *far = channels->far_switch + channels->first_ports[sw];

	for (unsigned number = 1; number <= channels->port_counts[sw]; number++)
		if (far[number] != NO_INDEX)
			bitset_add(column->involved, far[number]);
}

/*
 * Finds the switches whose turns must be examined. On one lane, a turn between two unchanged
 * entries belongs to the new plan, and is proven already. With more lanes, the VL on which a packet
 * arrives may have changed further back, so every switch is examined.
 */
void column_settle(struct column *column)
{
	enum { TYPICAL_NEIGHBOURS = 16 };
	bool all = column->channels->lanes > 1 ||
		   column->changing_count * TYPICAL_NEIGHBOURS > column->count;

	memset(column->involved, all ? 0xff : 0, BITSET_WORDS(column->count) * sizeof(uint64_t));
	for (uint32_t i = 0; !all && i < column->changing_count; i++) {
		bitset_add(column->involved, column->changing[i]);
		involve_neighbours(column, column->changing[i]);
	}
	for (uint32_t sw = 0; all && sw < column->count; sw++) {
		column->exits[sw][OLD] = column_exit(column, sw, OLD);
		column->exits[sw][NEW] = column->entries[sw].changes ? column_exit(column, sw, NEW)
								     : column->exits[sw][OLD];
	}
	column->all_involved = all;
}

static uint32_t next_switch(const struct column *column, uint32_t sw, enum version version)
{
	if (version == OLD && column->entries[sw].withdraw)
		return NO_INDEX;
	return column_exit(column, sw, version).far_switch;
}

/* A packet leaves `from` by one version of its entry, and the next switch by one of its own. */
struct hop {
	uint32_t from, to;
	enum version from_version, to_version;
};

typedef void hop_fn(struct column *column, const struct hop *hop, void *context);

static void visit_hop(struct column *column, struct hop hop, hop_fn *visit, void *context)
{
	if (next_switch(column, hop.to, hop.to_version) != NO_INDEX)
		visit(column, &hop, context);
}

/*
 * With `mixed`, this also visits the hops that use a new entry. An unchanged entry counts as OLD.
 */
static void visit_hops(struct column *column, bool mixed, hop_fn *visit, void *context)
{
	const struct column_entry *entries = column->entries;
	bool one_lane = column->channels->lanes == 1;

	BITSET_FOREACH (sw, column->involved, column->count) {
		uint32_t to = next_switch(column, sw, OLD);

		if (to != NO_INDEX && (!one_lane || entries[sw].changes || entries[to].changes)) {
			visit_hop(column, (struct hop){ sw, to, OLD, OLD }, visit, context);
			if (mixed && entries[to].changes && entries[sw].before != to)
				visit_hop(column, (struct hop){ sw, to, OLD, NEW }, visit, context);
		}
		to = mixed && !one_lane && entries[sw].changes ? next_switch(column, sw, NEW)
							       : NO_INDEX;
		if (to != NO_INDEX)
			visit_hop(column,
				  (struct hop){ sw, to, NEW, entries[to].changes ? NEW : OLD },
				  visit, context);
	}
}

static uint32_t trunk_from(const struct column *column, const struct hop *hop)
{
	return column_trunk(column, hop->from, hop->from_version);
}

static uint32_t trunk_to(const struct column *column, const struct hop *hop)
{
	return column_trunk(column, hop->to, hop->to_version);
}

static void add_lane(struct column *column, const struct hop *hop, void *context)
{
	column->entries[hop->to].lanes[hop->to_version] |=
		1u << channels_lane(column->channels, trunk_from(column, hop),
				    trunk_to(column, hop));
}

static void find_lanes(struct column *column, bool mixed)
{
	if (column->channels->lanes == 1)
		return;
	for (uint32_t sw = 0; sw < column->count; sw++) {
		for (enum version version = OLD; version <= NEW; version++) {
			uint32_t trunk = column_trunk(column, sw, version);

			column->entries[sw].lanes[version] =
				trunk == NO_INDEX ? 0 : column->channels->entry_lanes[trunk];
		}
	}
	visit_hops(column, mixed, add_lane, NULL);
}

/* Lists the dependencies of a hop that the graph lacks, as their channels. Returns how many. */
static unsigned list_missing(const struct column *column, const struct hop *hop, uint32_t *from,
			     uint32_t *to)
{
	const struct channels *channels = column->channels;
	uint32_t in = trunk_from(column, hop), out = trunk_to(column, hop);
	uint64_t lanes =
		channels->lanes == 1 ? 1 : column->entries[hop->from].lanes[hop->from_version];
	unsigned count = 0;

	*to = out * channels->lanes + channels_lane(channels, in, out);
	BITSET_FOREACH (vl, &lanes, channels->lanes)
		if (!channels_depend(channels, in * channels->lanes + vl, *to))
			from[count++] = in * channels->lanes + vl;
	return count;
}

enum { MAX_LANES = 16 };

static void add_hop(struct column *column, const struct hop *hop, void *any_new)
{
	uint32_t from[MAX_LANES], to;

	for (unsigned i = list_missing(column, hop, from, &to); i--;) {
		channels_add(column->channels, from[i], to);
		*(bool *)any_new = true;
	}
}

bool column_add_old(struct column *column)
{
	bool any_new = false;

	find_lanes(column, false);
	visit_hops(column, false, add_hop, &any_new);
	return any_new;
}

/*
 * Refusals are cached. Each costs a search of the graph, and stays true since the graph only grows.
 */
static bool admit(struct column *column, uint32_t from, uint32_t to, uint64_t *budget)
{
	struct channels *channels = column->channels;
	size_t bit = from * channels->words * 64 + to - channels_base(channels, from);
	bool may_search = *budget;

	if (column->refused && bitset_has(column->refused, bit))
		return false;
	if (channels_admit(channels, from, to, budget))
		return true;
	if (may_search) {
		column->refused = column->refused
					  ?: xcalloc(channels->count * channels->words,
						     sizeof(*column->refused));
		bitset_add(column->refused, bit);
	}
	return false;
}

static bool admit_hop(struct column *column, const struct hop *hop, uint64_t *budget)
{
	uint32_t from[MAX_LANES], to;

	for (unsigned i = list_missing(column, hop, from, &to); i--;)
		if (!admit(column, from[i], to, budget))
			return false;
	return true;
}

static void admit_or_withdraw(struct column *column, const struct hop *hop, void *context)
{
	struct column_entry *from = &column->entries[hop->from], *to = &column->entries[hop->to];

	if (admit_hop(column, hop, &column->budget))
		return;
	if (from->changes && hop->from_version == OLD) {
		from->withdraw = true;
	} else if (to->changes && hop->to_version == OLD) {
		to->withdraw = true;
	} else {
		/*
		 * An old entry further back sends packets here on a VL that the new plan does not
		 * use for them.
		 */
		for (uint32_t i = 0; i < column->changing_count; i++)
			column->entries[column->changing[i]].withdraw = true;
	}
}

void column_admit_old(struct column *column)
{
	find_lanes(column, false);
	visit_hops(column, false, admit_or_withdraw, NULL);
}

/* The first switch beyond `sw`, on the new route, whose entry changes. */
static uint32_t next_change(const struct column *column, uint32_t sw)
{
	do
		sw = next_switch(column, sw, NEW);
	while (sw != NO_INDEX && !column->entries[sw].changes);
	return sw;
}

static bool waits_for(const struct column *column, uint32_t sw, uint32_t other)
{
	while (sw != NO_INDEX && sw != other)
		sw = column->entries[sw].after;
	return sw == other;
}

/*
 * If it may be unsafe for a packet to go from an old entry into the next switch's new entry, this
 * makes that new entry wait until the old one is gone.
 */
static void keep_apart(struct column *column, const struct hop *hop, void *context)
{
	uint64_t no_search = 0;

	if (hop->from_version == OLD && hop->to_version == NEW &&
	    column->entries[hop->from].changes && !waits_for(column, hop->from, hop->to) &&
	    (column->channels->lanes > 1 || !admit_hop(column, hop, &no_search)))
		column->entries[hop->from].before = hop->to;
}

void column_order(struct column *column)
{
	for (uint32_t i = 0; i < column->changing_count; i++)
		column->entries[column->changing[i]].after =
			next_change(column, column->changing[i]);
	visit_hops(column, true, keep_apart, NULL);
	find_lanes(column, true);
	visit_hops(column, true, admit_or_withdraw, NULL);
}
