#include "tests/soak/harness/scenario.h"

#include "fabric/lookup.h"
#include "fabric/topology/shape.h"

struct fabric *scenario_shape(const char *description)
{
	struct error err;
	struct fabric *fabric = shape_build(description, &err);

	if (!fabric)
		fail_msg("%s", err.text);
	return fabric;
}

struct testbed *scenario_start(void **state, struct fabric *fabric, const char *const *settings)
{
	struct sim_options options = sim_default_options();

	return *state = testbed_create(fabric, &options, testbed_config(settings));
}

struct testbed *scenario_start_slow(void **state, const char *shape, struct config *config)
{
	struct sim_options options = sim_default_options();

	options.agent_ns = SIM_MS(1);
	return *state = testbed_create(scenario_shape(shape), &options, config);
}

static struct testbed *bring_up(struct testbed *testbed)
{
	scenario_converge(testbed);
	assert_int_equal(sim_stats(testbed->sim)->rejected_sets[SIM_REJECTED_VALUE], 0);
	assert_int_equal(sim_stats(testbed->sim)->rejected_sets[SIM_REJECTED_STATE], 0);
	testbed_run(testbed, SIM_S(2));
	scenario_clear_stats(testbed);
	return testbed;
}

struct testbed *scenario_up(void **state, const char *shape, const char *const *settings)
{
	return bring_up(scenario_start(state, scenario_shape(shape), settings));
}

struct testbed *scenario_up_slow(void **state, const char *shape, const char *const *settings)
{
	return bring_up(scenario_start_slow(state, shape, testbed_config(settings)));
}

int scenario_end(void **state)
{
	if (*state)
		testbed_destroy(*state);
	*state = NULL;
	return 0;
}

void scenario_converge(struct testbed *testbed)
{
	struct error err;

	if (testbed_converge(testbed, SIM_S(90), &err))
		fail_msg("%s", err.text);
}

void scenario_clear_stats(struct testbed *testbed)
{
	*sim_stats(testbed->sim) = (struct sim_stats){ 0 };
}

uint64_t scenario_gets(struct testbed *testbed)
{
	uint64_t gets = 0;

	for (unsigned attribute = 0; attribute < SIM_COUNTED_ATTRIBUTES; attribute++)
		gets += sim_stats(testbed->sim)->gets[attribute];
	return gets;
}

static bool is_active_host(const struct fabric *truth, uint32_t port)
{
	return fabric_node_of(truth, port)->type == NODE_ADAPTER &&
	       truth->ports[port].state == PORT_ACTIVE;
}

unsigned scenario_lost_pairs(const struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	unsigned lost = 0;

	for (uint32_t from = 0; from < truth->port_count; from++)
		for (uint32_t to = 0; is_active_host(truth, from) && to < truth->port_count; to++)
			lost += to != from && is_active_host(truth, to) &&
				sim_trace(testbed->sim, from, fabric_lid_of(truth, to), 0xffff,
					  0) != to;
	return lost;
}

uint64_t scenario_await_repair(struct testbed *testbed)
{
	uint64_t began_ns = testbed_now(testbed);

	assert_int_not_equal(scenario_lost_pairs(testbed), 0);
	while (scenario_lost_pairs(testbed) && testbed_now(testbed) < began_ns + SIM_S(10))
		testbed_run(testbed, SIM_MS(5));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	return testbed_now(testbed) - began_ns;
}

void scenario_pause_background(struct testbed *testbed)
{
	struct sm_harness_worker *worker = &testbed->harness->background;

	for (int i = 0; i < 100000 && worker->worked == worker->count; i++)
		testbed_run(testbed, SIM_US(100));
	assert_true(worker->worked < worker->count);
	sim_timer_stop(sim_clock(testbed->sim), &worker->timer);
}

/* Unfreezing the harness sets the workers' timers again. */
void scenario_resume_background(struct testbed *testbed)
{
	sm_harness_freeze(testbed->harness, false);
}

static struct place find(const struct testbed *testbed, const char *name)
{
	struct place place = { 0 };
	struct error err;

	if (fabric_lookup(testbed_truth(testbed), name, &place, &err))
		fail_msg("%s", err.text);
	return place;
}

uint32_t scenario_port(const struct testbed *testbed, const char *name)
{
	struct place place = find(testbed, name);
	const struct node *node = &testbed_truth(testbed)->nodes[place.node];

	return place.port != NO_INDEX ? place.port : node->first_port + (node->type != NODE_SWITCH);
}

uint32_t scenario_node(const struct testbed *testbed, const char *name)
{
	return find(testbed, name).node;
}

const char *scenario_problem(const struct sm_harness *harness, const char *kind)
{
	const struct problems *problems = manager_problems(harness->manager);

	for (size_t i = 0; i < problems->count; i++)
		if (!strcmp(problems->list[i].kind, kind))
			return problems->list[i].message;
	return "";
}
