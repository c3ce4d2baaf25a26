/* Emulated hosts, against a small SA on host 0 that can be made to answer wrongly. */
#include "mad/smp.h"
#include "sim/faults.h"
#include "sim/hosts/hosts.h"
#include "sim/tables.h"
#include "tests/unit/sim/kernel_rig.h"
#include "tests/unit/unit.h"

enum { HOSTS = 4, GROUPS = 4, SET = UMAD_METHOD_SET, DELETE = UMAD_SA_METHOD_DELETE };
enum { MCMEMBER = UMAD_SA_ATTR_MCMEMBER_REC, PATH = UMAD_SA_ATTR_PATH_REC, MLID = 0xc001 };

static const uint8_t nothing[MAD_SIZE];
static struct sim_hosts *hosts;
static struct fake_sa {
	struct sim_reader reader;
	struct sim_file *file;
	bool silent, adds_grh;
	uint16_t status;
	const struct sa_layout *corrupted; /* Responses of this kind get `value` in `field`. */
	unsigned field, value;
} sa;

static uint16_t lid_of(const uint8_t *gid)
{
	return fabric_lid_of(krig.fabric, fabric_port_by_guid(krig.fabric, get64(gid + 8)));
}

static void complete(uint16_t attribute, uint8_t *record)
{
	if (attribute == MCMEMBER) {
		sa_field_put(&mcmember_layout, record, MCMEMBER_MLID, MLID);
		sa_field_put(&mcmember_layout, record, MCMEMBER_QKEY, 0xb1b);
		sa_field_put(&mcmember_layout, record, MCMEMBER_TRAFFIC_CLASS, 5);
		sa_field_put_exactly(&mcmember_layout, record, MCMEMBER_MTU, 4);
		sa_field_put_exactly(&mcmember_layout, record, MCMEMBER_RATE, 3);
		sa_field_put_exactly(&mcmember_layout, record, MCMEMBER_LIFETIME, 18);
	} else if (attribute == PATH) {
		sa_field_put(&path_layout, record, PATH_DLID, lid_of(record + 8));
		sa_field_put(&path_layout, record, PATH_SLID, lid_of(record + 24));
		sa_field_put_exactly(&path_layout, record, PATH_MTU, 4);
		sa_field_put_exactly(&path_layout, record, PATH_RATE, 16);
		sa_field_put_exactly(&path_layout, record, PATH_LIFETIME, 18);
	} else {
		sa_field_put(&class_port_info_layout, record, CLASS_VERSION, 2);
	}
	if (sa.corrupted && sa.corrupted->attribute == attribute)
		sa_field_put(sa.corrupted, record, sa.field, sa.value);
}

static void serve(struct sim_reader *reader)
{
	static struct krig_message message;
	uint8_t *mad = message.mad;

	if (krig_read(sa.file, &message) != MAD_SIZE || sa.silent)
		return;
	complete(get16(mad + MAD_ATTRIBUTE), mad + SA_DATA);
	mad[MAD_METHOD] = mad[MAD_METHOD] == DELETE ? DELETE | 0x80 : UMAD_METHOD_GET_RESP;
	put16(mad + MAD_STATUS, sa.status);
	message.addr.grh_present = sa.adds_grh;
	gid_put(message.addr.gid, LINK_LOCAL_PREFIX, fabric_guid_of(krig.fabric, krig_host(1)));
	assert_int_equal(krig_write(sa.file, &message, MAD_SIZE), 0);
}

static int start(void **state)
{
	struct sim_host_options options = { .seed = 1, .ipv6 = true, .paths = 2 };
	struct sim_registration methods = krig_registration(
		UMAD_CLASS_SUBN_ADM, METHOD(UMAD_METHOD_GET) | METHOD(SET) | METHOD(DELETE));

	krig_start("tree:2,2,1");
	hosts = sim_hosts_create(krig.sim, krig.kernel, &options);
	sa = (struct fake_sa){ .reader.wake = serve };
	sa.file = sim_file_open(krig.kernel, krig_host(0), SIM_QP1, &sa.reader);
	assert_int_equal(sim_file_register(sa.file, &methods), 0);
	return 0;
}

static int stop(void **state)
{
	sim_file_close(sa.file);
	sim_hosts_destroy(hosts);
	return krig_stop(state);
}

/* Counts host 1's requests of that kind. Unless `last` is NULL, it gets the latest. */
static unsigned sent(uint8_t method, uint16_t attribute, const uint8_t **last)
{
	unsigned count = 0;

	for (size_t i = 0; i < krig.packet_count; i++) {
		const uint8_t *mad = krig.packets[i].mad;

		if (krig.packets[i].slid != krig_lid(1) || mad[MAD_METHOD] != method ||
		    get16(mad + MAD_ATTRIBUTE) != attribute)
			continue;
		count++;
		if (last)
			*last = mad;
	}
	return count;
}

