/*
 * Every channel dependency that can exist at any moment after wave 0 is admitted to the new plan's
 * graph, which stays free of cycles. Old entries whose dependencies do not fit are withdrawn in
 * wave 0, which only removes dependencies. No rule links two LIDs, so each block number is ordered
 * separately.
 */
#include "routing/update/transition.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "routing/engine.h"
#include "routing/update/entry_order.h"
#include "routing/update/waves.h"
#include "util/alloc.h"
#include "util/simd.h"

struct mover {
	const struct fabric *fabric;
	const struct plan *plan, *held;
	struct column column;
	uint32_t block_count;
	uint64_t *differs; /* By block number: a bit set of the switches whose block may change. */
	size_t words;
	bool *changes_lanes; /* By switch: a turn changes its VL. */
	uint32_t *hosts; /* By LID: the port of the cabled host that has it, or NO_INDEX. */
	bool repairs;

	/* For the current block number. */
	uint32_t block;
	struct row_pair *rows; /* By switch. The old row is the new one where they agree. */
	struct changed_block *blocks;
	size_t changed_count, block_capacity;
	uint32_t *block_of; /* By switch: its place in `blocks`. */
};

static uint64_t *differs(const struct mover *mover, uint32_t block)
{
	return mover->differs + block * mover->words;
}

bool transition_changes_lanes(const struct fabric *fabric, const struct plan *held,
			      const struct plan *plan, uint32_t sw)
{
	size_t side = fabric_switch_node(fabric, sw)->port_count + 1;

	return plan->turn_vl && (!held->turn_vl || !held->turn_vl[sw] ||
				 memcmp(held->turn_vl[sw], plan->turn_vl[sw], side * side) != 0);
}

static void find_differences(struct mover *mover, uint32_t sw)
{
	const struct lft *old = engine_row_of(mover->held, sw), *new = mover->plan->lft[sw];

	if (!old || !new)
		return;
	mover->changes_lanes[sw] =
		transition_changes_lanes(mover->fabric, mover->held, mover->plan, sw);
	if (old == new && !mover->changes_lanes[sw])
		return;
	for (uint32_t lid = 0; lid < MIN(old->lid_count, new->lid_count); lid += LFT_BLOCK_SIZE)
		if (mover->changes_lanes[sw] ||
		    memcmp(old->port + lid, new->port + lid, LFT_BLOCK_SIZE) != 0)
			bitset_add(differs(mover, lid / LFT_BLOCK_SIZE), sw);
}

/* Blocks */

static const uint8_t *block_in(const struct mover *mover, uint32_t sw, enum version version)
{
	return mover->rows[sw].ports[version] + (size_t)mover->block * LFT_BLOCK_SIZE;
}

static bool changes_lane(const struct mover *mover, uint32_t sw, unsigned in, unsigned out)
{
	unsigned port_count = fabric_switch_node(mover->fabric, sw)->port_count;

	return !mover->held->turn_vl || !mover->held->turn_vl[sw] ||
	       plan_lane(mover->held, sw, port_count, in, out) !=
		       plan_lane(mover->plan, sw, port_count, in, out);
}

/*
 * Returns the old entries that take a turn whose VL changes. No packet may take such a turn while
 * its SL2VL table is rewritten.
 */
static uint64_t find_lane_changes(const struct mover *mover, uint32_t sw)
{
	const struct fabric *fabric = mover->fabric;
	const struct node *node = fabric_switch_node(fabric, sw);
	uint64_t lane_changes = 0;

	for (unsigned in = 0; in <= node->port_count; in++) {
		uint32_t peer = fabric->ports[node->first_port + in].peer;
		uint32_t from = fabric_switch_of(fabric, peer);

		for (unsigned i = 0; (!in || peer != NO_INDEX) && i < LFT_BLOCK_SIZE; i++) {
			unsigned out = block_in(mover, sw, OLD)[i];
			bool arrives = from == NO_INDEX || (mover->plan->lft[from] &&
							    block_in(mover, from, OLD)[i] ==
								    fabric->ports[peer].number);

			if (arrives && out <= node->port_count &&
			    channels_is_trunk(mover->column.channels, node->first_port + out) &&
			    changes_lane(mover, sw, in, out))
				bitset_add(&lane_changes, i);
		}
	}
	return lane_changes;
}

