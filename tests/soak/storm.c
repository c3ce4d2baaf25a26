#include "tests/soak/storm.h"

#include <assert.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "fabric/shape.h"
#include "sim/faults.h"
#include "tests/soak/tenants.h"
#include "util/alloc.h"
#include "util/log.h"

static unsigned between(struct rng *rng, unsigned least, unsigned most)
{
	return least + rng_below(rng, most - least + 1);
}

/* Fabrics */

static char *random_shape(struct rng *rng)
{
	unsigned hosts = between(rng, 1, 3), a = between(rng, 2, 4), b = between(rng, 2, 4);
	unsigned c = between(rng, 1, 2);

	switch (rng_below(rng, 12)) {
	case 0:
		return xstrdup("pair");
	case 1:
		return xasprintf("tree:%u,%u,1", 20 * hosts, c);
	case 2:
	case 3:
		return xasprintf("tree3:%u,%u,2,%u,%u", hosts, a - 1, b, c);
	case 4:
		return xasprintf("torus:%u,%u,%u", hosts, a + 1, b);
	case 5:
		return xasprintf("hyperx:%u,%u,%u", hosts, a, b);
	case 6:
		return xasprintf("dragonfly:%u,%u,1", hosts, a);
	case 7:
		return xasprintf("dragonfly+:%u,2,2,%u", hosts, b);
	case 8:
		return xasprintf("random:%u,%u,4", hosts, a * b + 2);
	default:
		return xasprintf("tree:%u,%u,%u,%u", hosts + 1, a + 1, b - 1, c);
	}
}

static void vary_rates(struct fabric *fabric, struct rng *rng)
{
	enum link_speed usual = between(rng, SPEED_QDR, SPEED_XDR);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		if (peer != NO_INDEX && port < peer)
			fabric->ports[port].speed = fabric->ports[peer].speed =
				rng_chance(rng, 0.9) ? usual : between(rng, SPEED_QDR, SPEED_XDR);
	}
}

struct fabric *storm_fabric(struct rng *rng)
{
	char *shape = random_shape(rng);
	bool scramble = rng_chance(rng, 0.7), damage = rng_chance(rng, 0.3);
	char *description = xasprintf("%s --seed %u%s%s", shape, rng_below(rng, 1000000),
				      scramble ? " --scramble" : "", damage ? " --fail 0.1" : "");
	struct error err;
	struct fabric *fabric = shape_build(description, &err);

	log_info("fabric: %s", description);
	assert(fabric);
	free(description);
	free(shape);
	vary_rates(fabric, rng);
	do
		fabric->own_port = rng_below(rng, fabric->port_count);
	while (!fabric_is_live_end_port(fabric, fabric->own_port));
	log_info("the manager is on %s", port_label(fabric, fabric->own_port).text);
	return fabric;
}

struct config *storm_config(struct rng *rng, unsigned tenancy, const struct fabric *fabric)
{
	const char *lmc = rng_chance(rng, 0.8) ? "0" : rng_chance(rng, 0.5) ? "1" : "2";
	const char *max_smps = rng_chance(rng, 0.8) ? "32" : "2";
	const char *lifetime = rng_chance(rng, 0.5) ? "18" : "17";

	static const char *const engines[] = { "auto", "fattree", "fattree", "general" };
	const char *engine = engines[rng_below(rng, ARRAY_SIZE(engines))];

	/* The lowest rate lets a host join its broadcast group however its link is degraded. */
	struct config *config = world_config(
		(const char *[]){ "routing", engine, "lmc", lmc, "max_smps", max_smps, "ipoib_rate",
				  "2.5", "head_of_queue_lifetime", lifetime, NULL });

	tenants_configure(config, tenancy, fabric, rng);
	return config;
}

/* Faults */

static uint32_t any_node(struct world *world)
{
	return rng_below(&world->rng, world_truth(world)->node_count);
}

