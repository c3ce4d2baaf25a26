/* P_Keys, M_Keys and QoS, checked in the emulated ports' own tables. */
#include "tests/soak/harness/scenario.h"

#include "config/partition.h"
#include "mad/smp.h"
#include "sim/state.h"
#include "sim/tables.h"
#include "tests/soak/faults/tenants.h"
#include "util/alloc.h"
#include "util/log.h"

enum { TENANT = PKEY_FULL | FIRST_TENANT };

/* Every host is in the default partition, and `hosts` are also in the tenant's. */
static struct config *with_tenant(const struct fabric *fabric, const char *const *hosts)
{
	struct config *config = testbed_config(NULL);
	struct partition_member members[8];
	struct partition_group broadcast =
		partition_broadcast_group(TENANT, config->ipoib_mtu, config->ipoib_rate, 0);
	char name[] = "tenant";
	struct partition partitions[] = { config->policy->partitions[0],
					  { name, TENANT & PKEY_DEFAULT, ORIGIN_FILE, .ipoib = true,
					    .members = members, .groups = &broadcast,
					    .group_count = 1 } };
	struct error err;

	for (; *hosts; hosts++)
		for (uint32_t node = 0; node < fabric->node_count; node++)
			if (!strcmp((const char *)fabric->nodes[node].description, *hosts))
				members[partitions[1].member_count++] =
					(struct partition_member){ fabric->nodes[node].guid,
								   MEMBER_GUID, MEMBER_FULL };

	struct policy *policy = policy_create(partitions, ARRAY_SIZE(partitions), &err);

	policy_put(config->policy);
	config->policy = policy;
	return config;
}

static void set_tenant(struct testbed *testbed, const char *const *hosts)
{
	sm_harness_configure(testbed->harness, with_tenant(testbed_truth(testbed), hosts));
	testbed_run(testbed, SIM_S(20));
}

static bool tenant_reaches(const struct testbed *testbed, const char *from, const char *to)
{
	uint32_t port = scenario_port(testbed, to);

	return sim_trace(testbed->sim, scenario_port(testbed, from),
			 fabric_lid_of(testbed_truth(testbed), port), TENANT, 0) == port;
}

static void drop_key_writes(struct testbed *testbed, const char *node, bool drop)
{
	sim_impair(testbed->sim, scenario_node(testbed, node),
		   &(struct sim_impairment){ drop, .attribute = UMAD_SM_ATTR_PKEY_TABLE,
					     .sets_only = true });
}

static void without_partitions_no_pkey_table_is_written(void **state)
{
	struct testbed *testbed = scenario_start(state, scenario_shape("tree:2,2,2"), NULL);

	scenario_converge(testbed);
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_PKEY_TABLE], 0);
}

static void configure_random_tenants(struct testbed *testbed, const char *lmc, uint64_t seed)
{
	struct config *config = testbed_config((const char *[]){ "lmc", lmc, NULL });

	tenants_configure(config, TENANTS_PARTITIONS, testbed_truth(testbed),
			  &(struct rng){ seed });
	sm_harness_configure(testbed->harness, config);
}

static void a_restart_that_changes_our_lid_enforces_the_new_partitions(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,2,2", NULL);
	uint32_t lid = fabric_lid_of(testbed_truth(testbed), testbed->harness->port);

	configure_random_tenants(testbed, "0", 1);
	scenario_converge(testbed);
	sm_harness_stop(testbed->harness);
	/* A port that is not Active gets its new LID before any P_Key table is read. */
	sim_unlink(testbed->sim, testbed->harness->port);
	sim_relink(testbed->sim, testbed->harness->port);
	configure_random_tenants(testbed, "5", 2);
	sm_harness_start(testbed->harness);
	scenario_converge(testbed);
	assert_int_not_equal(fabric_lid_of(testbed_truth(testbed), testbed->harness->port), lid);
	assert_string_equal(scenario_problem(testbed->harness, POLICY_DIFFERS), "");
}

static void a_port_whose_pkeys_cannot_be_written_stays_in_init(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);

	set_tenant(testbed, (const char *[]){ "h00001", "h00002", NULL });
	drop_key_writes(testbed, "h00002", true);
	sim_reboot(testbed->sim, scenario_node(testbed, "h00002"), SIM_S(1));
	testbed_run(testbed, SIM_S(30));
	assert_int_equal(testbed_truth(testbed)->ports[scenario_port(testbed, "h00002")].state,
			 PORT_INIT);
	assert_contains(scenario_problem(testbed->harness, "keys-not-written"), "h00002:1");
	drop_key_writes(testbed, "h00002", false);
	scenario_converge(testbed);
	assert_true(tenant_reaches(testbed, "h00001", "h00002"));
}

