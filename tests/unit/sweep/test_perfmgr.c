/* The performance manager against scripted agents, in virtual time. */
#include <stdlib.h>
#include <sys/param.h>

#include "mad/infiniband/codec.h"
#include "mad/infiniband/pma.h"
#include "mad/smp.h"
#include "sweep/perfmgr/perfmgr.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

/* Host n has LID n + 1, and is on port n of the switch, which has LID 1. */
enum { HOSTS = 100, FIRST_HOST_LID = 2, INTERVAL_S = 60, OTHER_QP = 77 };

/* Only the first host's agent counts anything. */
static struct bench {
	struct sm_io io;
	uint64_t now_us;
	struct view *view;
	struct counter_totals counter_totals;
	struct problems problems;
	struct sweep_status status;
	struct perfmgr *performance;
	uint32_t host;

	struct {
		struct mad_address address;
		uint8_t mad[MAD_SIZE];
	} queue[HOSTS];
	unsigned queued, most_queued, sent, sent_to_host, sets;
	uint16_t capabilities;
	uint32_t capabilities2, symbol_errors, receive_errors, link_downs;
	uint64_t words;
	bool redirects, is_silent, ignores_sets;
} bench;

static uint64_t now_us(struct sm_io *io)
{
	return bench.now_us;
}

static int send_packet(struct sm_io *io, const struct mad_packet *packet)
{
	assert_int_equal(packet->address.pkey_index, 2);
	assert_in_range(bench.queued, 0, HOSTS - 1);
	bench.queue[bench.queued].address = packet->address;
	memcpy(bench.queue[bench.queued++].mad, packet->bytes, MAD_SIZE);
	bench.most_queued = MAX(bench.most_queued, bench.queued);
	bench.sent++;
	return 0;
}

static bool recall_keys(const struct attr_cache *cache, uint32_t end_port,
			struct cached_pkeys *table)
{
	static const uint16_t keys[] = { 0x7fff, 0, 0xffff };

	*table = (struct cached_pkeys){ keys, 3 };
	return true;
}

static void serve_host(uint8_t *mad, uint32_t qpn)
{
	uint8_t *data = mad + PMA_DATA;
	uint16_t attribute = get16(mad + MAD_ATTRIBUTE);

	bench.sent_to_host++;
	bench.sets += mad[MAD_METHOD] == UMAD_METHOD_SET;
	if (mad[MAD_METHOD] == UMAD_METHOD_SET && !bench.ignores_sets && get16(data + 2) & 1)
		bench.symbol_errors = 0;
	if (bench.redirects && qpn != OTHER_QP) {
		put16(mad + MAD_STATUS, UMAD_STATUS_REDIRECT);
		field_set(data, IB_CPI_REDIRECT_LID_F, FIRST_HOST_LID);
		field_set(data, IB_CPI_REDIRECT_QP_F, OTHER_QP);
		field_set(data, IB_CPI_REDIRECT_QKEY_F, UMAD_QKEY);
		field_set(data, IB_CPI_REDIRECT_PKEY_F, 0xffff);
	} else if (attribute == UMAD_ATTR_CLASS_PORT_INFO) {
		put16(data + 2, bench.capabilities);
		put32(data + 4, bench.capabilities2 << 5);
	} else if (attribute == IB_GSI_PORT_COUNTERS) {
		field_set(data, IB_PC_ERR_SYM_F, MIN(bench.symbol_errors, UINT16_MAX));
		field_set(data, IB_PC_ERR_RCV_F, bench.receive_errors);
		field_set(data, IB_PC_LINK_DOWNED_F, bench.link_downs);
		field_set(data, IB_PC_XMT_BYTES_F, MIN(bench.words, UINT32_MAX));
	} else {
		assert_true(bench.capabilities);
		field_set64(data, IB_PC_EXT_XMT_BYTES_F, bench.words);
		field_set64(data, IB_PC_EXT_ERR_SYM_F, bench.symbol_errors);
	}
}

static void answer_all(void)
{
	while (bench.queued) {
		uint8_t *mad = bench.queue[--bench.queued].mad;
		struct mad_address address = bench.queue[bench.queued].address;

		if (address.lid == FIRST_HOST_LID)
			serve_host(mad, address.qpn);
		mad[MAD_METHOD] = UMAD_METHOD_GET_RESP;
		if (address.lid != FIRST_HOST_LID || !bench.is_silent)
			perfmgr_receive(bench.performance, bench.view,
					&(struct mad_packet){ address, mad, .length = MAD_SIZE });
	}
}

static void run_for(uint64_t span_us)
{
	uint64_t end_us = bench.now_us + span_us;

	while (bench.now_us < end_us) {
		uint64_t deadline = perfmgr_run(bench.performance, bench.view, &bench.status);

		assert_true(deadline > bench.now_us);
		if (bench.queued)
			answer_all();
		else
			bench.now_us = MIN(deadline, end_us);
	}
}

static void run_rounds(unsigned count)
{
	run_for(count * SECONDS(INTERVAL_S));
}

static uint64_t total(enum counter kind)
{
	return bench.counter_totals.counters.ports[bench.host].totals[kind];
}

