#include "tests/soak/checks/write_audit.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/forward.h"
#include "sim/state.h"
#include "tests/unit/joins.h"
#include "util/alloc.h"
#include "util/log.h"

bool is_active_host(const struct fabric *truth, uint32_t port)
{
	return fabric_node_of(truth, port)->type == NODE_ADAPTER &&
	       truth->ports[port].state == PORT_ACTIVE;
}

static bool is_lost(const struct world *world, uint32_t from, uint32_t to)
{
	const struct fabric *truth = world_truth(world);

	for (unsigned i = 0; from != to && i < 1u << truth->ports[to].lmc; i++)
		if (sim_trace(world->sim, from, truth->ports[to].lid + i, DEFAULT_PKEY, 0) != to)
			return true;
	return false;
}

/* Counts the lost pairs that are not `excused`, and may excuse them from now on. */
static unsigned count_lost(const struct world *world, bool *excused, bool excuse)
{
	const struct fabric *truth = world_truth(world);
	unsigned lost = 0;

	for (uint32_t to = 0; to < truth->port_count; to++) {
		for (uint32_t from = 0; is_active_host(truth, to) && from < truth->port_count;
		     from++) {
			size_t pair = (size_t)to * truth->port_count + from;

			if (!is_active_host(truth, from) || excused[pair] ||
			    !is_lost(world, from, to))
				continue;
			lost++;
			excused[pair] = excuse;
		}
	}
	return lost;
}

static void check_unicast(struct watch *watch)
{
	unsigned lost = count_lost(watch->world, watch->was_lost, false);

	watch->most_lost_pairs = MAX(watch->most_lost_pairs, lost);
}

/* Returns whether every receiver hears that member. */
static bool is_heard(struct watch *watch, const struct group *group, uint32_t member)
{
	const struct fabric *truth = world_truth(watch->world);
	uint32_t from = fabric_port_by_guid(truth, group->members[member].port_guid);
	bool is_excused = watch->fork != NO_INDEX &&
			  watch->fork == fabric_switch_of(truth, truth->ports[from].peer);
	bool heard = true;

	memset(watch->copies, 0, truth->port_count * sizeof(*watch->copies));
	sim_trace_multicast(watch->world->sim, from, FIRST_MLID + group->mlid_index, DEFAULT_PKEY,
			    0, watch->copies);
	for (uint32_t i = 0; i < group->member_count; i++) {
		uint32_t to = fabric_port_by_guid(truth, group->members[i].port_guid);

		watch->duplicates += watch->copies[to] > (to != from) && !is_excused;
		heard &= to == from || watch->copies[to] ||
			 !(group->members[i].join_state & JOIN_RECEIVES);
	}
	return heard;
}

static void check_mlid_index(struct watch *watch, const struct groups *groups, uint32_t mlid_index)
{
	bool heard = true;

	for (const struct group *group = groups->by_mlid[mlid_index]; group;
	     group = group->next_on_mlid)
		for (uint32_t i = 0; i < group->member_count; i++)
			heard &= is_heard(watch, group, i);
	if (heard) {
		bitset_remove(watch->silent, mlid_index);
	} else if (!bitset_has(watch->silent, mlid_index)) {
		watch->gaps++;
		watch->second_gaps += bitset_has(watch->was_silent, mlid_index);
		bitset_add(watch->silent, mlid_index);
		bitset_add(watch->was_silent, mlid_index);
	}
}

static void check_write(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier)
{
	struct watch *watch = CONTAINER_OF(observer, struct watch, observer);
	const struct groups *groups = manager_groups(watch->world->harness->manager);
	uint32_t block = attribute == UMAD_SM_ATTR_MCAST_FT ? mft_block_of(modifier) : NO_INDEX;
	bool delays = false;
	struct error err;

	BITSET_FOREACH (mlid_index, watch->silent, groups->mlid_index_end)
		delays |= mlid_index / MFT_BLOCK_SIZE != block;
	watch->writes++;
	watch->delays += delays && block == NO_INDEX;
	watch->waits += delays && block != NO_INDEX;
	if (sim_audit_loops_excusing(watch->world->sim, 0, watch->fork, &err)) {
		log_info("LOOP: %s", err.text);
		watch->loops++;
	}
	if (block == NO_INDEX)
		check_unicast(watch);
	for (uint32_t mlid_index = 0;
	     attribute != UMAD_SM_ATTR_LINEAR_FT && mlid_index < groups->mlid_index_end;
	     mlid_index++)
		check_mlid_index(watch, groups, mlid_index);
	log_debug("%s 0x%x of %s: %u pairs lost at most, %u gaps, %u delays",
		  sim_attribute_name(attribute), modifier,
		  port_label(world_truth(watch->world), port).text, watch->most_lost_pairs,
		  watch->gaps, watch->delays);
}

bool has_mute_switch(const struct world *world)
{
	return *scenario_problem(world->harness, "mute-node");
}

bool is_sick(const struct world *world)
{
	return *scenario_problem(world->harness, "flapping-link") || has_mute_switch(world);
}

uint32_t find_mute_fork(const struct world *world)
{
	const struct fabric *truth = world_truth(world);
	const struct groups *groups = manager_groups(world->harness->manager);
	uint32_t exits[SIM_MAX_EXITS];

	for (uint32_t port = 0; port < truth->port_count; port++) {
		uint32_t in = truth->ports[port].peer;

		if (!is_active_host(truth, port) || !sim_node_of(world->sim, in)->mute)
			continue;
		for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++) {
			unsigned count =
				sim_multicast_exits(world->sim, in, FIRST_MLID + mlid_index, exits);
			unsigned trunks = 0;

			while (count--)
				trunks += fabric_is_trunk(truth, exits[count]);
			if (trunks > 1)
				return fabric_switch_of(truth, in);
		}
	}
	return NO_INDEX;
}

struct watch watch_steering(struct world *world)
{
	struct watch watch = { { check_write }, .world = world, .fork = find_mute_fork(world) };

	size_t ports = world_truth(world)->port_count;

	watch.copies = xcalloc(ports, sizeof(*watch.copies));
	watch.was_lost = xcalloc(ports * ports, sizeof(*watch.was_lost));
	/* A mute switch goes on sending its hosts' packets into a link that is held down. */
	if (has_mute_switch(world))
		count_lost(world, watch.was_lost, true);
	sim_observe(world->sim, &watch.observer);
	sm_harness_wake(world->harness);
	if (is_sick(world))
		world_run(world, SIM_S(5));
	else
		scenario_converge(world);
	sim_observe(world->sim, NULL);
	free(watch.was_lost);
	free(watch.copies);
	/* A mute switch cannot follow when the link of its hosts' groups is held down. */
	if (!has_mute_switch(world))
		assert_int_equal(bitset_next(watch.silent, FABRIC_MAX_MLIDS, 0), FABRIC_MAX_MLIDS);
	return watch;
}

void assert_each_hears_each_once(struct world *world, uint64_t after_ns)
{
	const struct groups *groups = manager_groups(world->harness->manager);
	struct watch watch = { .world = world, .fork = NO_INDEX };
	struct error err;

	world_run(world, after_ns);
	if (world->has_unsafe_write)
		fail_msg("%s", world->unsafe_write.text);
	if (sim_audit_loops(world->sim, 0, &err))
		fail_msg("%s", err.text);
	watch.copies = xcalloc(world_truth(world)->port_count, sizeof(*watch.copies));
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		check_mlid_index(&watch, groups, mlid_index);
	free(watch.copies);
	assert_int_equal(watch.gaps, 0);
	assert_int_equal(watch.duplicates, 0);
}
