#include "routing/mixture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* Table entries looked at, which takes some seconds. */
enum { WORK_BUDGET = 400 * 1000 * 1000 };

static void list_differing_lids(struct mixture *m)
{
	bool *differs = xcalloc(m->plan->lid_count, sizeof(*differs));

	for (uint32_t sw = 0; sw < m->plan->switch_count; sw++) {
		const struct lft *old = m->held->lft[sw], *new = m->plan->lft[sw];

		for (uint32_t lid = 0; new &&new != old &&lid < new->lid_count; lid++)
			differs[lid] |= new->port[lid] != old->port[lid];
	}
	for (uint32_t lid = 0; lid < m->plan->lid_count; lid++)
		if (differs[lid])
			m->lids[m->lid_count++] = lid;
	free(differs);
}

void mixture_init(struct mixture *m, const struct fabric *fabric, const struct plan *held,
		  const struct plan *plan)
{
	*m = (struct mixture){
		.fabric = fabric,
		.held = held,
		.plan = plan,
		.lids = xcalloc(plan->lid_count, sizeof(*m->lids)),
		.budget = WORK_BUDGET,
		.blank = { channels_create(fabric, held), channels_create(fabric, plan) },
	};
	list_differing_lids(m);
}

static void forget_steady(struct mixture *m)
{
	for (enum laning laning = 0; laning < LANING_COUNT; laning++) {
		channels_destroy(m->steady[laning]);
		m->steady[laning] = NULL;
	}
}

void mixture_loosen(struct mixture *m)
{
	forget_steady(m);
	for (m->lid_count = 0; m->lid_count < m->plan->lid_count; m->lid_count++)
		m->lids[m->lid_count] = m->lid_count;
}

void mixture_release(struct mixture *m)
{
	forget_steady(m);
	channels_destroy(m->blank[HELD_LANES]);
	channels_destroy(m->blank[PLANNED_LANES]);
	channels_destroy(m->graph);
	free(m->news);
	free(m->lids);
}

/* Hops. A trunk is the port by which a packet leaves for another switch. */

static uint32_t trunk_at(const struct mixture *m, const struct plan *tables, uint32_t sw,
			 uint32_t lid)
{
	return channels_trunk_at(*m->blank, sw, tables->lft[sw]->port[lid]);
}

static uint32_t trunk_after(const struct mixture *m, uint32_t trunk, uint32_t lid)
{
	return trunk_at(m, m->tables, (*m->blank)->far_switch[trunk], lid);
}

uint32_t mixture_next(const struct mixture *m, const struct plan *tables, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = trunk_at(m, tables, sw, lid);

	return trunk == NO_INDEX ? NO_INDEX : (*m->blank)->far_switch[trunk];
}

/* The neighbour's trunk that brings the LID in at that port of `sw`, or NO_INDEX. */
static uint32_t feeder_at(const struct mixture *m, uint32_t sw, unsigned number, uint32_t lid)
{
	uint32_t port = (*m->blank)->first_ports[sw] + number, far = (*m->blank)->far_switch[port];

	if (far == NO_INDEX || trunk_at(m, m->tables, far, lid) != m->fabric->ports[port].peer)
		return NO_INDEX;
	return m->fabric->ports[port].peer;
}

/* Lanes, as bit sets of VLs */

static uint64_t lanes_by(const struct channels *blank, uint32_t in, uint32_t out)
{
	return in == NO_INDEX ? blank->entry_lanes[out] : 1u << channels_lane(blank, in, out);
}

/* With NO_INDEX for `in`, those of packets that start at the switch. */
static uint64_t turn_lanes(const struct mixture *m, uint32_t in, uint32_t out)
{
	if (m->plan->lane_count == 1)
		return 1;
	return (m->laning == PLANNED_LANES ? 0 : lanes_by(m->blank[HELD_LANES], in, out)) |
	       (m->laning == HELD_LANES ? 0 : lanes_by(m->blank[PLANNED_LANES], in, out));
}

static uint64_t trunk_lanes(const struct mixture *m, uint32_t trunk, uint32_t lid)
{
	if (m->plan->lane_count == 1)
		return 1;

	uint32_t sw = fabric_switch_of(m->fabric, trunk);
	uint64_t lanes = turn_lanes(m, NO_INDEX, trunk);

	for (unsigned number = 1; number <= (*m->blank)->port_counts[sw]; number++)
		lanes |= turn_lanes(m, feeder_at(m, sw, number, lid), trunk);
	return lanes;
}

static bool is_relaned(const struct mixture *m, uint32_t in, uint32_t out)
{
	return out != NO_INDEX && lanes_by(m->blank[HELD_LANES], in, out) !=
					  lanes_by(m->blank[PLANNED_LANES], in, out);
}

bool mixture_meets_relaning(const struct mixture *m, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = trunk_at(m, m->goal, sw, lid);

	if (m->plan->lane_count == 1 || trunk == NO_INDEX)
		return false;
	for (unsigned number = 0; number <= (*m->blank)->port_counts[sw]; number++)
		if (is_relaned(m, feeder_at(m, sw, number, lid), trunk))
			return true;
	return is_relaned(m, trunk, trunk_after(m, trunk, lid));
}

/* Dependencies */

