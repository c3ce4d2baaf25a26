/* The SA and the sweep stay responsive while one host floods the SA with queries. */
#include "tests/soak/harness/scenario.h"

#include "mad/smp.h"
#include "sim/hosts/sa_client.h"
#include "util/alloc.h"

/* Computation takes no virtual time, so each turn of the manager is made to last this long. */
enum { RUN_US = 500 };

static struct flood {
	struct testbed *testbed;
	struct host_client client, other;
	unsigned sent, busy_runs;
} flood;

static unsigned answers;

static void on_answer(struct host_query *query, const uint8_t *reply)
{
	assert_non_null(reply);
	assert_int_equal(get16(reply + MAD_STATUS), 0);
	answers++;
}

/* The flooding host never acknowledges an RMPP transfer, as its agent has no RMPP. */
static void send_flood(unsigned count)
{
	static const uint16_t requests[][2] = {
		{ UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC },
		{ UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_SLVL_REC },
		{ UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC },
	};
	uint8_t info[SMP_DATA_SIZE];

	sim_port_info(flood.testbed->sim, flood.client.port, info);
	for (; count; count--, flood.sent++) {
		const uint16_t *request = requests[flood.sent % ARRAY_SIZE(requests)];
		uint8_t umad[sizeof(struct ib_user_mad) + MAD_SIZE] = { 0 };
		uint8_t *mad = umad + sizeof(struct ib_user_mad);
		struct ib_user_mad header = {
			.agent_id = flood.client.agent,
			.addr = { .qpn = htobe32(1),
				  .lid = htobe16(field_get(info, IB_PORT_SMLID_F)) },
		};

		memcpy(umad, &header, sizeof(header));
		put32(mad, 0x01030200 | request[0]);
		put32(mad + MAD_TID_LOW, flood.sent);
		put16(mad + MAD_ATTRIBUTE, request[1]);
		assert_int_equal(sim_file_write(flood.client.file, umad, sizeof(umad)),
				 sizeof(umad));
	}
}

/* Replaces the harness's wake-up timer, so that the manager runs at most once in RUN_US. */
static void (*run_sm_harness)(struct sim_timer *timer);

static void run_slowly(struct sim_timer *timer)
{
	struct sim_clock *clock = sim_clock(flood.testbed->sim);
	uint64_t free_ns = flood.testbed->harness->last_run_ns + SIM_US(RUN_US);

	if (clock->now_ns < free_ns) {
		sim_timer_set(clock, timer, free_ns);
		return;
	}
	flood.busy_runs++;
	run_sm_harness(timer);
}

static void a_flood_delays_neither_another_host_nor_a_repair(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:8,16,8", NULL);
	static struct host_query query = { on_answer, .method = UMAD_METHOD_GET,
					   .attribute = UMAD_SA_ATTR_PATH_REC };
	struct error err;

	flood.testbed = testbed;
	run_sm_harness = testbed->harness->wake.fire;
	testbed->harness->wake.fire = run_slowly;
	host_client_open(&flood.client, testbed->sim, testbed->kernel,
			 scenario_port(testbed, "h00020"), 0);
	host_client_open(&flood.other, testbed->sim, testbed->kernel,
			 scenario_port(testbed, "h00100"), 0);
	for (unsigned round = 1; round <= 50; round++) {
		send_flood(1500);
		if (round == 10) {
			sim_unlink(testbed->sim, scenario_port(testbed, "leaf9:12"));
			assert_true(scenario_lost_pairs(testbed) > 0);
		}
		host_client_ask(&flood.other, &query, 1000);
		testbed_run(testbed, SIM_US(4 * RUN_US));
		assert_int_equal(answers, round);
	}
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	assert_in_range(flood.busy_runs, 190, 201); /* The manager was never idle. */
	testbed->harness->wake.fire = run_sm_harness;
	assert_int_equal(testbed_converge(testbed, SIM_S(1), &err), 0);
}

static int end_flood(void **state)
{
	host_client_close(&flood.client);
	host_client_close(&flood.other);
	return scenario_end(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_flood_delays_neither_another_host_nor_a_repair,
					  end_flood),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
