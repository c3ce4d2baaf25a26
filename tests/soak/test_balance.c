/* What was out of use at a restart or takeover gets its share of the traffic back when it returns.
 */
#include <stdlib.h>

#include "daemon/drain_book.h"
#include "fabric/lookup.h"
#include "routing/quality.h"
#include "tests/soak/council.h"
#include "tests/soak/scene.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

enum trouble { DRAINED, DEAD, MUTE, FLAPPING };

struct example {
	const char *shape, *engine;
	const char *a_switch, *a_cable;
	double least_load, least_bandwidth; /* As shares of what they were. */
};

struct figures {
	uint64_t load; /* Pairs of hosts that use the switch or cable. */
	double random_bandwidth, shift_bandwidth;
};

struct stage {
	const struct example *example;
	const char *part;
	struct world *world;
	struct council *council;
	struct rider *master;
};

static uint32_t port_in_view(const struct stage *stage)
{
	const struct fabric *fabric = manager_view(stage->master->manager)->fabric;
	struct place place;
	struct error err;

	if (fabric_lookup(fabric, stage->part, &place, &err))
		fail_msg("%s", err.text);
	return place.port == NO_INDEX ? fabric->nodes[place.node].first_port : place.port;
}

/* The plan is what the emulator's switches hold, once the managers have converged. */
static struct figures measure(const struct stage *stage)
{
	struct error err;

	if (council_converge(stage->council, &err))
		fail_msg("%s", err.text);

	const struct view *view = manager_view(stage->master->manager);
	uint32_t port = port_in_view(stage);
	const struct port *ports = view->fabric->ports;
	uint64_t *routes = quality_count_routes(view->fabric, view->plan), load = 0;
	struct quality quality;

	assert_string_equal(view->plan->engine, stage->example->engine);
	if (ports[port].number)
		load = routes[port] + routes[ports[port].peer];
	for (unsigned i = 1;
	     !ports[port].number && i <= fabric_node_of(view->fabric, port)->port_count; i++)
		load += routes[port + i];
	free(routes);
	quality_measure(view->fabric, view->plan, &quality);
	return (struct figures){ load, quality.random_bandwidth, quality.shift_bandwidth };
}

static void set_drained(const struct stage *stage, bool drained)
{
	const struct fabric *fabric = manager_view(stage->master->manager)->fabric;
	struct drain_book *book = manager_drain_book(stage->master->manager);
	uint32_t port = port_in_view(stage);

	assert_int_equal(book->drains.count, !drained);
	if (drained)
		drain_book_add(book, &(struct drain){ fabric_node_of(fabric, port)->guid,
						      .number = fabric->ports[port].number });
	else
		drain_book_remove(book, 0);
	rider_wake(stage->master);
}

static void set_unplugged(const struct stage *stage, bool unplugged)
{
	const struct fabric *truth = world_truth(stage->world);
	uint32_t port = scene_port(stage->world, stage->part);
	unsigned last = truth->ports[port].number ? 0 : fabric_node_of(truth, port)->port_count;

	for (unsigned i = last > 0; i <= last; i++)
		(unplugged ? sim_unlink : sim_relink)(stage->world->sim, port + i);
}

static void set_trouble(const struct stage *stage, enum trouble trouble, bool begins)
{
	struct world *world = stage->world;

	if (trouble == DRAINED)
		set_drained(stage, begins);
	else if (trouble == DEAD)
		set_unplugged(stage, begins);
	else if (trouble == MUTE)
		sim_mute(world->sim, scene_node(world, stage->part), begins);
	else if (begins)
		sim_flap(world->sim, scene_port(world, stage->part), SIM_S(1), 50);
	world_run(world, SIM_S(30));
}

static struct config *config_for(const struct example *example, const char *priority)
{
	return world_config(
		(const char *[]){ "routing", example->engine, "priority", priority, NULL });
}

static void start(struct stage *stage, bool with_standby)
{
	struct sim_options options = sim_default_options();

	stage->world = world_create(scene_shape(stage->example->shape), &options,
				    config_for(stage->example, "9"));
	stage->council = council_create(stage->world);
	stage->master = stage->world->rider;
	if (with_standby) {
		council_add(stage->council, scene_port(stage->world, "h00001"),
			    config_for(stage->example, "5"));
	} else {
		free(stage->master->config->state_dir);
		stage->master->config->state_dir = xstrdup("state");
	}
	for (size_t i = 0; i < stage->council->count; i++)
		member_start(&stage->council->members[i]);
}

static void check(const struct example *example, const char *part, enum trouble trouble,
		  bool by_takeover)
{
	struct stage stage = { example, .part = part };
	void *scratch;

	scratch_enter(&scratch);
	start(&stage, by_takeover);

	struct figures before = measure(&stage);

	set_trouble(&stage, trouble, true);
	rider_stop(stage.master);
	stage.master = stage.council->members[by_takeover].rider;
	if (!by_takeover)
		member_start(stage.council->members);
	world_run(stage.world, SIM_S(30));
	assert_true(manager_view(stage.master->manager)->plan->adopted);
	set_trouble(&stage, trouble, false);

	struct figures after = measure(&stage);

	if ((double)after.load < example->least_load * (double)before.load ||
	    after.random_bandwidth < example->least_bandwidth * before.random_bandwidth ||
	    after.shift_bandwidth < example->least_bandwidth * before.shift_bandwidth)
		fail_msg("%s, trouble %d, takeover %d: load %.0f of %.0f, bandwidth %.3f of %.3f, "
			 "and for shifts %.3f of %.3f",
			 part, trouble, by_takeover, (double)after.load, (double)before.load,
			 after.random_bandwidth, before.random_bandwidth, after.shift_bandwidth,
			 before.shift_bandwidth);
	council_destroy(stage.council);
	world_destroy(stage.world);
	scratch_leave(&scratch);
}

static void check_all(const struct example *example)
{
	for (int by_takeover = 0; by_takeover < 2; by_takeover++) {
		check(example, example->a_switch, DRAINED, by_takeover);
		check(example, example->a_switch, DEAD, by_takeover);
		check(example, example->a_switch, MUTE, by_takeover);
		check(example, example->a_cable, DRAINED, by_takeover);
		check(example, example->a_cable, DEAD, by_takeover);
		check(example, example->a_cable, FLAPPING, by_takeover);
	}
}

static void fattree_restores_a_tree_in_full(void **state)
{
	check_all(&(struct example){ "tree:4,6,4", "fattree", "spine2", "leaf3:6", 1, 1 });
}

static void fattree_restores_three_levels(void **state)
{
	check_all(&(struct example){ "tree3:3,3,3,3,3", "fattree", "core1-1", "mid1-2:5", 0.9,
				     0.99 });
}

static void general_restores_a_tree(void **state)
{
	check_all(&(struct example){ "tree:6,8,6", "general", "spine2", "leaf3:8", 0.8, 0.95 });
}

static void general_restores_a_torus(void **state)
{
	check_all(&(struct example){ "torus:2,4,4", "general", "sw2-1", "sw1-2:4", 0.7, 0.95 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fattree_restores_a_tree_in_full),
		cmocka_unit_test(fattree_restores_three_levels),
		cmocka_unit_test(general_restores_a_tree),
		cmocka_unit_test(general_restores_a_torus),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