/* It ends a second before the first round. */
static int set_up(void **state)
{
	static const struct attr_cache attr_cache = { .pkeys = recall_keys };
	struct fabric *fabric = fabric_create();
	struct plan *plan = plan_create(1, LFT_BLOCK_SIZE);

	bench = (struct bench){ .io = { .now_us = now_us, .send = send_packet },
				.status = { .state = SM_MASTER } };
	fabric->own_port =
		fabric_port_at(fabric, fabric_add_node(fabric, 1, NODE_SWITCH, HOSTS), 0);
	fabric_edit_endpoint(fabric, 0)->lid = 1;
	for (uint32_t n = HOSTS; n; n--) {
		bench.host =
			fabric_port_at(fabric, fabric_add_node(fabric, n + 1, NODE_ADAPTER, 1), 1);
		fabric_connect(fabric, n, bench.host);
		fabric_edit_endpoint(fabric, bench.host)->lid = n + 1;
		fabric->ports[bench.host].state = PORT_ACTIVE;
	}
	bench.view = view_create(fabric, plan);
	plan_put(plan);
	bench.performance = perfmgr_create(&bench.io, &infiniband_codec, &bench.counter_totals,
					   &attr_cache, &bench.problems);
	perfmgr_set_interval(bench.performance, INTERVAL_S);
	run_for(SECONDS(4));
	return 0;
}

static int tear_down(void **state)
{
	perfmgr_destroy(bench.performance);
	counter_totals_release(&bench.counter_totals);
	problems_release(&bench.problems);
	view_put(bench.view);
	return 0;
}

static void is_paced_and_gives_way_to_repairs(void **state)
{
	run_for(SECONDS(1) + MILLISECONDS(20));
	assert_int_equal(bench.sent, 40);
	bench.status.is_repairing = true;
	run_for(SECONDS(5));
	assert_int_equal(bench.sent, 40);
	bench.status.is_repairing = false;
	run_for(SECONDS(5));
	assert_int_equal(bench.sent, 1 + 3 * HOSTS);
	assert_in_range(bench.most_queued, 2, 32);
	bench.status.state = SM_STANDBY;
	run_rounds(3);
	bench.status.state = SM_MASTER;
	perfmgr_set_interval(bench.performance, 0);
	run_rounds(3);
	assert_int_equal(bench.sent, 1 + 3 * HOSTS);
}

static void narrow_counters_are_cleared_and_counted_once(void **state)
{
	bench.symbol_errors = 100;
	run_rounds(1);
	assert_int_equal(bench.sets, 0);
	bench.symbol_errors = 30; /* Cleared by another, or rebooted. */
	run_rounds(1);
	assert_int_equal(total(COUNTER_SYMBOL_ERRORS), 130);
	bench.symbol_errors = 40030;
	bench.ignores_sets = true;
	run_rounds(2);
	bench.ignores_sets = false;
	run_rounds(1);
	assert_int_equal(bench.symbol_errors, 0);
	bench.symbol_errors = 50000;
	run_rounds(1);
	assert_int_equal(total(COUNTER_SYMBOL_ERRORS), 90130);
}

static void wide_counters_wrap_and_need_no_clearing(void **state)
{
	bench.capabilities = 1 << 9;
	bench.capabilities2 = 1 << 1;
	bench.words = UINT64_MAX - 99;
	bench.symbol_errors = 1000000;
	run_rounds(1);
	assert_int_equal(total(COUNTER_SYMBOL_ERRORS), 1000000);
	assert_int_equal(bench.problems.count, 0);
	counter_totals_clear(&bench.counter_totals, bench.host);
	bench.words = 500;
	run_rounds(1);
	assert_int_equal(total(COUNTER_TRANSMIT_BYTES), 2400);
	assert_float_equal(
		bench.counter_totals.counters.ports[bench.host].rates[COUNTER_TRANSMIT_BYTES], 40,
		0.1);
	assert_int_equal(bench.sets, 0);
}

static void follows_redirection_and_shuns_silence(void **state)
{
	bench.redirects = true;
	bench.symbol_errors = 7;
	run_rounds(1);
	assert_int_equal(total(COUNTER_SYMBOL_ERRORS), 7);
	bench.is_silent = true;
	bench.sent_to_host = 0;
	run_rounds(16);
	assert_int_equal(bench.sent_to_host, 5);
	bench.is_silent = false;
	bench.symbol_errors = 9;
	run_rounds(8);
	assert_int_equal(total(COUNTER_SYMBOL_ERRORS), 9);
}

static void only_errors_that_matter_are_a_problem_until_they_stop(void **state)
{
	for (int i = 0; i < 3; i++, bench.symbol_errors++)
		run_rounds(1);
	bench.symbol_errors += 500;
	bench.link_downs++;
	run_rounds(1);
	assert_int_equal(bench.problems.count, 0);
	bench.symbol_errors += 10;
	run_rounds(3);
	assert_int_equal(bench.problems.count, 1);
	assert_contains(bench.problems.list[0].message, "counted 10 symbol errors");
	for (unsigned i = 0; i < 2; i++) {
		bench.receive_errors++;
		run_rounds(1);
		assert_int_equal(bench.problems.count, i);
	}
	bench.status.state = SM_STANDBY;
	run_rounds(1);
	assert_int_equal(bench.problems.count, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(is_paced_and_gives_way_to_repairs),
		TEST(narrow_counters_are_cleared_and_counted_once),
		TEST(wide_counters_wrap_and_need_no_clearing),
		TEST(follows_redirection_and_shuns_silence),
		TEST(only_errors_that_matter_are_a_problem_until_they_stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