/* Lists those of a turn that the graph lacks, for packets that come on the lanes `arriving`. */
static void list_turn(struct mixture *m, uint32_t in, uint64_t arriving, uint32_t out)
{
	uint32_t lanes = m->plan->lane_count;
	uint64_t leaving = out == NO_INDEX ? 0 : turn_lanes(m, in, out);

	BITSET_FOREACH (from, &arriving, lanes) {
		BITSET_FOREACH (to, &leaving, lanes) {
			struct dependency dependency = { in * lanes + from, out * lanes + to };

			if (channels_depend(m->graph, dependency.from, dependency.to))
				continue;
			GROW(m->news, m->news_capacity, m->news_count + 1);
			m->news[m->news_count++] = dependency;
		}
	}
}

static void add_news(struct mixture *m)
{
	for (size_t i = 0; i < m->news_count; i++)
		channels_add(m->graph, m->news[i].from, m->news[i].to);
	m->news_count = 0;
}

static void add_entry(struct mixture *m, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = trunk_at(m, m->tables, sw, lid);
	uint32_t next = trunk == NO_INDEX ? NO_INDEX : trunk_after(m, trunk, lid);

	if (next == NO_INDEX)
		return;
	if (m->plan->lane_count == 1) {
		channels_add(m->graph, trunk, next);
		return;
	}
	list_turn(m, trunk, trunk_lanes(m, trunk, lid), next);
	add_news(m);
}

/* Row by row, which suits the cache. */
static void add_columns(struct mixture *m, const uint32_t *lids, uint32_t count)
{
	for (uint32_t sw = 0; sw < m->plan->switch_count; sw++)
		for (uint32_t i = 0; m->plan->lft[sw] && i < count; i++)
			add_entry(m, sw, lids[i]);
}

struct tree_walk {
	struct mixture *mixture;
	uint16_t *lanes; /* By trunk: those that turns of the tree lead to. */
};

static void note_branch_lanes(void *context, uint32_t from, uint32_t to)
{
	struct tree_walk *walk = context;
	uint32_t lanes = walk->mixture->plan->lane_count;

	walk->lanes[to / lanes] |= turn_lanes(walk->mixture, from / lanes, to / lanes);
}

static void add_branch(void *context, uint32_t from, uint32_t to)
{
	struct tree_walk *walk = context;
	struct mixture *m = walk->mixture;
	uint32_t in = from / m->plan->lane_count;

	list_turn(m, in, walk->lanes[in] | turn_lanes(m, NO_INDEX, in), to / m->plan->lane_count);
	add_news(m);
}

static void add_tree(struct mixture *m, const uint8_t *toward_root)
{
	struct tree_walk walk = { m, xcalloc(m->fabric->port_count, sizeof(*walk.lanes)) };
	uint32_t count = m->plan->switch_count;

	channels_visit_tree(m->blank[PLANNED_LANES], toward_root, count, note_branch_lanes, &walk);
	channels_visit_tree(m->blank[PLANNED_LANES], toward_root, count, add_branch, &walk);
	free(walk.lanes);
}

/* Returns whether the budget covers so many columns. */
static bool spend(struct mixture *m, uint32_t columns)
{
	uint64_t steps = (uint64_t)columns *
			 (m->plan->lane_count > 1 ? m->fabric->port_count : m->plan->switch_count);

	m->budget -= MIN(m->budget, steps + m->fabric->port_count);
	return m->budget && !(m->cancelled && *m->cancelled);
}

static void find_steady(struct mixture *m)
{
	uint32_t *lids = xcalloc(m->plan->lid_count, sizeof(*lids)), count = 0;

	for (uint32_t lid = 0; lid < m->plan->lid_count; lid++)
		if (lid - count == m->lid_count || m->lids[lid - count] != lid)
			lids[count++] = lid;
	m->graph = m->steady[m->laning] = channels_copy(m->blank[PLANNED_LANES]);
	add_columns(m, lids, count);
	free(lids);
}

bool mixture_survey(struct mixture *m)
{
	const uint32_t *cycle;

	if (!spend(m, m->steady[m->laning] ? m->lid_count : m->plan->lid_count))
		return false;
	channels_destroy(m->graph);
	if (!m->steady[m->laning])
		find_steady(m);
	m->graph = channels_copy(m->steady[m->laning]);
	add_columns(m, m->lids, m->lid_count);
	for (uint32_t i = 0; i < m->multicast->tree_count; i++)
		add_tree(m, m->multicast->trees[i].toward_root);
	return !channels_sort(m->graph, &cycle);
}

static bool admit_news(struct mixture *m)
{
	size_t admitted = 0;

	while (admitted < m->news_count &&
	       channels_admit(m->graph, m->news[admitted].from, m->news[admitted].to, &m->budget))
		admitted++;

	bool all = admitted == m->news_count;

	for (const struct dependency *d = m->news; !all && admitted--; d++)
		bitset_remove(channels_after(m->graph, d->from),
			      d->to - channels_base(m->graph, d->from));
	m->news_count = 0;
	return all;
}

/* The entry decides the lane of the next hop too, and so the turn after that. */
bool mixture_admit(struct mixture *m, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = trunk_at(m, m->goal, sw, lid);

	if (trunk == NO_INDEX)
		return true;
	for (unsigned number = 1; number <= (*m->blank)->port_counts[sw]; number++) {
		uint32_t in = feeder_at(m, sw, number, lid);

		if (in != NO_INDEX)
			list_turn(m, in, trunk_lanes(m, in, lid), trunk);
	}

	uint32_t next = trunk_after(m, trunk, lid);

	list_turn(m, trunk, trunk_lanes(m, trunk, lid), next);
	if (next != NO_INDEX)
		list_turn(m, next, turn_lanes(m, trunk, next), trunk_after(m, next, lid));
	return admit_news(m);
}
