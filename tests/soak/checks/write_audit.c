#include "tests/soak/checks/write_audit.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/forwarding.h"
#include "sim/state.h"
#include "tests/unit/joins.h"
#include "util/alloc.h"
#include "util/log.h"

bool is_active_host(const struct fabric *truth, uint32_t port)
{
	return fabric_node_of(truth, port)->type == NODE_ADAPTER &&
	       truth->ports[port].state == PORT_ACTIVE;
}

static bool is_lost(const struct testbed *testbed, uint32_t from, uint32_t to)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (unsigned i = 0; from != to && i < 1u << fabric_endpoint_of(truth, to)->lmc; i++)
		if (sim_trace(testbed->sim, from, fabric_lid_of(truth, to) + i, DEFAULT_PKEY, 0) !=
		    to)
			return true;
	return false;
}

/* Counts the pairs of hosts without a route that are not `excused`. `excuse` adds them to it. */
static unsigned count_lost(const struct testbed *testbed, bool *excused, bool excuse)
{
	const struct fabric *truth = testbed_truth(testbed);
	unsigned lost = 0;

	for (uint32_t to = 0; to < truth->port_count; to++) {
		for (uint32_t from = 0; is_active_host(truth, to) && from < truth->port_count;
		     from++) {
			size_t pair = (size_t)to * truth->port_count + from;

			if (!is_active_host(truth, from) || excused[pair] ||
			    !is_lost(testbed, from, to))
				continue;
			lost++;
			excused[pair] = excuse;
		}
	}
	return lost;
}

static void check_unicast(struct write_audit *audit)
{
	unsigned lost = count_lost(audit->testbed, audit->was_lost, false);

	audit->most_lost_pairs = MAX(audit->most_lost_pairs, lost);
}

/* Returns whether that member's packets reach every receiver of the group. Counts duplicates. */
static bool reaches_receivers(struct write_audit *audit, const struct group *group, uint32_t member)
{
	const struct fabric *truth = testbed_truth(audit->testbed);
	uint32_t from = fabric_port_by_guid(truth, group->members[member].port_guid);
	bool is_excused = audit->fork != NO_INDEX &&
			  audit->fork == fabric_switch_of(truth, truth->ports[from].peer);
	bool reached = true;

	memset(audit->copies, 0, truth->port_count * sizeof(*audit->copies));
	sim_trace_multicast(audit->testbed->sim, from, FIRST_MLID + group->mlid_index, DEFAULT_PKEY,
			    0, audit->copies);
	for (uint32_t i = 0; i < group->member_count; i++) {
		uint32_t to = fabric_port_by_guid(truth, group->members[i].port_guid);

		audit->duplicates += audit->copies[to] > (to != from) && !is_excused;
		reached &= to == from || audit->copies[to] ||
			   !(group->members[i].join_state & JOIN_RECEIVES);
	}
	return reached;
}

static void check_mlid_index(struct write_audit *audit, const struct groups *groups,
			     uint32_t mlid_index)
{
	bool reached = true;

	for (const struct group *group = groups->by_mlid[mlid_index]; group;
	     group = group->next_on_mlid)
		for (uint32_t i = 0; i < group->member_count; i++)
			reached &= reaches_receivers(audit, group, i);
	if (reached) {
		bitset_remove(audit->silent, mlid_index);
	} else if (!bitset_has(audit->silent, mlid_index)) {
		audit->gaps++;
		audit->second_gaps += bitset_has(audit->was_silent, mlid_index);
		bitset_add(audit->silent, mlid_index);
		bitset_add(audit->was_silent, mlid_index);
	}
}

