#include "routing/update/mixed_tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "routing/table_diff.h"
#include "util/alloc.h"

/*
 * A step is about one look at an entry. The budget lasts for some seconds of CPU, and for longer on
 * large tables.
 */
enum { BASE_BUDGET = 500 * 1000 * 1000, BUDGET_PER_ENTRY = 16 };

static size_t graph_words(const struct mixed_tables *m)
{
	return m->graph->count * m->graph->words;
}

/* A dependency's place in a bit set that is laid out as the graph's `next`. */
static size_t bit_of(const struct mixed_tables *m, struct dependency dependency)
{
	return dependency.from * m->graph->words * 64 + dependency.to -
	       channels_base(m->graph, dependency.from);
}

void mixed_tables_init(struct mixed_tables *m, const struct fabric *fabric, const struct plan *held,
		       const struct plan *plan, const atomic_bool *cancelled)
{
	*m = (struct mixed_tables){
		.fabric = fabric,
		.held = held,
		.plan = plan,
		.cancelled = cancelled,
		.budget = BASE_BUDGET +
			  (uint64_t)BUDGET_PER_ENTRY * plan->switch_count * plan->lid_count,
		.graph = channels_create(fabric, plan),
		.blank = { channels_create(fabric, held), channels_create(fabric, plan) },
	};
	m->refused = xcalloc(graph_words(m), sizeof(*m->refused));
	mixed_tables_restart(m);
}

void mixed_tables_release(struct mixed_tables *m)
{
	mixed_tables_release_saved(&m->now);
	channels_destroy(m->blank[HELD_LANES]);
	channels_destroy(m->blank[PLANNED_LANES]);
	channels_destroy(m->graph);
	free(m->refused);
	free(m->pending);
}

bool mixed_tables_spend(struct mixed_tables *m, uint64_t steps)
{
	m->budget -= m->cancelled && *m->cancelled ? m->budget : MIN(m->budget, steps);
	return m->budget;
}

/* Going back */

/*
 * Most counts belong to host ports and stay 0. Skipping them leaves their memory pages untouched.
 */
static struct counted_tables copy_counted(const struct mixed_tables *m,
					  const struct counted_tables *from)
{
	struct counted_tables copy = { table_diff_copy_rows(m->fabric, from->tables,
							    m->plan->lid_count),
				       .lane_source = from->lane_source };

	if (from->lane_source == NO_LANE_SOURCE)
		return copy;
	copy.used = xmemdup(from->used, graph_words(m), sizeof(*copy.used));
	copy.uses = xcalloc(graph_words(m) * 64, sizeof(*copy.uses));
	for (size_t word = 0; word < graph_words(m); word++)
		if (from->used[word])
			memcpy(copy.uses + word * 64, from->uses + word * 64,
			       64 * sizeof(*copy.uses));
	return copy;
}

struct counted_tables mixed_tables_save(const struct mixed_tables *m)
{
	return copy_counted(m, &m->now);
}

void mixed_tables_restore(struct mixed_tables *m, const struct counted_tables *saved)
{
	mixed_tables_release_saved(&m->now);
	m->now = copy_counted(m, saved);
}

void mixed_tables_release_saved(struct counted_tables *saved)
{
	plan_put(saved->tables);
	free(saved->used);
	free(saved->uses);
}

void mixed_tables_restart(struct mixed_tables *m)
{
	mixed_tables_release_saved(&m->now);
	m->now = (struct counted_tables){ table_diff_copy_rows(m->fabric, m->held,
							       m->plan->lid_count),
					  .lane_source = NO_LANE_SOURCE };
}

/* Hops. A trunk is the port by which a packet leaves for another switch. */

static uint32_t trunk_after(const struct mixed_tables *m, uint32_t trunk, uint32_t lid)
{
	return mixed_tables_trunk(m, m->now.tables, (*m->blank)->far_switch[trunk], lid);
}