static void add_changed_block(struct mover *mover, uint32_t sw)
{
	uint64_t lane_changes = mover->changes_lanes[sw] ? find_lane_changes(mover, sw) : 0;
	uint64_t changes =
		lane_changes | simd_differences(block_in(mover, sw, OLD), block_in(mover, sw, NEW));

	if (!changes)
		return;
	GROW(mover->blocks, mover->block_capacity, mover->changed_count + 1);
	mover->block_of[sw] = mover->changed_count;
	mover->blocks[mover->changed_count++] =
		(struct changed_block){ .sw = sw, .changes = changes, .withdrawn = lane_changes };
}

/* Returns the entries that change in some switch. */
static uint64_t load_block(struct mover *mover, uint32_t block)
{
	uint32_t count = mover->plan->switch_count;
	uint64_t changes = 0;

	BITSET_FOREACH (sw, differs(mover, mover->block), count)
		mover->rows[sw].ports[OLD] = mover->rows[sw].ports[NEW];
	BITSET_FOREACH (sw, differs(mover, block), count)
		mover->rows[sw].ports[OLD] = mover->held->lft[sw]->port;
	mover->block = block;
	mover->changed_count = 0;
	BITSET_FOREACH (sw, differs(mover, block), count)
		add_changed_block(mover, sw);
	for (size_t b = 0; b < mover->changed_count; b++)
		changes |= mover->blocks[b].changes;
	return changes;
}

/* Columns */

static void load_column(struct mover *mover, unsigned i)
{
	column_start(&mover->column, mover->block * LFT_BLOCK_SIZE + i);
	for (size_t b = 0; b < mover->changed_count; b++) {
		const struct changed_block *block = &mover->blocks[b];

		if (bitset_has(&block->changes, i))
			column_change(&mover->column, block->sw, bitset_has(&block->withdrawn, i));
	}
	column_settle(&mover->column);
}

static uint32_t block_at(const struct mover *mover, uint32_t sw)
{
	return sw == NO_INDEX ? NO_INDEX : mover->block_of[sw];
}

static void take_rules(struct mover *mover, unsigned i)
{
	for (uint32_t k = 0; k < mover->column.changing_count; k++) {
		uint32_t sw = mover->column.changing[k];
		struct changed_block *block = &mover->blocks[mover->block_of[sw]];
		const struct column_entry *entry = &mover->column.entries[sw];

		block->after[i] = block_at(mover, entry->after);
		block->before[i] = block_at(mover, entry->before);
		block->withdrawn |= (uint64_t)entry->withdraw << i;
	}
}

/*
 * Whether the LID's host has been reachable. A host's port turns Active only once it has routes, so
 * a missing entry for such a host is a broken route, and not one that is yet to be written.
 */
static bool has_had_routes(const struct mover *mover, uint32_t lid)
{
	const struct port *host = &mover->fabric->ports[mover->hosts[lid]];
	uint32_t sw = fabric_switch_of(mover->fabric, host->peer);

	return host->state == PORT_ACTIVE && sw != NO_INDEX && mover->rows[sw].ports[OLD] &&
	       mover->rows[sw].ports[OLD][lid] != NO_ROUTE;
}

/* Whether an entry that changes drops the packets for a host that has had routes. */
static bool is_dead_end(const struct mover *mover, uint32_t sw)
{
	uint32_t lid = mover->column.lid, trunk = column_trunk(&mover->column, sw, OLD);

	if (trunk != NO_INDEX)
		return transition_is_held_down(mover->fabric, trunk);
	return mover->rows[sw].ports[OLD][lid] != NO_ROUTE || has_had_routes(mover, lid);
}

/*
 * Whether the old route from `sw` is broken after wave 0. The walk ends, because the old entries
 * that are not withdrawn make no forwarding loop.
 */