/* Switches are few among the nodes, and their faults matter most. */
static uint32_t any_victim(struct world *world)
{
	const struct fabric *truth = world_truth(world);

	if (truth->switch_count && rng_chance(&world->rng, 0.5))
		return truth->switches[rng_below(&world->rng, truth->switch_count)].node;
	return any_node(world);
}

static uint32_t any_port(struct world *world)
{
	const struct node *node = &world_truth(world)->nodes[any_victim(world)];

	return node->first_port + between(&world->rng, 1, node->port_count);
}

/* From a microsecond to a few seconds, each order of magnitude as likely as the next. */
static uint64_t any_time(struct world *world)
{
	uint64_t least = SIM_US(1) << rng_below(&world->rng, 22);

	return least + rng_below(&world->rng, least);
}

static void tell(struct world *world, const char *what, uint32_t port)
{
	log_info("FAULT: %s %s", what, port_label(world_truth(world), port).text);
}

static void tell_node(struct world *world, const char *what, uint32_t node)
{
	tell(world, what, world_truth(world)->nodes[node].first_port);
}

static void trouble_cable(struct world *world)
{
	uint32_t port = any_port(world);

	switch (world_truth(world)->ports[port].peer == NO_INDEX ? 0 : between(&world->rng, 1, 4)) {
	case 0:
		tell(world, "relink", port);
		sim_relink(world->sim, port);
		break;
	case 1:
		tell(world, "flap", port);
		sim_flap(world->sim, port, SIM_MS(between(&world->rng, 20, 500)), 3);
		break;
	case 2:
		tell(world, "degrade", port);
		sim_degrade(world->sim, port, 1);
		break;
	default:
		tell(world, "unlink", port);
		sim_unlink(world->sim, port);
	}
}

static void reboot(struct world *world)
{
	uint32_t node = any_victim(world);

	if (world_truth(world)->nodes[node].type == NODE_ADAPTER && rng_chance(&world->rng, 0.3)) {
		tell_node(world, "restart IPoIB on", node);
		sim_host_restart(world->hosts, fabric_port_at(world_truth(world), node, 1));
		return;
	}
	tell_node(world, "reboot", node);
	sim_reboot(world->sim, node, any_time(world));
}

/* Plugs two ports together, and then the two that they were cabled to. */
static void move_cables(struct world *world)
{
	const struct fabric *truth = world_truth(world);
	uint32_t a = any_port(world), b = any_port(world);
	uint32_t far_a = truth->ports[a].peer, far_b = truth->ports[b].peer;

	if (a == b || far_a == b)
		return;
	tell(world, "cable", a);
	tell(world, "   to", b);
	sim_unlink(world->sim, a);
	sim_unlink(world->sim, b);
	sim_link(world->sim, a, b);
	if (far_a != NO_INDEX && far_b != NO_INDEX)
		sim_link(world->sim, far_a, far_b);
}

static void silence(struct world *world)
{
	uint32_t node = any_victim(world);

	switch (rng_below(&world->rng, 3)) {
	case 0:
		tell_node(world, "mute", node);
		sim_mute(world->sim, node, true);
		break;
	case 1:
		tell_node(world, "drop every Set at", node);
		sim_impair(world->sim, node, &(struct sim_impairment){ 1, .sets_only = true });
		break;
	default:
		tell_node(world, "lose replies of", node);
		sim_impair(world->sim, node, &(struct sim_impairment){ .reply_loss = 0.5 });
	}
}

static void lose(struct world *world)
{
	struct sim_impairment impairment = { 0 };

	if (rng_chance(&world->rng, 0.5))
		impairment.jitter_ns = SIM_MS(between(&world->rng, 1, 100));
	else
		impairment.request_loss = impairment.reply_loss =
			between(&world->rng, 1, 10) / 100.0;
	log_info("FAULT: %s everywhere", impairment.jitter_ns ? "delay" : "loss");
	sim_impair(world->sim, NO_INDEX, &impairment);
}