static void the_switch_enforces_a_removal_that_the_host_does_not_take(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);

	set_tenant(testbed, (const char *[]){ "h00001", "h00002", NULL });
	assert_true(tenant_reaches(testbed, "h00002", "h00001"));
	drop_key_writes(testbed, "h00002", true);
	set_tenant(testbed, (const char *[]){ "h00001", NULL });
	assert_false(tenant_reaches(testbed, "h00002", "h00001"));
	assert_int_equal(testbed_truth(testbed)->ports[scenario_port(testbed, "h00002")].state,
			 PORT_ACTIVE);
}

static void the_link_goes_down_if_neither_end_takes_a_removal(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);

	set_tenant(testbed, (const char *[]){ "h00001", "h00002", NULL });
	drop_key_writes(testbed, "h00002", true);
	drop_key_writes(testbed, "leaf1", true);
	set_tenant(testbed, (const char *[]){ "h00001", NULL });
	assert_false(tenant_reaches(testbed, "h00002", "h00001"));
	assert_int_equal(testbed_truth(testbed)->ports[scenario_port(testbed, "h00003")].state,
			 PORT_ACTIVE);
}

static void pkeys_that_another_sm_left_are_kept(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);

	set_tenant(testbed, (const char *[]){ "h00001", "h00002", NULL });
	sm_harness_stop(testbed->harness);
	sm_harness_configure(testbed->harness, testbed_config(NULL));
	sm_harness_start(testbed->harness);
	testbed_run(testbed, SIM_S(10));
	assert_true(tenant_reaches(testbed, "h00001", "h00002"));
	assert_contains(scenario_problem(testbed->harness, "foreign-partitions"), "h0000");
}

static uint64_t m_key_of(const struct testbed *testbed, const char *name)
{
	uint8_t info[SMP_DATA_SIZE];

	sim_port_info(testbed->sim, scenario_port(testbed, name), info);
	return field_get64(info, IB_PORT_MKEY_F);
}

static void the_m_key_can_be_set_changed_and_removed_at_every_level(void **state)
{
	static const uint64_t keys[] = { 0x1111, 0x2222, 0x3333, 0 };
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);

	for (unsigned i = 0; i < ARRAY_SIZE(keys); i++) {
		struct config *config = testbed_config(NULL);

		config->m_key = keys[i];
		config->m_key_protection = 2 - i % 3;
		/* One host misses each change, and returns with the previous M_Key. */
		sim_unlink(testbed->sim, scenario_port(testbed, "h00003"));
		sm_harness_configure(testbed->harness, config);
		testbed_run(testbed, SIM_S(5));
		sim_relink(testbed->sim, scenario_port(testbed, "h00003"));
		testbed_run(testbed, SIM_S(400));
		scenario_converge(testbed);
		assert_int_equal(m_key_of(testbed, "h00003"), keys[i]);
		assert_int_equal(m_key_of(testbed, "spine1"), keys[i]);
	}
}

static void index_0_follows_the_tenant_on_a_running_port(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);
	struct config *config =
		with_tenant(testbed_truth(testbed), (const char *[]){ "h00002", NULL });
	const uint16_t *table;

	config->policy->partitions[1].index0 = true;
	sm_harness_configure(testbed->harness, config);
	testbed_run(testbed, SIM_S(1));
	sim_pkeys(testbed->sim, scenario_port(testbed, "h00002"), &table);
	assert_memory_equal(table, ((uint16_t[]){ TENANT, 0xffff, 0 }), 6);
	set_tenant(testbed, (const char *[]){ "h00001", NULL });
	sim_pkeys(testbed->sim, scenario_port(testbed, "h00002"), &table);
	assert_memory_equal(table, ((uint16_t[]){ 0xffff, 0, 0 }), 6);
	scenario_converge(testbed);
}