static bool is_broken_from(const struct mover *mover, uint32_t sw)
{
	const struct column *column = &mover->column;

	for (;;) {
		const struct column_entry *entry = &column->entries[sw];
		uint32_t trunk = column_trunk(column, sw, OLD);

		if (entry->changes && (entry->withdraw || is_dead_end(mover, sw)))
			return true;
		if (trunk == NO_INDEX)
			return false;
		sw = column->channels->far_switch[trunk];
	}
}

static void find_broken(struct mover *mover, unsigned i)
{
	const struct column *column = &mover->column;
	bool dead = false, withdrawn = false;

	for (uint32_t k = 0; !dead && k < column->changing_count; k++) {
		dead = is_dead_end(mover, column->changing[k]);
		withdrawn |= column->entries[column->changing[k]].withdraw;
	}
	mover->repairs |= dead;
	for (uint32_t k = 0; (dead || withdrawn) && k < column->changing_count; k++)
		if (is_broken_from(mover, column->changing[k]))
			bitset_add(&mover->blocks[mover->block_of[column->changing[k]]].broken, i);
}

/*
 * Puts the old routes' dependencies into the graph. Unless `checked`, returns whether any was new.
 */
static bool take_old_routes(struct mover *mover, bool checked)
{
	bool any_new = false;

	for (uint32_t block = 0; block < mover->block_count; block++) {
		uint64_t changes = load_block(mover, block);

		BITSET_FOREACH (i, &changes, LFT_BLOCK_SIZE) {
			load_column(mover, i);
			if (checked)
				column_admit_old(&mover->column);
			else
				any_new |= column_add_old(&mover->column);
		}
	}
	return any_new;
}

/*
 * The old routes are admitted before anything else. Usually they all fit, which one sort of a copy
 * of the graph shows. Only if they do not is each examined.
 */
static void admit_old_routes(struct mover *mover)
{
	struct channels *proof = mover->column.channels, *trial = channels_copy(proof);
	const uint32_t *cycle;

	mover->column.channels = trial;

	bool fit = !take_old_routes(mover, false) || !channels_sort(trial, &cycle);

	if (fit) {
		struct channels swap = *proof;

		*proof = *trial;
		*trial = swap;
	}
	channels_destroy(trial);
	mover->column.channels = proof;
	if (!fit)
		take_old_routes(mover, true);
}

static void order_block(struct mover *mover, uint32_t block, struct write_list *list)
{
	uint64_t changes = load_block(mover, block);

	BITSET_FOREACH (i, &changes, LFT_BLOCK_SIZE) {
		load_column(mover, i);
		column_order(&mover->column);
		take_rules(mover, i);
		if (mover->hosts[mover->column.lid] != NO_INDEX)
			find_broken(mover, i);
	}
	waves_schedule(mover->blocks, mover->changed_count, block, list);
}

/* All blocks */

static struct transition order_blocks(struct mover *mover)
{
	struct write_list list = { 0 };

	for (uint32_t block = 0; block < mover->block_count; block++)
		order_block(mover, block, &list);

	struct transition transition = { .repair_count = waves_finish(&list) };

	transition.writes = list.writes;
	transition.count = list.count;
	transition.followers = list.followers;
	transition.repairs = mover->repairs;
	while (transition.withdrawal_count < list.count &&
	       !list.writes[transition.withdrawal_count].wave)
		transition.withdrawal_count++;
	return transition;
}

static bool keeps_tree(const struct mover *mover, uint32_t i)
{
	return i < mover->plan->tree_count &&
	       mover->held->switch_count == mover->plan->switch_count &&
	       !memcmp(mover->held->trees[i].toward_root, mover->plan->trees[i].toward_root,
		       mover->plan->switch_count);
}

static bool old_trees_fit(struct mover *mover)
{
	const struct plan *held = mover->held;

	for (uint32_t i = 0; i < held->tree_count; i++)
		if (!keeps_tree(mover, i) &&
		    !channels_admit_tree(mover->column.channels, held->trees[i].toward_root,
					 held->switch_count, &mover->column.budget))
			return false;
	return held->tree_count > 0;
}