static void settle(void)
{
	krig_run_ms(2000);
	assert_int_equal(sim_hosts_stats(hosts).joined, HOSTS);
	krig.packet_count = 0;
}

static void tell(enum sim_event event)
{
	krig.packet_count = 0;
	krig.tap.event(&krig.tap, krig_host(1), event);
	krig_run_ms(2000);
}

static void joins_and_path_queries_have_the_component_masks_of_linux(void **state)
{
	static const uint8_t broadcast[] = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0,    0,
					     0,	   0,	 0,    0,    0xff, 0xff, 0xff, 0xff };
	const uint8_t *mad = nothing;

	sa.silent = true;
	krig_run_ms(1);
	assert_int_equal(sent(SET, MCMEMBER, &mad), 1);
	assert_int_equal(get64(mad + SA_COMPONENT_MASK), 0x10083);
	assert_memory_equal(mad + SA_DATA, broadcast, sizeof(broadcast));
	sa.silent = false;
	krig_run_ms(900);
	assert_int_equal(sent(SET, MCMEMBER, &mad), 1 + GROUPS);
	assert_int_equal(get64(mad + SA_COMPONENT_MASK), 0x173f7);
	assert_int_equal(sa_field_get(&mcmember_layout, mad + SA_DATA, MCMEMBER_QKEY), 0xb1b);
	assert_int_equal(sent(UMAD_METHOD_GET, PATH, &mad), 2);
	assert_int_equal(get64(mad + SA_COMPONENT_MASK), 0x340c);
	assert_int_equal(sa_field_get(&path_layout, mad + SA_DATA, PATH_TRAFFIC_CLASS), 5);
	assert_int_equal(sent(UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, NULL), 0);
	krig_run_ms(100);
	assert_int_equal(sent(UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, NULL), 1);
	sim_hosts_ask_paths(hosts);
	settle();

	struct sim_host_stats stats = sim_hosts_stats(hosts);

	assert_int_equal(stats.hosts, HOSTS);
	assert_int_equal(stats.joins, HOSTS * GROUPS);
	assert_int_equal(stats.paths, HOSTS * 3);
	assert_string_equal(stats.last_wrong_answer, "");
	assert_int_equal(sim_host_broadcast_mlid(hosts, krig_host(1)), MLID);
	assert_int_equal(sim_clock_next(sim_clock(krig.sim)), SIM_NEVER);
}

static void a_refused_join_is_retried_with_exponential_backoff(void **state)
{
	static const unsigned waits_s[] = { 2, 4, 8, 16, 16 };

	sa.status = UMAD_STATUS_BUSY;
	krig_run_ms(500);
	for (unsigned i = 0; i < sizeof(waits_s) / sizeof(*waits_s); i++) {
		krig_run_ms(1000 * waits_s[i] - 1000);
		assert_int_equal(sent(SET, MCMEMBER, NULL), i + 1);
		krig_run_ms(1000);
		assert_int_equal(sent(SET, MCMEMBER, NULL), i + 2);
	}
	sa.status = 0;
	krig_run_ms(16000);
	settle();
}

static void an_unanswered_query_is_retried_ten_times(void **state)
{
	sa.silent = true;
	krig_run_ms(5000);
	assert_int_equal(sent(SET, MCMEMBER, NULL), 11);
	krig_run_ms(600000);
	assert_in_range(sent(SET, MCMEMBER, NULL), 11 * 30, 11 * 35);
	assert_int_equal(sent(UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, NULL), 4 * 11);
}

static void port_events_cause_a_rejoin_but_a_new_sm_lid_does_not(void **state)
{
	settle();
	tell(SIM_EVENT_REREGISTER);
	assert_int_equal(sent(SET, MCMEMBER, NULL), GROUPS);
	assert_int_equal(sent(DELETE, MCMEMBER, NULL), 0);
	tell(SIM_EVENT_LID_CHANGE);
	assert_int_equal(sent(SET, MCMEMBER, NULL), GROUPS);
	tell(SIM_EVENT_SM_CHANGE);
	assert_int_equal(sent(SET, MCMEMBER, NULL), 0);
	tell(SIM_EVENT_PKEY_CHANGE);
	assert_int_equal(sent(SET, MCMEMBER, NULL), 0);
}

static void client_reregister_reaches_the_host(void **state)
{
	static struct krig_message set;
	uint8_t *info = set.mad + SMP_DATA;

	settle();
	krig_request(&set, 1, UMAD_CLASS_SUBN_LID_ROUTED, SET, 1);
	put16(set.mad + MAD_ATTRIBUTE, UMAD_SM_ATTR_PORT_INFO);
	sim_port_info(krig.sim, krig_host(1), info);
	field_set(info, IB_PORT_STATE_F, 0);
	field_set(info, IB_PORT_PHYS_STATE_F, 0);
	field_set(info, IB_PORT_CLIENT_REREG_F, 1);
	assert_int_equal(krig_write(krig_agent(0, UMAD_CLASS_SUBN_LID_ROUTED, 0), &set, MAD_SIZE),
			 0);
	krig_run_ms(10);
	assert_int_equal(sent(SET, MCMEMBER, NULL), GROUPS);
}

