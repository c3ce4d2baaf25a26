/*
 * LFTs are written in blocks of 64 LIDs, up to the highest LID. A repair changes the routes to
 * whole leaves, so it writes the fewest blocks if each leaf's hosts share one. A cold start writes
 * the fewest if there are no gaps between LIDs. Gaps save a repair only about one block a switch,
 * so they are limited to a fifth of the LIDs, and to four blocks.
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
	/*
	 * From this many LIDs on, switches get LFT blocks of their own. The gap that this leaves is
	 * then at most half of the allowed padding.
	 */
	LIDS_TO_KEEP_APART = 2 * PADDING_DIVISOR * LFT_BLOCK_SIZE,
};

struct unnumbered {
	struct claimant *claimant;
	uint32_t sw; /* The switch itself, or the host's switch; NO_INDEX if cabled back to back. */
	uint32_t switch_rank;
	uint8_t switch_port;
};

/* The LIDs for one endpoint: `size` aligned LIDs that no live endpoint holds. */
struct lid_range {
	uint64_t last_left; /* When their last absent holder left; 0 if they are free. */
	uint32_t lid;
};

/* One pass numbers either the switches or the hosts. */
struct pass {
	struct lid_space *space;
	bool switches;
	uint32_t size;
	struct unnumbered *unnumbered;
	uint32_t unnumbered_count;

	struct lid_range *ranges; /* The free ranges by LID, then the others in order of reuse. */
	uint32_t range_count, free_count;
	uint32_t cheap_count; /* How many free ranges lie within the limit on padding. */
	uint32_t next_range;
	uint32_t shortest_missing_run; /* No run this long is left, so none is searched for. */
};

static bool needs_lid(const struct claimant *claimant)
{
	return claimant->live && !claimant->lid;
}

static int compare_unnumbered(const void *left, const void *right)
{
	const struct unnumbered *a = left, *b = right;

	if (a->switch_rank != b->switch_rank)
		return a->switch_rank < b->switch_rank ? -1 : 1;
	if (a->switch_port != b->switch_port)
		return a->switch_port - b->switch_port;
	return (a->claimant->guid > b->claimant->guid) - (a->claimant->guid < b->claimant->guid);
}

static void list_unnumbered(struct pass *pass, const uint32_t *ranks)
{
	struct lid_space *space = pass->space;

	pass->unnumbered = xcalloc(space->claimant_count, sizeof(*pass->unnumbered));
	for (uint32_t i = 0; i < space->claimant_count; i++) {
		struct claimant *claimant = &space->claimants[i];

		if (!needs_lid(claimant) || claimant->is_switch != pass->switches ||
		    1U << claimant->lmc != pass->size)
			continue;

		uint32_t port = fabric_port_behind(space->fabric, claimant->endpoint);
		uint32_t at = pass->switches ? port : space->fabric->ports[port].peer;
		uint32_t sw = fabric_switch_of(space->fabric, at);

		pass->unnumbered[pass->unnumbered_count++] = (struct unnumbered){
			.claimant = claimant,
			.sw = sw,
			.switch_rank = sw == NO_INDEX ? NO_INDEX : ranks[sw],
			.switch_port = sw == NO_INDEX ? 0 : space->fabric->ports[at].number,
		};
	}
	qsort(pass->unnumbered, pass->unnumbered_count, sizeof(*pass->unnumbered),
	      compare_unnumbered);
}

/* How many unnumbered endpoints, from `first` on, are to get adjacent LIDs. */
static uint32_t group_size(const struct pass *pass, uint32_t first)
{
	uint32_t end = first + 1;

	while (end < pass->unnumbered_count &&
	       (pass->switches || pass->unnumbered[end].sw == pass->unnumbered[first].sw))
		end++;
	return end - first;
}

