#include "daemon/manager/answer_gate.h"
#include "mad/wire.h"
#include "tests/unit/unit.h"

enum { GET_RESP = 0x81, DELETE_RESP = 0x95, MCMEMBER = 0x38, PATH = 0x35 };

static struct answer_gate gate;
static uint64_t batch;
static unsigned sent;

static int count(struct sm_io *io, const struct mad_packet *packet)
{
	sent++;
	return 0;
}

static uint64_t awaited(struct answer_gate *asking)
{
	return batch;
}

static int setup(void **state)
{
	static struct sm_io wire = { .send = count };

	sent = 0;
	batch = 1;
	answer_gate_init(&gate, &wire, awaited);
	return 0;
}

static void answer(uint8_t method, uint16_t attribute)
{
	uint8_t mad[MAD_SIZE] = { [MAD_METHOD] = method };

	put16(mad + MAD_ATTRIBUTE, attribute);
	gate.io.send(&gate.io, &(struct mad_packet){ .bytes = mad, .length = sizeof(mad) });
}

static void test_each_waits_for_its_batch_and_paths_for_none(void **state)
{
	answer(GET_RESP, MCMEMBER);
	batch = 2;
	answer(DELETE_RESP, MCMEMBER);
	answer(GET_RESP, PATH);
	for (unsigned finished = 0; finished <= 2; finished++) {
		answer_gate_run(&gate, finished);
		assert_int_equal(sent, 1 + finished);
	}
	assert_false(gate.is_forced);
}

static void test_a_forced_gate_holds_nothing(void **state)
{
	answer(GET_RESP, MCMEMBER);
	gate.is_forced = true;
	answer_gate_run(&gate, 0);
	assert_int_equal(sent, 1);
	answer(GET_RESP, MCMEMBER);
	assert_int_equal(sent, 2);
}

static void test_the_queue_is_bounded(void **state)
{
	for (unsigned i = 0; i < MAX_HELD_ANSWERS; i++)
		answer(GET_RESP, MCMEMBER);
	assert_int_equal(sent, 0);
	answer(GET_RESP, MCMEMBER);
	assert_int_equal(sent, MAX_HELD_ANSWERS + 1);
	assert_true(gate.is_forced);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_each_waits_for_its_batch_and_paths_for_none, setup),
		cmocka_unit_test_setup(test_a_forced_gate_holds_nothing, setup),
		cmocka_unit_test_setup(test_the_queue_is_bounded, setup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