static uint32_t *find_hosts(const struct fabric *fabric, uint32_t lid_count)
{
	uint32_t *hosts = xcalloc(lid_count, sizeof(*hosts));

	memset(hosts, 0xff, lid_count * sizeof(*hosts));
	for (uint32_t index = 0; index < fabric->endpoint_count; index++) {
		const struct endpoint *endpoint = &fabric->endpoints[index];

		if (!endpoint->lid)
			continue;

		const struct port *port = &fabric->ports[endpoint->port];
		uint32_t end = MIN(endpoint->lid + (1u << endpoint->lmc), lid_count);

		if (port->number && port->peer != NO_INDEX)
			for (uint32_t lid = endpoint->lid; lid < end; lid++)
				hosts[lid] = endpoint->port;
	}
	return hosts;
}

/* The caller then names the switches to look at, with find_differences(). */
static void mover_init(struct mover *mover, struct channels *proof, const struct plan *plan,
		       const struct plan *held)
{
	uint32_t count = plan->switch_count;

	*mover = (struct mover){
		.fabric = proof->fabric,
		.plan = plan,
		.held = held,
		.block_count = plan->lid_count / LFT_BLOCK_SIZE,
		.words = BITSET_WORDS(count),
		.changes_lanes = xcalloc(count, sizeof(bool)),
		.hosts = find_hosts(proof->fabric, plan->lid_count),
		.rows = xcalloc(count, sizeof(*mover->rows)),
		.block_of = xcalloc(count, sizeof(*mover->block_of)),
	};
	mover->differs = xcalloc(mover->block_count * mover->words, sizeof(*mover->differs));
	column_init(&mover->column, proof, mover->rows);
	for (uint32_t sw = 0; sw < count; sw++)
		if (plan->lft[sw])
			mover->rows[sw] =
				(struct row_pair){ { plan->lft[sw]->port, plan->lft[sw]->port } };
}

static void mover_release(struct mover *mover)
{
	column_release(&mover->column);
	free(mover->differs);
	free(mover->changes_lanes);
	free(mover->hosts);
	free(mover->rows);
	free(mover->blocks);
	free(mover->block_of);
}

static struct transition order_writes(struct channels *proof, const struct plan *held,
				      bool writes_frozen)
{
	struct mover mover;

	mover_init(&mover, proof, proof->plan, held);
	for (uint32_t sw = 0; sw < proof->plan->switch_count; sw++)
		if (writes_frozen || !proof->fabric->switches[sw].frozen)
			find_differences(&mover, sw);
	admit_old_routes(&mover);

	struct transition transition = order_blocks(&mover);

	transition.trees_coexist = old_trees_fit(&mover);
	transition.multicast_first = !transition.trees_coexist;
	mover_release(&mover);
	return transition;
}

/* Frozen switches */

void transition_take_held(struct plan *tables, const struct fabric *fabric, const struct plan *held,
			  uint32_t sw)
{
	struct lft *row = engine_row_of(held, sw);
	size_t side = fabric_switch_node(fabric, sw)->port_count + 1;

	if (!row)
		return;
	if (row->lid_count == tables->lid_count) {
		lft_put(tables->lft[sw]);
		tables->lft[sw] = lft_get(row);
	} else {
		engine_own_row(tables, sw);
		memcpy(tables->lft[sw]->port, row->port, MIN(row->lid_count, tables->lid_count));
	}
	if (!tables->turn_vl || !held->turn_vl || !held->turn_vl[sw])
		return;
	for (size_t turn = 0; turn < side * side; turn++)
		if (held->turn_vl[sw][turn] < tables->lane_count)
			tables->turn_vl[sw][turn] = held->turn_vl[sw][turn];
}