/* Puts as many of the group as fit into the LFT blocks that their leaf's other hosts use. */
static void join_siblings(struct pass *pass, const struct unnumbered *group, uint32_t count)
{
	struct lid_space *space = pass->space;
	const struct node *leaf = fabric_switch_node(space->fabric, group->sw);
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

static void place_beside_siblings(struct pass *pass)
{
	uint32_t kept = 0;

	for (uint32_t first = 0, count; first < pass->unnumbered_count; first += count) {
		count = group_size(pass, first);
		if (pass->unnumbered[first].sw != NO_INDEX)
			join_siblings(pass, &pass->unnumbered[first], count);
	}
	for (uint32_t i = 0; i < pass->unnumbered_count; i++)
		if (!pass->unnumbered[i].claimant->lid)
			pass->unnumbered[kept++] = pass->unnumbered[i];
	pass->unnumbered_count = kept;
}

static bool describe_range(const struct pass *pass, uint32_t lid, struct lid_range *lid_range)
{
	*lid_range = (struct lid_range){ .lid = lid };
	for (uint32_t i = lid; i < lid + pass->size; i++) {
		const struct claimant *holder = pass->space->holders[i];

		if (holder && holder->live)
			return false;
		if (holder)
			lid_range->last_left = MAX(lid_range->last_left, holder->left);
	}
	return true;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct lid_range *a = left, *b = right;

	if (a->last_left != b->last_left)
		return a->last_left < b->last_left ? -1 : 1;
	return (int)a->lid - (int)b->lid;
}

static void list_ranges(struct pass *pass, bool free_ones)
{
	for (uint32_t lid = pass->size; lid + pass->size - 1 <= pass->space->max_lid;
	     lid += pass->size) {
		struct lid_range lid_range;

		if (describe_range(pass, lid, &lid_range) && !lid_range.last_left == free_ones)
			pass->ranges[pass->range_count++] = lid_range;
	}
}

/* Keeps switches out of blocks with hosts, and hosts out of blocks with only switches. */
static void keep_apart(struct pass *pass)
{
	bool has_host[BLOCK_COUNT] = { 0 }, has_switch[BLOCK_COUNT] = { 0 };
	struct lid_range *kept = xcalloc(pass->range_count, sizeof(*kept));
	uint32_t count = 0;

	for (uint32_t lid = 1; lid <= pass->space->max_lid; lid++) {
		const struct claimant *holder = pass->space->holders[lid];

		if (holder && holder->live)
			(holder->is_switch ? has_switch : has_host)[lid / LFT_BLOCK_SIZE] = true;
	}
	for (uint32_t i = 0; i < pass->range_count; i++) {
		uint32_t block = pass->ranges[i].lid / LFT_BLOCK_SIZE;

		if (pass->switches ? !has_host[block] : has_host[block] || !has_switch[block])
			kept[count++] = pass->ranges[i];
	}
	if (count < pass->unnumbered_count) {
		free(kept);
		return;
	}
	free(pass->ranges);
	pass->ranges = kept;
	pass->range_count = count;
}

static uint32_t lids_wanted(const struct lid_space *space)
{
	uint32_t total = 0;

	for (uint32_t i = 0; i < space->claimant_count; i++)
		if (space->claimants[i].live || space->claimants[i].lid)
			total += 1U << space->claimants[i].lmc;
	return total;
}

static void find_ranges(struct pass *pass)
{
	uint32_t wanted = lids_wanted(pass->space);
	uint32_t last_cheap = wanted + MIN(wanted / PADDING_DIVISOR, MAX_PADDING);

	pass->ranges = xcalloc(pass->space->max_lid, sizeof(*pass->ranges));
	list_ranges(pass, true);
	if (pass->range_count >= pass->unnumbered_count && wanted >= LIDS_TO_KEEP_APART)
		keep_apart(pass);
	pass->free_count = pass->range_count;
	while (pass->cheap_count < pass->free_count &&
	       pass->ranges[pass->cheap_count].lid <= last_cheap)
		pass->cheap_count++;
	if (pass->free_count < pass->unnumbered_count) {
		list_ranges(pass, false);
		qsort(pass->ranges + pass->free_count, pass->range_count - pass->free_count,
		      sizeof(*pass->ranges), compare_ranges);
	}
}

static bool is_run(const struct pass *pass, uint32_t first, uint32_t count)
{
	return pass->ranges[first + count - 1].lid - pass->ranges[first].lid ==
	       (count - 1) * pass->size;
}

/*
 * Returns the start of the next block instead of `first`, if the group then spans fewer blocks and
 * the padding allows it.
 */
static uint32_t avoid_straddling(const struct pass *pass, uint32_t first, uint32_t count,
				 uint32_t waiting)
{
	uint32_t offset = pass->ranges[first].lid % LFT_BLOCK_SIZE, lids = count * pass->size;
	uint32_t padded = first + (LFT_BLOCK_SIZE - offset) / pass->size;

	if (howmany(offset + lids, LFT_BLOCK_SIZE) > howmany(lids, LFT_BLOCK_SIZE) &&
	    padded + waiting <= pass->cheap_count && is_run(pass, first, padded - first + count))
		return padded;
	return first;
}

/* Skips to `count` adjacent free ranges, unless that leaves too few for all that are `waiting`. */
static void skip_to_run(struct pass *pass, uint32_t count, uint32_t waiting)
{
	if (count >= pass->shortest_missing_run)
		return;
	for (uint32_t first = pass->next_range; first + waiting <= pass->free_count; first++) {
		if (is_run(pass, first, count)) {
			pass->next_range = avoid_straddling(pass, first, count, waiting);
			return;
		}
	}
	pass->shortest_missing_run = count;
}

static void place_groups(struct pass *pass)
{
	find_ranges(pass);
	for (uint32_t first = 0, count; first < pass->unnumbered_count; first += count) {
		count = group_size(pass, first);
		if (!pass->switches)
			skip_to_run(pass, count, pass->unnumbered_count - first);
		for (uint32_t i = 0; i < count && pass->next_range < pass->range_count; i++)
			lid_space_seize(pass->space, pass->unnumbered[first + i].claimant,
					pass->ranges[pass->next_range++].lid);
	}
	free(pass->ranges);
}

static void run_pass(struct lid_space *space, const uint32_t *ranks, bool switches, unsigned lmc)
{
	struct pass pass = {
		.space = space,
		.switches = switches,
		.size = 1U << lmc,
		.shortest_missing_run = UINT32_MAX,
	};

	list_unnumbered(&pass, ranks);
	if (!switches)
		place_beside_siblings(&pass);
	if (pass.unnumbered_count)
		place_groups(&pass);
	free(pass.unnumbered);
}

void lid_layout(struct lid_space *space, unsigned lmc)
{
	uint32_t first = 0;

	while (first < space->claimant_count && !needs_lid(&space->claimants[first]))
		first++;
	if (first == space->claimant_count)
		return;

	uint32_t *ranks = lid_order_switches(space->fabric);

	run_pass(space, ranks, true, 0);
	run_pass(space, ranks, false, lmc);
	free(ranks);
}