static void the_interface_follows_pkey_index_0(void **state)
{
	const uint8_t *mad = nothing;
	uint16_t *pkeys = sim_pkey_table(krig.sim, krig_host(1));

	settle();
	pkeys[0] = 0x0012;
	pkeys[1] = 0x7fff;
	tell(SIM_EVENT_PKEY_CHANGE);
	assert_int_equal(sent(SET, MCMEMBER, &mad), GROUPS);
	assert_int_equal(get16(mad + SA_DATA + 4), 0x8012);
	assert_int_equal(sa_field_get(&mcmember_layout, mad + SA_DATA, MCMEMBER_PKEY), 0x8012);
	assert_int_equal(krig.packets[0].pkey, 0x7fff);
}

static void a_restart_leaves_and_joins_again(void **state)
{
	const uint8_t *mad = nothing;

	settle();
	sim_host_restart(hosts, krig_host(1));
	krig_run_ms(10);
	assert_int_equal(sent(DELETE, MCMEMBER, &mad), GROUPS);
	assert_int_equal(get64(mad + SA_COMPONENT_MASK), 0x10003);
	settle();

	sa.status = SA_INVALID_REQUEST;
	sim_host_restart(hosts, krig_host(1));
	krig_run_ms(10);
	assert_int_equal(sent(DELETE, MCMEMBER, NULL), 4 * GROUPS);
}

static void a_host_stops_when_it_loses_its_link_or_device(void **state)
{
	settle();
	sim_unlink(krig.sim, krig_host(1));
	sim_reboot(krig.sim, 2, SIM_S(1));
	sim_kernel_remove_device(krig.kernel, 3, true);
	krig_run_ms(5000);
	assert_int_equal(sim_hosts_stats(hosts).joined, 1);
	assert_int_equal(sim_host_broadcast_mlid(hosts, krig_host(1)), 0);
	sim_kernel_remove_device(krig.kernel, 3, false);
	krig_run_ms(10);
	assert_int_equal(sim_hosts_stats(hosts).joined, 2);
}

static void wrong_sa_responses_are_reported(void **state)
{
	static const struct {
		const struct sa_layout *layout;
		unsigned field, value;
		const char *words;
	} faults[] = {
		{ &path_layout, PATH_DLID, 999, "DLID 999" },
		{ &path_layout, PATH_SLID, 999, "SLID 999" },
		{ &path_layout, PATH_PKEY, 0x8001, "P_Key 0x8001" },
		{ &path_layout, PATH_MTU, 5, "MTU code 5" },
		{ &path_layout, PATH_RATE, 17, "rate code 17" },
		{ &path_layout, PATH_HOP_LIMIT, 1, "HopLimit 1" },
		{ &path_layout, PATH_RATE_SELECTOR, 0, "selector of the rate" },
		{ &mcmember_layout, MCMEMBER_MLID, 5, "MLID 0x5" },
		{ &mcmember_layout, MCMEMBER_JOIN_STATE, 4, "JoinState 4" },
		{ &mcmember_layout, MCMEMBER_MTU, 5, "MTU code 5" },
		{ &class_port_info_layout, CLASS_VERSION, 1, "ClassVersion" },
	};

	settle();
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++) {
		sa.corrupted = faults[i].layout;
		sa.field = faults[i].field;
		sa.value = faults[i].value;
		tell(SIM_EVENT_REREGISTER);

		struct sim_host_stats stats = sim_hosts_stats(hosts);

		assert_contains(stats.last_wrong_answer, faults[i].words);
	}
}

static void a_reply_that_the_kernel_drops_is_a_wrong_answer(void **state)
{
	settle();
	sa.adds_grh = true;
	tell(SIM_EVENT_REREGISTER);

	struct sim_host_stats stats = sim_hosts_stats(hosts);

	assert_contains(stats.last_wrong_answer, "GRH");
	assert_int_equal(stats.joined, HOSTS - 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(joins_and_path_queries_have_the_component_masks_of_linux),
		TEST(a_refused_join_is_retried_with_exponential_backoff),
		TEST(an_unanswered_query_is_retried_ten_times),
		TEST(port_events_cause_a_rejoin_but_a_new_sm_lid_does_not),
		TEST(client_reregister_reaches_the_host),
		TEST(the_interface_follows_pkey_index_0),
		TEST(a_restart_leaves_and_joins_again),
		TEST(a_host_stops_when_it_loses_its_link_or_device),
		TEST(wrong_sa_responses_are_reported),
		TEST(a_reply_that_the_kernel_drops_is_a_wrong_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
