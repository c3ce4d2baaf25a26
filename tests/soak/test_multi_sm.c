/* Several SMs in one fabric: the election, M_Key lockouts, takeovers, splits and stale records. */
#include "tests/soak/harness/scenario.h"

#include <glob.h>
#include <stdlib.h>

#include "config/partition.h"
#include "daemon/record/record_keeper.h"
#include "mad/capabilities.h"
#include "mad/smp.h"
#include "tests/soak/faults/m_key_rotation.h"
#include "tests/soak/faults/master_faults.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

/* Four leaves of three hosts, under two spines. */
#define SHAPE "tree:3,4,2"

struct placement {
	const char *place;
	uint8_t priority;
	bool standby_only;
};

static struct error fault;
#define assert_passes(call)                         \
	do {                                        \
		if (call)                           \
			fail_msg("%s", fault.text); \
	} while (0)

/* Creates the SMs in the order of the list, without starting them. A NULL `place` ends the list. */
static struct multi_sm *create_sms(void **state, const struct placement *placements)
{
	struct testbed *testbed = scenario_start(state, scenario_shape(SHAPE), NULL);
	struct multi_sm *multi_sm = *state = multi_sm_create(testbed);

	testbed->harness->port = scenario_port(testbed, placements[0].place);
	for (size_t i = 0; placements[i].place; i++) {
		if (i)
			multi_sm_add(multi_sm, scenario_port(testbed, placements[i].place),
				     testbed_config(NULL));
		multi_sm->sms[i].harness->config->priority = placements[i].priority;
		multi_sm->sms[i].harness->config->standby_only = placements[i].standby_only;
	}
	return multi_sm;
}

static struct sm_instance *start_sms(void **state, const struct placement *placements)
{
	struct multi_sm *multi_sm = create_sms(state, placements);

	for (size_t i = 0; i < multi_sm->count; i++)
		instance_start(&multi_sm->sms[i]);
	assert_passes(multi_sm_converge(multi_sm, &fault));
	testbed_run(multi_sm->testbed, SIM_S(2));
	scenario_clear_stats(multi_sm->testbed);
	return multi_sm->sms;
}

/* A master, the standby that will succeed it, and a second standby. */
static struct sm_instance *start_three_sms(void **state)
{
	return start_sms(state, (struct placement[]){ { "h00000", 9, false },
						      { "h00009", 5, false },
						      { "spine1", 1, false },
						      { 0 } });
}

static struct sm_instance *start_two_sms(void **state)
{
	return start_sms(state, (struct placement[]){
					{ "h00000", 9, false }, { "h00009", 5, false }, { 0 } });
}

static int destroy_sms(void **state)
{
	struct multi_sm *multi_sm = *state;
	struct testbed *testbed = multi_sm->testbed;

	multi_sm_destroy(multi_sm);
	testbed_destroy(testbed);
	return 0;
}

static void expect_master(const struct sm_instance *sm)
{
	assert_passes(multi_sm_converge(sm->multi_sm, &fault));
	assert_true(instance_is_master(sm));
}

/* The election */

static void the_higher_priority_wins_whoever_starts_first(void **state)
{
	struct multi_sm *multi_sm = create_sms(
		state,
		(struct placement[]){ { "h00000", 1, false }, { "h00009", 2, false }, { 0 } });

	instance_start(&multi_sm->sms[0]);
	expect_master(&multi_sm->sms[0]);
	instance_start(&multi_sm->sms[1]);
	expect_master(&multi_sm->sms[1]);
	assert_int_equal(multi_sm->moved_lids, 0);
}

static void at_equal_priority_the_lower_guid_wins(void **state)
{
	struct sm_instance *m = start_sms(
		state,
		(struct placement[]){ { "h00009", 3, false }, { "h00000", 3, false }, { 0 } });
	const struct fabric *truth = testbed_truth(m->multi_sm->testbed);

	assert_true(fabric_guid_of(truth, m[1].harness->port) <
		    fabric_guid_of(truth, m[0].harness->port));
	assert_true(instance_is_master(&m[1]));
}