static void duplicate(struct world *world)
{
	const struct fabric *truth = world_truth(world);
	uint32_t node = any_victim(world), original = any_victim(world);

	if (node == truth->ports[world->rider->port].node)
		return;
	tell_node(world, "duplicate", original);
	tell_node(world, "       at", node);
	sim_duplicate_guid(world->sim, node, original);
	world->twins[node] = true;
}

static void raise_trap(struct world *world)
{
	static const unsigned numbers[] = { 128, 129, 130, 131, 144, 145, 256, 257, 258, 259 };
	uint32_t port = any_port(world);

	tell(world, "trap from", port);
	sim_raise_trap(world->sim, port, numbers[rng_below(&world->rng, ARRAY_SIZE(numbers))]);
}

static void trouble_manager(struct world *world)
{
	struct rider *rider = world->rider;
	uint32_t node = world_truth(world)->ports[rider->port].node;

	switch (rng_below(&world->rng, 5)) {
	case 4:
		tell_node(world, "ask for a rebalance on", node);
		manager_request_rebalance(rider->manager);
		rider_wake(rider);
		break;
	case 0:
		tell_node(world, "restart the manager on", node);
		rider_stop(rider);
		world_run(world, any_time(world));
		rider_start(rider);
		break;
	case 1:
		tell_node(world, "reload the manager on", node);
		rider_configure(rider,
				storm_config(&world->rng, world->tenancy, world_truth(world)));
		break;
	case 2:
		tell_node(world, "ask for a sweep on", node);
		manager_request_sweep(rider->manager);
		rider_wake(rider);
		break;
	default:
		tell_node(world, "reload the driver of", node);
		sim_kernel_remove_device(world->kernel, node, true);
		world_run(world, any_time(world));
		sim_kernel_remove_device(world->kernel, node, false);
	}
}

void storm_blow(struct world *world, unsigned kinds, unsigned count)
{
	static const struct {
		enum storm_kind kind;
		void (*strike)(struct world *world);
	} faults[] = {
		{ STORM_CABLES, trouble_cable },    { STORM_CABLES, trouble_cable },
		{ STORM_REBOOTS, reboot },	    { STORM_MOVES, move_cables },
		{ STORM_SILENCE, silence },	    { STORM_DUPLICATES, duplicate },
		{ STORM_TRAPS, raise_trap },	    { STORM_LOSS, lose },
		{ STORM_MANAGER, trouble_manager },
	};

	while (count && kinds) {
		size_t pick = rng_below(&world->rng, ARRAY_SIZE(faults));

		if (!(kinds & faults[pick].kind))
			continue;
		world_run(world, any_time(world));
		faults[pick].strike(world);
		count--;
	}
}

/* A manager without a link has nothing to converge on. */
static void connect_manager(struct world *world)
{
	const struct fabric *truth = world_truth(world);
	uint32_t own = world->rider->port;

	while (truth->ports[own].number && truth->ports[own].peer == NO_INDEX &&
	       sim_relink(world->sim, own) < 0) {
		uint32_t port = any_port(world);

		if (port != own) {
			sim_unlink(world->sim, port);
			sim_link(world->sim, own, port);
		}
	}
}

void storm_calm(struct world *world)
{
	const struct fabric *truth = world_truth(world);
	bool mend = rng_chance(&world->rng, 0.5);

	world_run(world, any_time(world));
	log_info("CALM");
	sim_impair(world->sim, NO_INDEX, &(struct sim_impairment){ 0 });
	for (uint32_t node = 0; node < truth->node_count; node++) {
		sim_mute(world->sim, node, false);
		if (world->twins[node])
			sim_duplicate_guid(world->sim, node, node);
		world->twins[node] = false;
	}
	world_run(world, SIM_S(10)); /* Flaps and reboots run their course. */
	for (uint32_t port = 0; mend && port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].peer == NO_INDEX)
			sim_relink(world->sim, port);
	connect_manager(world);
}