static bool is_frozen_off_plan(const struct fabric *fabric, const struct plan *held,
			       const struct plan *plan, uint32_t sw)
{
	const struct lft *old = engine_row_of(held, sw), *new = plan->lft[sw];

	return fabric->switches[sw].frozen && old && new &&
	       (memcmp(old->port, new->port, MIN(old->lid_count, new->lid_count)) != 0 ||
		transition_changes_lanes(fabric, held, plan, sw));
}

struct plan *transition_reachable(const struct fabric *fabric, const struct plan *held,
				  const struct plan *plan)
{
	struct plan *reachable = NULL;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		if (!is_frozen_off_plan(fabric, held, plan, sw))
			continue;
		reachable = reachable ?: plan_copy(plan, fabric);
		transition_take_held(reachable, fabric, held, sw);
	}
	return reachable;
}

/* Returns a frozen switch beside whose entry the LID's planned routes are not safe, or NO_INDEX. */
static uint32_t admit_frozen_column(struct mover *mover, unsigned i)
{
	struct column *column = &mover->column;

	load_column(mover, i);
	column_admit_old(column);
	for (uint32_t k = 0; k < column->changing_count; k++)
		if (column->entries[column->changing[k]].withdraw)
			return column->changing[k];
	return NO_INDEX;
}

/*
 * A frozen switch's entry is admitted as an old entry would be, with the plan's entries in all
 * other switches. An entry that closes a cycle is left out of the proof: `reachable` gets the
 * plan's entry back. Returns a switch that has such an entry, or NO_INDEX.
 */
static uint32_t admit_frozen(struct channels *graph, const struct plan *plan,
			     const struct plan *held, struct plan *reachable)
{
	struct mover mover;
	uint32_t looping = NO_INDEX;

	mover_init(&mover, graph, plan, held);
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (graph->fabric->switches[sw].frozen)
			find_differences(&mover, sw);
	for (uint32_t block = 0; block < mover.block_count; block++) {
		uint64_t changes = load_block(&mover, block);

		/*
		 * These switches keep their VLs, and the graph has those, so nothing is withdrawn.
		 */
		for (size_t b = 0; b < mover.changed_count; b++)
			mover.blocks[b].withdrawn = 0;
		BITSET_FOREACH (i, &changes, LFT_BLOCK_SIZE) {
			uint32_t lid = block * LFT_BLOCK_SIZE + i;
			uint32_t sw = admit_frozen_column(&mover, i);

			if (sw == NO_INDEX)
				continue;
			looping = sw;
			for (size_t b = 0; b < mover.changed_count; b++)
				engine_set_port(reachable, mover.blocks[b].sw, lid,
						plan_port(plan, mover.blocks[b].sw, lid));
		}
	}
	mover_release(&mover);
	return looping;
}

static bool all_frozen_are_lossy(const struct fabric *fabric)
{
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric->switches[sw].frozen && !fabric->switches[sw].lossy)
			return false;
	return true;
}

struct transition transition_plan(struct channels *proof, const struct plan *held)
{
	assert(held->switch_count <= proof->fabric->switch_count);

	struct plan *reachable = transition_reachable(proof->fabric, held, proof->plan);

	if (!reachable)
		return order_writes(proof, held, false);

	struct channels *graph = channels_create(proof->fabric, reachable);
	const uint32_t *cycle;

	memcpy(graph->next, proof->next, graph->count * graph->words * sizeof(*graph->next));
	channels_sort(graph, &cycle);

	uint32_t looping = admit_frozen(graph, proof->plan, held, reachable);
	/* Waiting for a lossy switch delays some routes, but a credit loop can stop them all. */
	bool writes_frozen = looping != NO_INDEX && all_frozen_are_lossy(proof->fabric);
	struct transition transition =
		order_writes(writes_frozen ? proof : graph, held, writes_frozen);

	transition.leaves_loop = looping != NO_INDEX && !writes_frozen;
	transition.looping_switch = looping;
	channels_destroy(graph);
	plan_put(reachable);
	return transition;
}

void transition_release(struct transition *transition)
{
	free(transition->writes);
	free(transition->followers);
	free(transition->contents);
	*transition = (struct transition){ 0 };
}