/* The SM must try the mute switch once, and not across each of its 24 links in turn. */
static void expect_takeover_beside_a_mute_spine(void **state, bool has_seen_it)
{
	struct testbed *testbed = scenario_start(state, scenario_shape("tree:2,24,2"), NULL);
	struct multi_sm *multi_sm = *state = multi_sm_create(testbed);

	testbed->harness->config->priority = 9;
	multi_sm_add(multi_sm, scenario_port(testbed, "h00009"), testbed_config(NULL));
	instance_start(&multi_sm->sms[0]);
	if (has_seen_it)
		instance_start(&multi_sm->sms[1]);
	testbed_run(testbed, SIM_S(5));
	sim_mute(testbed->sim, scenario_node(testbed, "spine1"), true);
	sm_harness_stop(multi_sm->sms[0].harness);
	if (!has_seen_it)
		instance_start(&multi_sm->sms[1]);
	testbed_run(testbed, SIM_S(6));
	assert_true(instance_is_master(&multi_sm->sms[1]));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void a_standby_takes_over_beside_a_mute_spine(void **state)
{
	expect_takeover_beside_a_mute_spine(state, true);
}

static void a_new_manager_takes_over_beside_a_mute_spine(void **state)
{
	expect_takeover_beside_a_mute_spine(state, false);
}

static void a_standby_takes_over_beside_a_lossy_leaf(void **state)
{
	struct sm_instance *m = start_three_sms(state);
	struct testbed *testbed = m->multi_sm->testbed;

	sim_impair(testbed->sim, scenario_node(testbed, "leaf1"),
		   &(struct sim_impairment){ .request_loss = 0.4, .reply_loss = 0.4 });
	sm_harness_stop(m[0].harness);
	testbed_run(testbed, SIM_S(3));
	assert_true(instance_is_master(&m[1]));
	testbed_run(testbed, SIM_S(10));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void standbys_poll_and_write_nothing(void **state)
{
	struct sm_instance *m = start_three_sms(state);

	assert_passes(master_faults_none(m->multi_sm, &fault));
	assert_true(instance_status(&m[1])->smp_gets > 0);
	assert_int_equal(m[1].writes + m[2].writes, 0);
}

static void status_lists_the_other_sms_and_the_reason_for_the_state(void **state)
{
	struct sm_instance *m = start_three_sms(state);

	assert_int_equal(instance_status(&m[0])->manager_count, 2);
	assert_contains(instance_status(&m[0])->reason, "we found no master");
	assert_contains(instance_status(&m[1])->reason, "h00000");
	assert_contains(instance_status(&m[1])->reason, "is master");
}

/* Sends a Set(SMInfo) that claims to come from the master. */
static void send_sm_info_set(const struct sm_instance *master, const struct sm_instance *standby,
			     uint32_t modifier)
{
	struct testbed *testbed = master->multi_sm->testbed;
	const struct fabric *truth = testbed_truth(testbed);
	uint8_t mad[MAD_SIZE] = { 1, UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_METHOD_SET };
	struct mad_packet packet = { { .lid = fabric_lid_of(truth, standby->harness->port) },
				     mad,
				     .length = MAD_SIZE };

	put16(mad + MAD_ATTRIBUTE, UMAD_SM_ATTR_SM_INFO);
	put32(mad + MAD_MODIFIER, modifier);
	field_set64(mad + SMP_DATA, IB_SMINFO_GUID_F, fabric_guid_of(truth, master->harness->port));
	field_set64(mad + SMP_DATA, IB_SMINFO_KEY_F, master->harness->config->sm_key);
	field_set(mad + SMP_DATA, IB_SMINFO_STATE_F, SM_MASTER);
	assert_int_equal(master->harness->io.send(&master->harness->io, &packet), 0);
	testbed_run(testbed, SIM_S(1));
}

static void sm_info_disable_keeps_a_standby_not_active_until_sm_info_standby(void **state)
{
	struct sm_instance *m = start_sms(
		state,
		(struct placement[]){ { "h00000", 9, false }, { "h00009", 5, false }, { 0 } });

	send_sm_info_set(&m[0], &m[1], SMINFO_DISABLE);
	assert_int_equal(instance_status(&m[1])->state, SM_NOT_ACTIVE);
	instance_freeze(&m[0], true);
	testbed_run(m->multi_sm->testbed, SIM_S(30));
	assert_int_equal(instance_status(&m[1])->state, SM_NOT_ACTIVE);
	instance_freeze(&m[0], false);
	send_sm_info_set(&m[0], &m[1], SMINFO_STANDBY);
	expect_master(&m[0]);
}

/* M_Keys */

static struct sm_instance *start_sms_with_m_key(void **state, unsigned protection)
{
	struct sm_instance *m = start_sms(
		state,
		(struct placement[]){ { "h00000", 5, false }, { "h00009", 3, false }, { 0 } });

	m_key_rotation_give_key(&m[1], 0x1111, protection);
	m_key_rotation_give_key(&m[0], 0x1111, protection);
	assert_passes(m_key_rotation_watch(m->multi_sm, SIM_S(5), &fault));
	expect_master(&m[0]);
	return m;
}

static void expect_lockout_until_it_has_the_key(void **state, unsigned protection)
{
	struct sm_instance *m = start_sms_with_m_key(state, protection);

	m_key_rotation_give_key(&m[0], 0x2222, protection);
	m[1].harness->config->priority = 9;
	assert_passes(m_key_rotation_watch(m->multi_sm, SIM_S(60), &fault));
	assert_true(instance_is_master(&m[0]));
	assert_contains(scenario_problem(m[0].harness, "standby-locked-out"), "h00009");
	assert_contains(scenario_problem(m[1].harness, "locked-out"), "our own port");
	assert_contains(instance_status(&m[1])->reason, "locked out");

	sm_harness_stop(m[0].harness);
	testbed_run(m->multi_sm->testbed, SIM_S(60));
	assert_false(instance_is_master(&m[1]));
	m_key_rotation_give_key(&m[1], 0x2222, protection);
	expect_master(&m[1]);
}

static void a_standby_without_the_m_key_is_locked_out_at_level_1(void **state)
{
	expect_lockout_until_it_has_the_key(state, 1);
}

static void a_standby_without_the_m_key_is_locked_out_at_level_2(void **state)
{
	expect_lockout_until_it_has_the_key(state, 2);
}

/* After the reboot the standby's own port has no M_Key, and the master hides its SM_Key. */
static void a_rebooted_standby_without_the_m_key_writes_nothing(void **state)
{
	struct sm_instance *m = start_sms_with_m_key(state, 1);
	struct testbed *testbed = m->multi_sm->testbed;

	sm_harness_stop(m[1].harness);
	m_key_rotation_give_key(&m[0], 0x2222, 1);
	testbed_run(testbed, SIM_S(5));
	instance_freeze(&m[0], true);
	sim_reboot(testbed->sim, scenario_node(testbed, "h00009"), SIM_MS(1));
	testbed_run(testbed, SIM_S(1));
	instance_start(&m[1]);
	testbed_run(testbed, SIM_S(40));
	assert_contains(scenario_problem(m[1].harness, "locked-out"), "leaf3");
	assert_int_equal(m[1].writes, 0);
}

static void an_sm_restarted_without_its_m_key_reports_a_lockout(void **state)
{
	struct sm_instance *m = start_sms_with_m_key(state, 2);

	sm_harness_stop(m[1].harness);
	m_key_rotation_give_key(&m[1], 0, 2);
	instance_start(&m[1]);
	testbed_run(m->multi_sm->testbed, SIM_S(5));
	assert_contains(scenario_problem(m[1].harness, "locked-out"), "M_Key");
}

/* Takeovers */

static void expect_takeover(void **state, enum departure departure)
{
	struct sm_instance *m = start_three_sms(state);

	assert_passes(master_faults_takeover(&m[0], departure, &fault));
	assert_true(instance_is_master(&m[1]));
	assert_int_equal(m[2].writes, 0);
}

static void a_killed_master_is_replaced_within_3_s(void **state)
{
	expect_takeover(state, KILLED);
}

static void a_master_whose_link_is_down_is_replaced_within_3_s(void **state)
{
	expect_takeover(state, UNPLUGGED);
}

static void a_master_whose_device_has_gone_is_replaced_within_3_s(void **state)
{
	expect_takeover(state, DEVICE_REMOVED);
}

static void a_silent_master_is_replaced_only_after_master_timeout(void **state)
{
	struct sm_instance *m = start_three_sms(state);

	m[1].harness->config->master_timeout_s = m[2].harness->config->master_timeout_s = 40;
	assert_passes(master_faults_takeover(&m[0], STALLED, &fault));
	assert_true(instance_is_master(&m[1]));
}

static void a_busy_master_is_not_deposed(void **state)
{
	assert_passes(master_faults_busy(start_three_sms(state), &fault));
}

static void a_master_behind_a_lossy_link_is_not_deposed(void **state)
{
	assert_passes(master_faults_lossy(start_three_sms(state), 0.3, &fault));
}

/* The old master wakes to a trap 128, and to a successor that now has the higher priority. */
static void a_master_that_was_stalled_polls_before_it_writes(void **state)
{
	struct sm_instance *m = start_three_sms(state);
	struct testbed *testbed = m->multi_sm->testbed;
	uint64_t writes = m[0].writes;

	instance_freeze(&m[0], true);
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf1:4"));
	testbed_run(testbed, SIM_S(20));
	assert_true(instance_is_master(&m[1]));
	m[1].harness->config->priority = 15;
	instance_freeze(&m[0], false);
	expect_master(&m[1]);
	assert_int_equal(m[0].writes, writes);
}

/* Until the SM's first Set(PortInfo), no port shows it the capability ClientReregister. */
static void hide_reregister(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	struct sm_instance *sm = CONTAINER_OF(tap, struct sm_instance, tap);
	uint8_t *info = mad + SMP_DATA;

	if (get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_PORT_INFO && length >= MAD_SIZE &&
	    !sim_stats(sm->harness->sim)->sets[UMAD_SM_ATTR_PORT_INFO])
		field_set(info, IB_PORT_CAPMASK_F,
			  field_get(info, IB_PORT_CAPMASK_F) & ~CAP_CLIENT_REREGISTER);
}

/* A Get that crosses a moved cable brings the capabilities of another port. */
static void hosts_whose_capabilities_were_misread_still_join_again(void **state)
{
	struct sm_instance *m = start_two_sms(state);
	struct testbed *testbed = m->multi_sm->testbed;
	struct sim_host_stats before = sim_hosts_stats(testbed->hosts);

	m[1].tap.receive = hide_reregister;
	sm_harness_stop(m[0].harness);
	expect_master(&m[1]);
	testbed_run(testbed, SIM_S(5));
	assert_true(sim_hosts_stats(testbed->hosts).joins >= before.joins + before.joined);
}

/* Yielding */

static void a_master_hands_over_at_once_and_wins_again_only_on_resuming(void **state)
{
	struct sm_instance *m = start_three_sms(state);

	assert_passes(master_faults_takeover(&m[0], YIELDED, &fault));
	testbed_run(m->multi_sm->testbed, SIM_S(60));
	assert_true(instance_is_master(&m[1]));
	instance_yield(&m[0], false);
	expect_master(&m[0]);
}

static void standby_only_takes_over_only_when_no_master_lives(void **state)
{
	struct sm_instance *m = start_sms(
		state,
		(struct placement[]){ { "h00009", 0, false }, { "h00000", 15, true }, { 0 } });

	assert_int_equal(m[1].writes, 0);
	assert_passes(master_faults_takeover(&m[0], KILLED, &fault));
	assert_true(instance_is_master(&m[1]));
	instance_start(&m[0]);
	expect_master(&m[0]);
}

static void two_that_are_standby_only_still_elect_a_master(void **state)
{
	struct sm_instance *m = start_sms(
		state, (struct placement[]){ { "h00000", 0, true }, { "h00009", 0, true }, { 0 } });

	assert_int_equal(instance_is_master(&m[0]) + instance_is_master(&m[1]), 1);
}

/* Splits */

/* Splits leaf3 and its hosts from the rest of the fabric, or joins them again. */
static void set_split(struct testbed *testbed, bool split)
{
	static const char *const uplinks[] = { "leaf3:4", "leaf3:5" };
	int (*change)(struct sim *, uint32_t) = split ? sim_unlink : sim_relink;

	for (size_t i = 0; i < ARRAY_SIZE(uplinks); i++)
		assert_int_equal(change(testbed->sim, scenario_port(testbed, uplinks[i])), 0);
}

static void a_healed_split_leaves_one_master_and_hosts_join_again(void **state)
{
	struct sm_instance *m = start_three_sms(state);
	struct testbed *testbed = m->multi_sm->testbed;

	set_split(testbed, true);
	expect_master(&m[1]);
	assert_true(instance_is_master(&m[0]));

	uint64_t joins = sim_hosts_stats(testbed->hosts).joins;

	set_split(testbed, false);
	expect_master(&m[0]);
	assert_false(instance_is_master(&m[1]));
	assert_int_equal(m->multi_sm->moved_lids, 0);
	/* leaf3's three hosts kept their links, so only ClientReregister can make them rejoin. */
	assert_true(sim_hosts_stats(testbed->hosts).joins >= joins + 3);
}

static unsigned count_collisions(const struct fabric *truth)
{
	unsigned collisions = 0;

	for (uint32_t a = 0; a < truth->port_count; a++)
		for (uint32_t b = 0; fabric_is_live_end_port(truth, a) && b < a; b++)
			collisions += fabric_is_live_end_port(truth, b) &&
				      fabric_lid_of(truth, a) == fabric_lid_of(truth, b);
	return collisions;
}

static void each_lid_collision_moves_one_port(void **state)
{
	struct multi_sm *multi_sm = create_sms(
		state,
		(struct placement[]){ { "h00000", 9, false }, { "h00009", 5, false }, { 0 } });
	struct testbed *testbed = multi_sm->testbed;

	set_split(testbed, true);
	instance_start(&multi_sm->sms[0]);
	instance_start(&multi_sm->sms[1]);
	expect_master(&multi_sm->sms[1]);

	unsigned collisions = count_collisions(testbed_truth(testbed));

	assert_true(collisions > 0);
	set_split(testbed, false);
	expect_master(&multi_sm->sms[0]);
	assert_int_equal(multi_sm->moved_lids, collisions);
}

static void a_host_that_returns_keeps_the_last_masters_lid_despite_our_old_lease(void **state)
{
	struct multi_sm *multi_sm = create_sms(
		state,
		(struct placement[]){ { "h00000", 9, false }, { "h00009", 5, false }, { 0 } });
	struct sm_instance *m = multi_sm->sms;
	struct testbed *testbed = multi_sm->testbed;
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t a = scenario_port(testbed, "h00004"), b = scenario_port(testbed, "h00005");

	instance_start(&m[1]);
	expect_master(&m[1]);

	uint32_t lid = fabric_lid_of(truth, a);

	/* The two hosts swap places, so that the next master gives each the other's LID. */
	instance_freeze(&m[1], true);
	sim_unlink(testbed->sim, a);
	sim_unlink(testbed->sim, b);
	sim_link(testbed->sim, a, scenario_port(testbed, "leaf1:3"));
	sim_link(testbed->sim, b, scenario_port(testbed, "leaf1:2"));
	sim_reboot(testbed->sim, truth->ports[a].node, 0);
	sim_reboot(testbed->sim, truth->ports[b].node, 0);
	instance_start(&m[0]);
	testbed_run(testbed, SIM_S(30));
	instance_freeze(&m[1], false);
	expect_master(&m[0]);
	assert_int_equal(fabric_lid_of(truth, b), lid);

	sim_unlink(testbed->sim, a);
	sim_unlink(testbed->sim, b);
	sm_harness_stop(m[0].harness);
	expect_master(&m[1]);
	sim_relink(testbed->sim, b);
	expect_master(&m[1]);
	assert_int_equal(fabric_lid_of(truth, b), lid);
}

/* The record */

enum { RED = 0x30, RED_KEY = PKEY_FULL | RED };

static struct {
	struct sim_observer observer;
	struct testbed *testbed;
	uint32_t port;
	bool holds;
} watches[2];

static bool holds_key(const struct testbed *testbed, uint32_t port, uint16_t key)
{
	const uint16_t *keys;

	for (size_t i = sim_pkeys(testbed->sim, port, &keys); i--;)
		if (keys[i] == key)
			return true;
	return false;
}

static void check_watches(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			  uint32_t modifier)
{
	for (size_t i = 0; attribute == UMAD_SM_ATTR_PKEY_TABLE && i < ARRAY_SIZE(watches); i++)
		if (watches[i].port == port)
			assert_int_equal(holds_key(watches[i].testbed, port, RED_KEY),
					 watches[i].holds);
}

/* From now on, no Set may give `outsider` the P_Key of partition red, or take it from `insider`. */
static void watch_red(struct testbed *testbed, const char *outsider, const char *insider)
{
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		watches[i].testbed = testbed;
		watches[i].port = scenario_port(testbed, i ? insider : outsider);
		watches[i].holds = i;
		assert_int_equal(holds_key(testbed, watches[i].port, RED_KEY), i);
	}
	watches->observer.applied = check_watches;
	sim_observe(testbed->sim, &watches->observer);
}

/*
 * `who` is a host's name, for a full member, or a word such as all=limited. Returns whether the
 * policy has changed.
 */
static bool submit_edit(const struct sm_instance *master, enum edit_verb verb,
			const char *partition, const char *who)
{
	struct testbed *testbed = master->multi_sm->testbed;
	struct member_list list = { 0 };
	struct edit_outcome outcome = { 0 };
	char *name = xstrdup(partition);

	if (member_parse(&list, who, MEMBER_FULL, NULL, &fault) < 0)
		member_list_add(&list, (struct partition_member){
					       fabric_guid_of(testbed_truth(testbed),
							      scenario_port(testbed, who)),
					       .membership = MEMBER_FULL });
	assert_true(instance_is_master(master));
	assert_true(partition_mgr_edit(
		manager_partition_mgr(master->harness->manager),
		&(struct policy_edit){ verb,
				       { name, RED, .members = list.members, .member_count = 1 } },
		&outcome));
	sm_harness_wake(master->harness);
	testbed_run(testbed, SIM_S(1));
	assert_true(outcome.is_done);
	assert_int_equal(outcome.rc, 0);
	free(list.members);
	free(name);
	return outcome.changed;
}

static void edit(const struct sm_instance *master, enum edit_verb verb, const char *partition,
		 const char *who)
{
	assert_true(submit_edit(master, verb, partition, who));
}

static struct sm_instance *start_sms_with_red(void **state, const char *default_members)
{
	struct sm_instance *m = start_three_sms(state);

	edit(&m[0], EDIT_ADD, "Default", default_members);
	edit(&m[0], EDIT_CREATE, "red", "h00001");
	edit(&m[0], EDIT_ADD, "red", "h00002");
	return m;
}

static void a_stale_master_fetches_the_record_before_it_writes_pkeys(void **state)
{
	struct sm_instance *m = start_sms_with_red(state, "all=limited");
	struct testbed *testbed = m->multi_sm->testbed;

	sm_harness_freeze(m[0].harness, true);
	testbed_run(testbed, SIM_S(30));
	edit(&m[1], EDIT_REMOVE, "red", "h00001");
	edit(&m[1], EDIT_ADD, "red", "h00004");
	sm_harness_freeze(m[1].harness, true);
	sim_reboot(testbed->sim, scenario_node(testbed, "h00001"), SIM_MS(10));
	testbed_run(testbed, SIM_S(2));
	watch_red(testbed, "h00001", "h00004");
	sm_harness_stop(m[1].harness);
	sm_harness_freeze(m[0].harness, false);
	testbed_run(testbed, SIM_S(30));
	assert_true(instance_is_master(&m[0]));
	assert_int_equal(testbed_truth(testbed)->ports[scenario_port(testbed, "h00001")].state,
			 PORT_ACTIVE);
}

/*
 * `stale` and `late` index the SMs by falling priority. Both miss some edits. The master then
 * stops, `stale` takes over, and only afterwards `late` wakes with its newer record.
 */
static void bring_late_record(void **state, size_t stale, size_t late)
{
	struct sm_instance *m = start_sms_with_red(state, "all=limited");
	struct testbed *testbed = m->multi_sm->testbed;

	sm_harness_freeze(m[stale].harness, true);
	edit(&m[0], EDIT_ADD, "red", "h00004");
	edit(&m[0], EDIT_ADD, "red", "h00005");
	sm_harness_freeze(m[late].harness, true);
	edit(&m[0], EDIT_REMOVE, "red", "h00004");
	sm_harness_stop(m[0].harness);
	watch_red(testbed, "h00004", "h00001");
	sm_harness_freeze(m[stale].harness, false);
	testbed_run(testbed, SIM_S(30));
	assert_true(instance_is_master(&m[stale]));
	sm_harness_freeze(m[late].harness, false);
	testbed_run(testbed, SIM_S(30));
	assert_true(holds_key(testbed, scenario_port(testbed, "h00005"), RED_KEY));
	assert_contains(scenario_problem(m[1].harness, "record-in-doubt"), "h00000");
}

static void a_late_record_restores_no_removed_pkey(void **state)
{
	bring_late_record(state, 1, 2);
}

static void a_woken_standbys_record_is_read_before_the_handover(void **state)
{
	bring_late_record(state, 2, 1);
}

static void a_default_partition_that_was_closed_stays_closed_to_newcomers(void **state)
{
	struct sm_instance *m = start_sms_with_red(state, "all=full");
	struct testbed *testbed = m->multi_sm->testbed;

	sm_harness_freeze(m[1].harness, true);
	sm_harness_stop(m[2].harness);
	edit(&m[0], EDIT_ADD, "Default", "all=limited");
	sm_harness_stop(m[0].harness);
	sm_harness_freeze(m[1].harness, false);
	testbed_run(testbed, SIM_S(30));
	sim_reboot(testbed->sim, scenario_node(testbed, "h00001"), SIM_MS(10));
	testbed_run(testbed, SIM_S(5));
	assert_true(holds_key(testbed, scenario_port(testbed, "h00001"), RED_KEY));
	assert_false(holds_key(testbed, scenario_port(testbed, "h00001"), FULL_DEFAULT_PKEY));
	assert_false(holds_key(testbed, scenario_port(testbed, "h00004"), FULL_DEFAULT_PKEY));
}

static void a_stale_master_keeps_a_removal_with_an_open_default_partition(void **state)
{
	struct sm_instance *m = start_sms_with_red(state, "all=full");
	struct testbed *testbed = m->multi_sm->testbed;

	sm_harness_freeze(m[1].harness, true);
	sm_harness_stop(m[2].harness);
	edit(&m[0], EDIT_REMOVE, "red", "h00001");
	sm_harness_stop(m[0].harness);
	watch_red(testbed, "h00001", "h00002");
	sm_harness_freeze(m[1].harness, false);
	testbed_run(testbed, SIM_S(30));
	assert_true(instance_status(&m[1])->subnet_up);
}

static void an_absent_host_can_be_removed_from_an_inherited_partition(void **state)
{
	struct sm_instance *m = start_two_sms(state);
	struct testbed *testbed = m->multi_sm->testbed;
	uint32_t host = scenario_port(testbed, "h00002");

	edit(&m[0], EDIT_ADD, "Default", "all=limited");
	sm_harness_freeze(m[1].harness, true);
	edit(&m[0], EDIT_CREATE, "red", "h00001");
	edit(&m[0], EDIT_ADD, "red", "h00002");
	sm_harness_freeze(m[0].harness, true);
	sim_unlink(testbed->sim, host);
	sm_harness_freeze(m[1].harness, false);
	testbed_run(testbed, SIM_S(30));
	assert_false(submit_edit(&m[1], EDIT_REMOVE, "inherited-0030", "h00002"));
	sm_harness_freeze(m[0].harness, false);
	testbed_run(testbed, SIM_S(30));
	sim_relink(testbed->sim, host);
	testbed_run(testbed, SIM_S(5));
	assert_false(holds_key(testbed, host, RED_KEY));
	assert_true(holds_key(testbed, scenario_port(testbed, "h00001"), RED_KEY));
	assert_contains(scenario_problem(m[0].harness, RECORD_CONFLICT), "0x0030");
}

static void a_master_that_was_renumbered_counts_as_foreign_only_until_it_is_back(void **state)
{
	struct sm_instance *m = start_two_sms(state);
	struct testbed *testbed = m->multi_sm->testbed;
	uint32_t lid = fabric_lid_of(testbed_truth(testbed), m[1].harness->port);

	edit(&m[0], EDIT_ADD, "Default", "all=limited");
	edit(&m[0], EDIT_CREATE, "red", "h00001");
	edit(&m[0], EDIT_ADD, "red", "h00002");
	/* The standby misses this edit, so as master it takes the key away again. */
	sm_harness_freeze(m[1].harness, true);
	edit(&m[0], EDIT_ADD, "red", "h00004");
	sm_harness_freeze(m[0].harness, true);
	sim_unlink(testbed->sim, m[0].harness->port);
	sm_harness_freeze(m[1].harness, false);
	testbed_run(testbed, SIM_S(30));
	edit(&m[1], EDIT_REMOVE, "red", "h00001");
	sm_harness_configure(m[1].harness, testbed_config((const char *[]){ "lmc", "5", NULL }));
	testbed_run(testbed, SIM_S(5));
	assert_int_not_equal(fabric_lid_of(testbed_truth(testbed), m[1].harness->port), lid);
	sim_unlink(testbed->sim, m[1].harness->port);
	sim_relink(testbed->sim, m[0].harness->port);
	sm_harness_freeze(m[0].harness, false);
	testbed_run(testbed, SIM_S(10));
	assert_contains(scenario_problem(m[0].harness, POLICY_DIFFERS), "last master's");
	sim_relink(testbed->sim, m[1].harness->port);
	testbed_run(testbed, SIM_S(30));
	assert_string_equal(scenario_problem(m[0].harness, POLICY_DIFFERS), "");
	assert_false(holds_key(testbed, scenario_port(testbed, "h00001"), RED_KEY));
	assert_true(holds_key(testbed, scenario_port(testbed, "h00004"), RED_KEY));
}

static void both_sides_of_a_conflict_are_on_disk_before_it_is_reported(void **state)
{
	void *scratch;

	assert_int_equal(scratch_enter(&scratch), 0);

	struct sm_instance *m = create_sms(state, (struct placement[]){ { "h00000", 3, false },
									{ "h00009", 9, false },
									{ 0 } })
					->sms;
	struct testbed *testbed = m->multi_sm->testbed;
	glob_t copies;

	for (size_t i = 0; i < 2; i++) {
		free(m[i].harness->config->state_dir);
		m[i].harness->config->state_dir = xasprintf("state%zu", i);
	}
	instance_start(&m[0]);
	expect_master(&m[0]);
	edit(&m[0], EDIT_ADD, "Default", "all=limited");
	edit(&m[0], EDIT_CREATE, "red", "h00001");
	edit(&m[0], EDIT_ADD, "red", "h00002");
	instance_start(&m[1]);
	testbed_run(testbed, SIM_S(30));
	sm_harness_stop(m[0].harness);
	edit(&m[1], EDIT_REMOVE, "red", "h00002");
	sm_harness_stop(m[1].harness);
	instance_start(&m[0]);
	testbed_run(testbed, SIM_S(30));
	edit(&m[0], EDIT_ADD, "red", "h00002");
	m[0].harness->disk.max_job_ns = SIM_S(2);
	instance_start(&m[1]);
	for (int ms = 0; !*scenario_problem(m[1].harness, RECORD_CONFLICT); ms++) {
		assert_true(ms < 60000);
		testbed_run(testbed, SIM_MS(1));
	}
	assert_int_equal(glob("state0/conflict-*-[12]", 0, NULL, &copies), 0);
	assert_int_equal(copies.gl_pathc, 2);
	globfree(&copies);
	sm_harness_stop(m[0].harness);
	sm_harness_stop(m[1].harness);
	assert_int_equal(scratch_leave(&scratch), 0);
}

#define SM_TEST(test) cmocka_unit_test_teardown(test, destroy_sms)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SM_TEST(the_higher_priority_wins_whoever_starts_first),
		SM_TEST(at_equal_priority_the_lower_guid_wins),
		SM_TEST(standbys_poll_and_write_nothing),
		SM_TEST(a_standby_takes_over_beside_a_lossy_leaf),
		SM_TEST(a_standby_takes_over_beside_a_mute_spine),
		SM_TEST(a_new_manager_takes_over_beside_a_mute_spine),
		SM_TEST(status_lists_the_other_sms_and_the_reason_for_the_state),
		SM_TEST(sm_info_disable_keeps_a_standby_not_active_until_sm_info_standby),
		SM_TEST(a_standby_without_the_m_key_is_locked_out_at_level_1),
		SM_TEST(a_standby_without_the_m_key_is_locked_out_at_level_2),
		SM_TEST(a_rebooted_standby_without_the_m_key_writes_nothing),
		SM_TEST(an_sm_restarted_without_its_m_key_reports_a_lockout),
		SM_TEST(a_killed_master_is_replaced_within_3_s),
		SM_TEST(a_master_whose_link_is_down_is_replaced_within_3_s),
		SM_TEST(a_master_whose_device_has_gone_is_replaced_within_3_s),
		SM_TEST(a_silent_master_is_replaced_only_after_master_timeout),
		SM_TEST(a_busy_master_is_not_deposed),
		SM_TEST(a_master_behind_a_lossy_link_is_not_deposed),
		SM_TEST(a_master_that_was_stalled_polls_before_it_writes),
		SM_TEST(hosts_whose_capabilities_were_misread_still_join_again),
		SM_TEST(a_master_hands_over_at_once_and_wins_again_only_on_resuming),
		SM_TEST(standby_only_takes_over_only_when_no_master_lives),
		SM_TEST(two_that_are_standby_only_still_elect_a_master),
		SM_TEST(a_healed_split_leaves_one_master_and_hosts_join_again),
		SM_TEST(each_lid_collision_moves_one_port),
		SM_TEST(a_host_that_returns_keeps_the_last_masters_lid_despite_our_old_lease),
		SM_TEST(a_stale_master_fetches_the_record_before_it_writes_pkeys),
		SM_TEST(a_late_record_restores_no_removed_pkey),
		SM_TEST(a_woken_standbys_record_is_read_before_the_handover),
		SM_TEST(a_default_partition_that_was_closed_stays_closed_to_newcomers),
		SM_TEST(a_stale_master_keeps_a_removal_with_an_open_default_partition),
		SM_TEST(an_absent_host_can_be_removed_from_an_inherited_partition),
		SM_TEST(a_master_that_was_renumbered_counts_as_foreign_only_until_it_is_back),
		SM_TEST(both_sides_of_a_conflict_are_on_disk_before_it_is_reported),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