static void a_join_just_after_its_pkey_was_written_is_not_refused(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);
	struct sim_host_stats before = sim_hosts_stats(testbed->hosts);

	/* The SA learns of the new P_Keys all at once, so this slow host delays the other's too. */
	sim_set_agent_time(testbed->sim, scenario_node(testbed, "h00003"), SIM_MS(30));
	sm_harness_configure(
		testbed->harness,
		with_tenant(testbed_truth(testbed), (const char *[]){ "h00001", "h00003", NULL }));
	testbed_run(testbed, SIM_S(1));
	assert_int_equal(sim_hosts_stats(testbed->hosts).refused_joins, before.refused_joins);
	assert_int_equal(sim_hosts_stats(testbed->hosts).failed_paths, before.failed_paths);
	assert_int_not_equal(sim_host_broadcast_mlid_in(testbed->hosts,
							scenario_port(testbed, "h00001"), TENANT),
			     0);
	assert_int_equal(sim_host_broadcast_mlid_in(testbed->hosts,
						    scenario_port(testbed, "h00002"), TENANT),
			 0);
	scenario_converge(testbed);
}

static void a_pkey_removed_and_restored_at_once_keeps_its_groups(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);
	const char *const both[] = { "h00001", "h00003", NULL };

	set_tenant(testbed, both);
	sm_harness_configure(testbed->harness, with_tenant(testbed_truth(testbed), both + 1));
	set_tenant(testbed, both);
	scenario_converge(testbed);
}

static void a_duplicate_guid_does_not_inherit_partitions(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);
	uint32_t duplicate = scenario_port(testbed, "h00003"),
		 original = scenario_port(testbed, "h00001");

	set_tenant(testbed, (const char *[]){ "h00001", "h00002", NULL });
	sim_duplicate_guid(testbed->sim, scenario_node(testbed, "h00003"),
			   scenario_node(testbed, "h00001"));
	testbed_run(testbed, SIM_S(10));
	sim_unlink(testbed->sim, original);
	testbed_run(testbed, SIM_S(100));
	sim_reboot(testbed->sim, scenario_node(testbed, "h00003"), SIM_S(1));
	testbed_run(testbed, SIM_S(100));
	assert_int_equal(testbed_truth(testbed)->ports[duplicate].state, PORT_INIT);
	assert_contains(scenario_problem(testbed->harness, "duplicate-guid"), "port enable");

	sim_relink(testbed->sim, original);
	testbed_run(testbed, SIM_S(10));
	assert_true(tenant_reaches(testbed, "h00001", "h00002"));
	sim_unlink(testbed->sim, original);
	testbed_run(testbed, SIM_S(100));
	assert_int_equal(testbed_truth(testbed)->ports[duplicate].state, PORT_INIT);

	tenants_admit_duplicate(testbed);
	testbed_run(testbed, SIM_S(1));
	assert_true(tenant_reaches(testbed, "h00003", "h00002"));
	assert_string_equal(scenario_problem(testbed->harness, "duplicate-guid"), "");
}

enum { UNANSWERED = -1, SM_KEY = 0x51 };

static int64_t told_sm_key;

static void note_sm_key(struct sm_harness_tap *tap, const uint8_t *mad)
{
	if (get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_SM_INFO)
		told_sm_key = field_get64(mad + SMP_DATA, IB_SMINFO_KEY_F);
}

static void pass(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
}

/* Returns the SM_Key in the manager's answer to a host, or UNANSWERED. */
static int64_t ask_sm_info(struct testbed *testbed, uint8_t method, uint64_t m_key)
{
	static struct sm_harness_tap tap = { pass, .send = note_sm_key };
	struct sim_packet packet = { .dlid = fabric_lid_of(testbed_truth(testbed),
							   testbed->harness->port),
				     .pkey = 0xffff,
				     .mad = { 1, UMAD_CLASS_SUBN_LID_ROUTED, 1, method } };

	put16(packet.mad + MAD_ATTRIBUTE, UMAD_SM_ATTR_SM_INFO);
	put64(packet.mad + SMP_M_KEY, m_key);
	testbed->harness->tap = &tap;
	told_sm_key = UNANSWERED;
	sim_send(testbed->sim, scenario_port(testbed, "h00003"), &packet);
	testbed_run(testbed, SIM_S(1));
	return told_sm_key;
}