uint32_t mixed_tables_feeder(const struct mixed_tables *m, uint32_t sw, unsigned number,
			     uint32_t lid)
{
	uint32_t port = (*m->blank)->first_ports[sw] + number, far = (*m->blank)->far_switch[port];

	if (far == NO_INDEX ||
	    mixed_tables_trunk(m, m->now.tables, far, lid) != m->fabric->ports[port].peer)
		return NO_INDEX;
	return m->fabric->ports[port].peer;
}

/* Lanes, as bit sets of VLs */

static uint64_t lanes_by(const struct channels *blank, uint32_t in, uint32_t out)
{
	return in == NO_INDEX ? blank->entry_lanes[out] : 1u << channels_lane(blank, in, out);
}

/* The VLs of a turn. If `in` is NO_INDEX, the VLs of packets that start at the switch. */
static uint64_t turn_lanes(const struct mixed_tables *m, uint32_t in, uint32_t out)
{
	if (m->plan->lane_count == 1)
		return 1;
	return (m->lane_source == PLANNED_LANES ? 0 : lanes_by(m->blank[HELD_LANES], in, out)) |
	       (m->lane_source == HELD_LANES ? 0 : lanes_by(m->blank[PLANNED_LANES], in, out));
}

static uint64_t trunk_lanes(const struct mixed_tables *m, uint32_t trunk, uint32_t lid)
{
	if (m->plan->lane_count == 1)
		return 1;

	uint32_t sw = fabric_switch_of(m->fabric, trunk);
	uint64_t lanes = turn_lanes(m, NO_INDEX, trunk);

	for (unsigned number = 1; number <= (*m->blank)->port_counts[sw]; number++)
		lanes |= turn_lanes(m, mixed_tables_feeder(m, sw, number, lid), trunk);
	return lanes;
}

static bool changes_lane(const struct mixed_tables *m, uint32_t in, uint32_t out)
{
	return out != NO_INDEX && lanes_by(m->blank[HELD_LANES], in, out) !=
					  lanes_by(m->blank[PLANNED_LANES], in, out);
}

bool mixed_tables_meets_lane_change(const struct mixed_tables *m, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = mixed_tables_trunk(m, m->goal, sw, lid);

	if (m->plan->lane_count == 1 || trunk == NO_INDEX)
		return false;
	for (unsigned number = 0; number <= (*m->blank)->port_counts[sw]; number++)
		if (changes_lane(m, mixed_tables_feeder(m, sw, number, lid), trunk))
			return true;
	return changes_lane(m, trunk, trunk_after(m, trunk, lid));
}

/* Dependencies */

/* Adds the dependencies of a turn that the graph lacks to `pending`, for the VLs in `arriving`. */
static void list_turn(struct mixed_tables *m, uint32_t in, uint64_t arriving, uint32_t out)
{
	uint32_t lanes = m->plan->lane_count;
	uint64_t leaving = out == NO_INDEX ? 0 : turn_lanes(m, in, out);

	BITSET_FOREACH (from, &arriving, lanes) {
		BITSET_FOREACH (to, &leaving, lanes) {
			struct dependency dependency = { in * lanes + from, out * lanes + to };

			if (channels_depend(m->graph, dependency.from, dependency.to))
				continue;
			GROW(m->pending, m->pending_capacity, m->pending_count + 1);
			m->pending[m->pending_count++] = dependency;
		}
	}
}

/* Counting */

static void count_use(struct mixed_tables *m, struct dependency dependency, int change)
{
	size_t bit = bit_of(m, dependency);

	if (!m->now.uses[bit])
		bitset_add(m->now.used, bit);
	m->now.uses[bit] += change;
	if (!m->now.uses[bit])
		bitset_remove(m->now.used, bit);
}

