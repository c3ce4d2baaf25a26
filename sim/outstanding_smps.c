#include "sim/outstanding_smps.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

struct sim_smp {
	LIST_ENTRY(sim_smp) link;
	bool counted;
	uint32_t sender, agent; /* The sender's port, and the destination's node. */
	uint64_t departure_ns;
	uint32_t hops;
	uint32_t cables[];
};

/* Adds `change` to the sender's count for this SMP's destination, and returns the new count. */
static uint32_t add_at_agent(struct sim *sim, const struct sim_smp *smp, int change)
{
	uint64_t key = (uint64_t)(smp->sender + 1) << 32 | smp->agent;
	uint32_t count = guid_map_get(&sim->smps_by_agent, key);

	count = (count == NO_INDEX ? 0 : count) + change;
	if (count)
		guid_map_set(&sim->smps_by_agent, key, count);
	else
		guid_map_remove(&sim->smps_by_agent, key);
	return count;
}

static void stop_counting(struct sim *sim, struct sim_smp *smp)
{
	smp->counted = false;
	LIST_REMOVE(smp, link);
	sim->ports[smp->sender].outstanding_smps--;
	add_at_agent(sim, smp, -1);
}

static bool has_lost_a_link(const struct sim *sim, const struct sim_smp *smp)
{
	for (uint32_t hop = 0; hop < smp->hops; hop++) {
		uint64_t down_ns = sim->ports[smp->cables[hop]].down_ns;

		if (down_ns != SIM_NEVER && down_ns >= smp->departure_ns)
			return true;
	}
	return false;
}

static void forget_lost(struct sim *sim)
{
	if (sim->last_link_down_ns < sim->smps_checked_ns)
		return;
	sim->smps_checked_ns = sim->clock.now_ns;
	for (struct sim_smp *smp = LIST_FIRST(&sim->smps), *next; smp; smp = next) {
		next = LIST_NEXT(smp, link);
		if (has_lost_a_link(sim, smp))
			stop_counting(sim, smp);
	}
}

struct sim_smp *sim_smp_begin(struct sim *sim, uint32_t port, const struct sim_walk *walk)
{
	struct sim_smp *smp = xcalloc(1, sizeof(*smp) + walk->hops * sizeof(*walk->cables));
	struct sim_stats *stats = &sim->stats;

	forget_lost(sim);
	smp->counted = true;
	smp->sender = port;
	smp->agent = sim->fabric->ports[walk->at].node;
	smp->departure_ns = sim->clock.now_ns;
	smp->hops = walk->hops;
	memcpy(smp->cables, walk->cables, walk->hops * sizeof(*walk->cables));
	LIST_INSERT_HEAD(&sim->smps, smp, link);

	uint32_t in_all = ++sim->ports[port].outstanding_smps, at_agent = add_at_agent(sim, smp, 1);

	stats->most_outstanding = MAX(stats->most_outstanding, in_all);
	stats->most_outstanding_at_agent = MAX(stats->most_outstanding_at_agent, at_agent);
	return smp;
}

void sim_smp_end(struct sim *sim, struct sim_smp *smp)
{
	if (smp && smp->counted)
		stop_counting(sim, smp);
	free(smp);
}