static void check_write(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier)
{
	struct write_audit *audit = CONTAINER_OF(observer, struct write_audit, observer);
	const struct groups *groups = manager_groups(audit->testbed->harness->manager);
	uint32_t block = attribute == UMAD_SM_ATTR_MCAST_FT ? mft_block_of(modifier) : NO_INDEX;
	bool delays = false;
	struct error err;

	BITSET_FOREACH (mlid_index, audit->silent, groups->mlid_index_end)
		delays |= mlid_index / MFT_BLOCK_SIZE != block;
	audit->writes++;
	audit->delays += delays && block == NO_INDEX;
	audit->waits += delays && block != NO_INDEX;
	if (sim_audit_loops_excusing(audit->testbed->sim, 0, audit->fork, &err)) {
		log_info("LOOP: %s", err.text);
		audit->loops++;
	}
	if (block == NO_INDEX)
		check_unicast(audit);
	for (uint32_t mlid_index = 0;
	     attribute != UMAD_SM_ATTR_LINEAR_FT && mlid_index < groups->mlid_index_end;
	     mlid_index++)
		check_mlid_index(audit, groups, mlid_index);
	log_debug("%s 0x%x of %s: %u pairs lost at most, %u gaps, %u delays",
		  sim_attribute_name(attribute), modifier,
		  port_label(testbed_truth(audit->testbed), port).text, audit->most_lost_pairs,
		  audit->gaps, audit->delays);
}

bool has_mute_switch(const struct testbed *testbed)
{
	return *scenario_problem(testbed->harness, "mute-node");
}

bool is_sick(const struct testbed *testbed)
{
	const struct fabric *model = manager_view(testbed->harness->manager)->fabric;

	for (uint32_t port = 0; port < model->port_count; port++)
		if (model->ports[port].sidelined)
			return true;
	return has_mute_switch(testbed);
}

uint32_t find_mute_fork(const struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	const struct groups *groups = manager_groups(testbed->harness->manager);
	uint32_t exits[SIM_MAX_EXITS];

	for (uint32_t port = 0; port < truth->port_count; port++) {
		uint32_t in = truth->ports[port].peer;

		if (!is_active_host(truth, port) || !sim_node_of(testbed->sim, in)->mute)
			continue;
		for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++) {
			unsigned count = sim_multicast_exits(testbed->sim, in,
							     FIRST_MLID + mlid_index, exits);
			unsigned trunks = 0;

			while (count--)
				trunks += fabric_is_trunk(truth, exits[count]);
			if (trunks > 1)
				return fabric_switch_of(truth, in);
		}
	}
	return NO_INDEX;
}

struct write_audit write_audit_run(struct testbed *testbed)
{
	struct write_audit audit = { { check_write },
				     .testbed = testbed,
				     .fork = find_mute_fork(testbed) };

	size_t ports = testbed_truth(testbed)->port_count;

	audit.copies = xcalloc(ports, sizeof(*audit.copies));
	audit.was_lost = xcalloc(ports * ports, sizeof(*audit.was_lost));
	/*
	 * A mute switch's LFT cannot be changed, so its routes over a sidelined link stay broken.
	 */
	if (has_mute_switch(testbed))
		count_lost(testbed, audit.was_lost, true);
	sim_observe(testbed->sim, &audit.observer);
	sm_harness_wake(testbed->harness);
	if (is_sick(testbed))
		testbed_run(testbed, SIM_S(5));
	else
		scenario_converge(testbed);
	sim_observe(testbed->sim, NULL);
	free(audit.was_lost);
	free(audit.copies);
	/* Nor can a mute switch's MFT be changed, so its hosts may be left with a gap. */
	if (!has_mute_switch(testbed))
		assert_int_equal(bitset_next(audit.silent, FABRIC_MAX_MLIDS, 0), FABRIC_MAX_MLIDS);
	return audit;
}

void assert_each_hears_each_once(struct testbed *testbed, uint64_t after_ns)
{
	const struct groups *groups = manager_groups(testbed->harness->manager);
	struct write_audit audit = { .testbed = testbed, .fork = NO_INDEX };
	struct error err;

	testbed_run(testbed, after_ns);
	if (testbed->has_unsafe_write)
		fail_msg("%s", testbed->unsafe_write.text);
	if (sim_audit_loops(testbed->sim, 0, &err))
		fail_msg("%s", err.text);
	audit.copies = xcalloc(testbed_truth(testbed)->port_count, sizeof(*audit.copies));
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		check_mlid_index(&audit, groups, mlid_index);
	free(audit.copies);
	assert_int_equal(audit.gaps, 0);
	assert_int_equal(audit.duplicates, 0);
}