/* An entry causes the dependencies of the turn at the next switch. */
static void count_entry(struct mixed_tables *m, uint32_t sw, uint32_t lid, int change)
{
	uint32_t lanes = m->plan->lane_count, in = mixed_tables_trunk(m, m->now.tables, sw, lid);
	uint32_t out = in == NO_INDEX ? NO_INDEX : trunk_after(m, in, lid);

	if (out == NO_INDEX)
		return;
	if (lanes == 1) {
		count_use(m, (struct dependency){ in, out }, change);
		return;
	}

	uint64_t arriving = trunk_lanes(m, in, lid), leaving = turn_lanes(m, in, out);

	BITSET_FOREACH (from, &arriving, lanes)
		BITSET_FOREACH (to, &leaving, lanes)
			count_use(m, (struct dependency){ in * lanes + from, out * lanes + to },
				  change);
}

/* The steps that counting one entry costs. With lanes, it looks at every port of the switch. */
static uint64_t entry_steps(const struct mixed_tables *m, uint32_t sw)
{
	return m->plan->lane_count > 1 ? (*m->blank)->port_counts[sw] : 1;
}

/* Counts all dependencies afresh. It goes row by row, which suits the CPU's cache. */
static void count_all(struct mixed_tables *m)
{
	free(m->now.used);
	free(m->now.uses);
	m->now.used = xcalloc(graph_words(m), sizeof(*m->now.used));
	m->now.uses = xcalloc(graph_words(m) * 64, sizeof(*m->now.uses));
	m->now.lane_source = m->lane_source;
	for (uint32_t sw = 0; sw < m->plan->switch_count; sw++)
		if (m->plan->lft[sw] &&
		    mixed_tables_spend(m, m->plan->lid_count * entry_steps(m, sw)))
			for (uint32_t lid = 0; lid < m->plan->lid_count; lid++)
				count_entry(m, sw, lid, 1);
}

/*
 * An entry also decides the turns of the neighbours that send to it, and the VLs on which the next
 * switch sends, so those entries are recounted too.
 */
void mixed_tables_set(struct mixed_tables *m, uint32_t sw, uint32_t lid, uint8_t port)
{
	const struct channels *blank = *m->blank;
	uint32_t affected[NODE_MAX_PORTS + 3] = { sw }, count = 1;

	for (unsigned number = 1; number <= blank->port_counts[sw]; number++)
		if (mixed_tables_feeder(m, sw, number, lid) != NO_INDEX)
			affected[count++] = blank->far_switch[blank->first_ports[sw] + number];
	if (m->plan->lane_count > 1) {
		uint32_t old = mixed_tables_next(m, m->now.tables, sw, lid);
		uint32_t trunk = channels_trunk_at(blank, sw, port);

		if (old != NO_INDEX)
			affected[count++] = old;
		if (trunk != NO_INDEX && blank->far_switch[trunk] != old)
			affected[count++] = blank->far_switch[trunk];
	}
	for (uint32_t i = 0; i < count; i++)
		count_entry(m, affected[i], lid, -1);
	engine_set_port(m->now.tables, sw, lid, port);
	for (uint32_t i = 0; i < count; i++)
		count_entry(m, affected[i], lid, 1);
	mixed_tables_spend(m, blank->port_counts[sw] + 2 * count * entry_steps(m, sw));
}

/* The graph */

struct tree_walk {
	struct mixed_tables *mixed;
	uint16_t *lanes; /* By trunk: the VLs on which the tree's packets leave by it. */
};

static void note_branch_lanes(void *context, uint32_t from, uint32_t to)
{
	struct tree_walk *walk = context;
	uint32_t lanes = walk->mixed->plan->lane_count;

	walk->lanes[to / lanes] |= turn_lanes(walk->mixed, from / lanes, to / lanes);
}

static void add_branch(void *context, uint32_t from, uint32_t to)
{
	struct tree_walk *walk = context;
	struct mixed_tables *m = walk->mixed;
	uint32_t in = from / m->plan->lane_count;

	list_turn(m, in, walk->lanes[in] | turn_lanes(m, NO_INDEX, in), to / m->plan->lane_count);
	while (m->pending_count--)
		channels_add(m->graph, m->pending[m->pending_count].from,
			     m->pending[m->pending_count].to);
	m->pending_count = 0;
}

