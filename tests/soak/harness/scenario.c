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

struct world *scenario_start(void **state, struct fabric *fabric, const char *const *settings)
{
	struct sim_options options = sim_default_options();

	return *state = world_create(fabric, &options, world_config(settings));
}

struct world *scenario_start_slow(void **state, const char *shape, struct config *config)
{
	struct sim_options options = sim_default_options();

	options.agent_ns = SIM_MS(1);
	return *state = world_create(scenario_shape(shape), &options, config);
}

static struct world *bring_up(struct world *world)
{
	scenario_converge(world);
	assert_int_equal(sim_stats(world->sim)->rejected_sets[SIM_REJECTED_VALUE], 0);
	assert_int_equal(sim_stats(world->sim)->rejected_sets[SIM_REJECTED_STATE], 0);
	world_run(world, SIM_S(2));
	scenario_clear_stats(world);
	return world;
}

struct world *scenario_up(void **state, const char *shape, const char *const *settings)
{
	return bring_up(scenario_start(state, scenario_shape(shape), settings));
}

struct world *scenario_up_slow(void **state, const char *shape, const char *const *settings)
{
	return bring_up(scenario_start_slow(state, shape, world_config(settings)));
}

int scenario_end(void **state)
{
	if (*state)
		world_destroy(*state);
	*state = NULL;
	return 0;
}

void scenario_converge(struct world *world)
{
	struct error err;

	if (world_converge(world, SIM_S(90), &err))
		fail_msg("%s", err.text);
}

void scenario_clear_stats(struct world *world)
{
	*sim_stats(world->sim) = (struct sim_stats){ 0 };
}

uint64_t scenario_gets(struct world *world)
{
	uint64_t gets = 0;

	for (unsigned attribute = 0; attribute < SIM_COUNTED_ATTRIBUTES; attribute++)
		gets += sim_stats(world->sim)->gets[attribute];
	return gets;
}

static bool is_active_host(const struct fabric *truth, uint32_t port)
{
	return fabric_node_of(truth, port)->type == NODE_ADAPTER &&
	       truth->ports[port].state == PORT_ACTIVE;
}

unsigned scenario_lost_pairs(const struct world *world)
{
	const struct fabric *truth = world_truth(world);
	unsigned lost = 0;

	for (uint32_t from = 0; from < truth->port_count; from++)
		for (uint32_t to = 0; is_active_host(truth, from) && to < truth->port_count; to++)
			lost += to != from && is_active_host(truth, to) &&
				sim_trace(world->sim, from, truth->ports[to].lid, 0xffff, 0) != to;
	return lost;
}

uint64_t scenario_await_repair(struct world *world)
{
	uint64_t began_ns = world_now(world);

	assert_int_not_equal(scenario_lost_pairs(world), 0);
	while (scenario_lost_pairs(world) && world_now(world) < began_ns + SIM_S(10))
		world_run(world, SIM_MS(5));
	assert_int_equal(scenario_lost_pairs(world), 0);
	return world_now(world) - began_ns;
}

void scenario_pause_background(struct world *world)
{
	struct sm_harness_worker *worker = &world->harness->background;

	for (int i = 0; i < 100000 && worker->worked == worker->count; i++)
		world_run(world, SIM_US(100));
	assert_true(worker->worked < worker->count);
	sim_timer_stop(sim_clock(world->sim), &worker->timer);
}

/* A thaw sets the workers' timers again. */
void scenario_resume_background(struct world *world)
{
	sm_harness_freeze(world->harness, false);
}

static struct place find(const struct world *world, const char *name)
{
	struct place place = { 0 };
	struct error err;

	if (fabric_lookup(world_truth(world), name, &place, &err))
		fail_msg("%s", err.text);
	return place;
}

uint32_t scenario_port(const struct world *world, const char *name)
{
	struct place place = find(world, name);
	const struct node *node = &world_truth(world)->nodes[place.node];

	return place.port != NO_INDEX ? place.port : node->first_port + (node->type != NODE_SWITCH);
}

uint32_t scenario_node(const struct world *world, const char *name)
{
	return find(world, name).node;
}

const char *scenario_problem(const struct sm_harness *harness, const char *kind)
{
	const struct problems *problems = manager_problems(harness->manager);

	for (size_t i = 0; i < problems->count; i++)
		if (!strcmp(problems->list[i].kind, kind))
			return problems->list[i].message;
	return "";
}