static void sm_info_is_guarded_by_the_m_key(void **state)
{
	static const int64_t told_without_key[] = { SM_KEY, 0, UNANSWERED, UNANSWERED };
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);

	for (unsigned level = 0; level < ARRAY_SIZE(told_without_key); level++) {
		struct config *config = testbed_config(
			(const char *[]){ "m_key", "0x1111", "sm_key", "0x51", NULL });

		config->m_key_protection = level;
		sm_harness_configure(testbed->harness, config);
		testbed_run(testbed, SIM_S(2));
		scenario_clear_stats(testbed);
		assert_int_equal(ask_sm_info(testbed, UMAD_METHOD_GET, 7), told_without_key[level]);
		assert_int_equal(ask_sm_info(testbed, UMAD_METHOD_SET, 7), UNANSWERED);
		assert_int_equal(sim_stats(testbed->sim)->drops[SIM_DROP_M_KEY], 0);
		assert_int_equal(ask_sm_info(testbed, UMAD_METHOD_GET, 0x1111), SM_KEY);
		assert_int_equal(ask_sm_info(testbed, UMAD_METHOD_SET, 0x1111), SM_KEY);
	}
	sm_harness_configure(testbed->harness,
			     testbed_config((const char *[]){ "m_key", "0x2222", NULL }));
	testbed_run(testbed, SIM_S(3));
	assert_int_equal(ask_sm_info(testbed, UMAD_METHOD_GET, 0x1111), 0);
}

/* OpenSM can leave a protection level with an M_Key of 0, which looks like a hidden key. */
static void a_protection_level_without_an_m_key_locks_nobody_out(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,2,2", NULL);

	sm_harness_stop(testbed->harness);
	testbed->sim->ports[testbed->harness->port].set.protection = 1;
	sm_harness_start(testbed->harness);
	scenario_converge(testbed);
}

static void qos_classes_and_lanes_get_separate_vls(void **state)
{
	struct testbed *testbed =
		scenario_up(state, "torus:1,6,6", (const char *[]){ "routing", "general", NULL });
	struct config *config = testbed_config((const char *[]){ "routing", "general", NULL });
	const struct fabric *truth = testbed_truth(testbed);
	struct error err;
	unsigned seen[2] = { 0 };

	config->qos.enabled = true;
	for (unsigned type = 0; type < QOS_PORT_TYPES; type++)
		config->qos.ports[type] =
			(struct qos_port){ .sl2vl = { 0, 1, QOS_DROP },
					   .low = { { { 0, 10 }, { 1, 20 } }, 2 } };
	testbed_audit_writes(testbed);
	sm_harness_configure(testbed->harness, config);
	scenario_converge(testbed);
	assert_int_equal(sim_audit_loops(testbed->sim, 1, &err), 0);
	for (uint32_t port = 0; port < truth->port_count; port++) {
		if (!fabric_is_switch_port(truth, port) ||
		    !fabric_is_switch_port(truth, truth->ports[port].peer))
			continue;
		for (unsigned in = 0; in <= fabric_node_of(truth, port)->port_count; in++)
			for (unsigned sl = 0; sl < 2; sl++)
				seen[sl] |= 1u
					    << (sim_sl2vl(testbed->sim, port, in) >> (60 - 4 * sl) &
						15);
		assert_memory_equal(sim_arbitration_table(testbed->sim, port),
				    ((uint8_t[]){ 0, 10, 1, 10, 2, 20, 3, 20, 0, 0 }), 10);
	}
	assert_int_equal(seen[0], 0x3);
	assert_int_equal(seen[1], 0xc);

	uint32_t lid = fabric_lid_of(truth, scenario_port(testbed, "h00020"));

	assert_int_not_equal(sim_trace(testbed->sim, testbed->harness->port, lid, 0xffff, 1),
			     NO_INDEX);
	assert_int_equal(sim_trace(testbed->sim, testbed->harness->port, lid, 0xffff, 2), NO_INDEX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(without_partitions_no_pkey_table_is_written),
		SCENARIO(a_restart_that_changes_our_lid_enforces_the_new_partitions),
		SCENARIO(a_port_whose_pkeys_cannot_be_written_stays_in_init),
		SCENARIO(the_switch_enforces_a_removal_that_the_host_does_not_take),
		SCENARIO(the_link_goes_down_if_neither_end_takes_a_removal),
		SCENARIO(pkeys_that_another_sm_left_are_kept),
		SCENARIO(the_m_key_can_be_set_changed_and_removed_at_every_level),
		SCENARIO(index_0_follows_the_tenant_on_a_running_port),
		SCENARIO(a_join_just_after_its_pkey_was_written_is_not_refused),
		SCENARIO(a_pkey_removed_and_restored_at_once_keeps_its_groups),
		SCENARIO(a_duplicate_guid_does_not_inherit_partitions),
		SCENARIO(sm_info_is_guarded_by_the_m_key),
		SCENARIO(a_protection_level_without_an_m_key_locks_nobody_out),
		SCENARIO(qos_classes_and_lanes_get_separate_vls),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