static void add_tree(struct mixed_tables *m, const uint8_t *toward_root)
{
	struct tree_walk walk = { m, xcalloc(m->fabric->port_count, sizeof(*walk.lanes)) };
	uint32_t count = m->plan->switch_count;

	channels_visit_tree(m->blank[PLANNED_LANES], toward_root, count, note_branch_lanes, &walk);
	channels_visit_tree(m->blank[PLANNED_LANES], toward_root, count, add_branch, &walk);
	free(walk.lanes);
}

/* After a wave the graph has usually only lost dependencies, and then needs no new sort. */
bool mixed_tables_rebuild_graph(struct mixed_tables *m)
{
	uint64_t *sorted = m->graph->next, unsorted = 0;
	size_t words = graph_words(m);
	const uint32_t *cycle;

	if (m->now.lane_source != m->lane_source)
		count_all(m);
	if (!mixed_tables_spend(m, words * (1 + m->multicast->tree_count)))
		return false;
	memset(m->refused, 0, words * sizeof(*m->refused));
	m->graph->next = xmemdup(m->now.used, words, sizeof(*m->now.used));
	for (uint32_t i = 0; i < m->multicast->tree_count; i++)
		add_tree(m, m->multicast->trees[i].toward_root);
	for (size_t word = 0; word < words; word++)
		unsorted |= m->graph->next[word] & ~sorted[word];
	free(sorted);
	if (!unsorted || !channels_sort(m->graph, &cycle))
		return true;
	memset(m->graph->next, 0, words * sizeof(*m->graph->next));
	return false;
}

static bool admit(struct mixed_tables *m, struct dependency dependency)
{
	return mixed_tables_spend(m, 1) &&
	       channels_admit(m->graph, dependency.from, dependency.to, &m->budget);
}

static void retract(struct mixed_tables *m, struct dependency dependency)
{
	bitset_remove(m->graph->next, bit_of(m, dependency));
}

/* Refusals are cached. Each costs a search, and thousands of entries may ask for the same turn. */
static bool admit_pending(struct mixed_tables *m)
{
	size_t count = m->pending_count, admitted = 0;

	m->pending_count = 0;
	for (size_t i = 0; i < count; i++)
		if (bitset_has(m->refused, bit_of(m, m->pending[i])))
			return false;
	while (admitted < count && admit(m, m->pending[admitted]))
		admitted++;
	if (admitted == count)
		return true;
	for (size_t i = 0; i < admitted; i++)
		retract(m, m->pending[i]);
	if (admitted && admit(m, m->pending[admitted]))
		retract(m, m->pending[admitted]);
	else
		bitset_add(m->refused, bit_of(m, m->pending[admitted]));
	return false;
}

/* An entry also decides the VL of the next hop, and so the dependency of the turn after that. */
bool mixed_tables_admit(struct mixed_tables *m, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = mixed_tables_trunk(m, m->goal, sw, lid);

	if (trunk == NO_INDEX)
		return true;
	mixed_tables_spend(m, (*m->blank)->port_counts[sw] + 3 * entry_steps(m, sw));
	for (unsigned number = 1; number <= (*m->blank)->port_counts[sw]; number++) {
		uint32_t in = mixed_tables_feeder(m, sw, number, lid);

		if (in != NO_INDEX)
			list_turn(m, in, trunk_lanes(m, in, lid), trunk);
	}

	uint32_t next = trunk_after(m, trunk, lid);

	list_turn(m, trunk, trunk_lanes(m, trunk, lid), next);
	if (next != NO_INDEX)
		list_turn(m, next, turn_lanes(m, trunk, next), trunk_after(m, next, lid));
	return admit_pending(m);
}
