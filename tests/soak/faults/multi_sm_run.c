#include "tests/soak/faults/multi_sm_run.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "sim/faults.h"
#include "tests/soak/faults/master_faults.h"
#include "tests/soak/faults/m_key_rotation.h"
#include "tests/soak/faults/random_faults.h"
#include "util/alloc.h"
#include "util/log.h"

enum { PAUSE_DOUBLINGS = 18 }; /* Up to half a minute. */

/* Kinds of trouble, as bits. */
enum { KILLS = 1, YIELDS = 2, STALLS = 4, OUTAGES = 8, SPLITS = 16, ALL_TROUBLE = 31 };

static void tell(const struct member *member, const char *what)
{
	log_info("FAULT: %s %s", what,
		 port_label(sim_fabric(member->rider->sim), member->rider->port).text);
}

static struct rng *rng_of(const struct council *council)
{
	return &council->world->rng;
}

/* Seating */

/* An end port on a node that has no manager yet, if a few tries find one. */
static uint32_t free_port(const struct council *council)
{
	const struct fabric *truth = world_truth(council->world);

	for (uint32_t tries = 0; tries < 8 * truth->port_count; tries++) {
		uint32_t port = rng_below(rng_of(council), truth->port_count);
		bool is_free = fabric_is_live_end_port(truth, port);

		for (size_t i = 0; i < council->count; i++)
			is_free &= truth->ports[council->members[i].rider->port].node !=
				   truth->ports[port].node;
		if (is_free)
			return port;
	}
	return NO_INDEX;
}

static void seat_all(struct council *council, struct rng config_rng)
{
	struct world *world = council->world;
	unsigned timeout_s = rng_chance(&world->rng, 0.5) ? 15 : 3 + rng_below(&world->rng, 6);

	for (unsigned more = 1 + rng_below(&world->rng, MAX_MEMBERS - 1); more--;) {
		uint32_t port = free_port(council);
		struct rng same = config_rng;

		if (port != NO_INDEX)
			council_add(council, port,
				    storm_config(&same, world->tenancy, world_truth(world)));
	}
	for (size_t i = 0; i < council->count; i++) {
		struct member *member = &council->members[i];
		struct config *config = member->rider->config;

		config->priority = 7 * rng_below(&world->rng, 3);
		config->standby_only = rng_chance(&world->rng, 0.2);
		config->master_timeout_s = timeout_s;
		log_info("a manager with priority %u%s is on %s", config->priority,
			 config->standby_only ? ", standby only," : "",
			 port_label(world_truth(world), member->rider->port).text);
		member_start(member);
		if (rng_chance(&world->rng, 0.5))
			council_pause(council, PAUSE_DOUBLINGS);
	}
}

/* Trouble. Each kind undoes itself when it strikes the same member again. */

static void kill_or_start(struct member *member)
{
	tell(member, member->rider->manager ? "kill" : "start");
	if (member->rider->manager)
		rider_stop(member->rider);
	else
		member_start(member);
}

static void yield_or_resume(struct member *member)
{
	if (!member->rider->manager || member->rider->frozen)
		return;
	tell(member, member_status(member)->yielding ? "resume" : "yield");
	member_yield(member, !member_status(member)->yielding);
}

static void freeze_or_thaw(struct member *member)
{
	if (!member->rider->manager)
		return;
	tell(member, member->rider->frozen ? "thaw" : "freeze");
	member_freeze(member, !member->rider->frozen);
}

static void cut_off_or_restore(struct member *member)
{
	struct rider *rider = member->rider;
	const struct port *port = &sim_fabric(rider->sim)->ports[rider->port];
	bool has_device = sim_kernel_has_device(rider->kernel, port->node);

	if (port->number && port->peer == NO_INDEX) {
		tell(member, "relink");
		sim_relink(rider->sim, rider->port);
	} else if (port->number && has_device && rng_chance(rng_of(member->council), 0.5)) {
		tell(member, "unlink");
		sim_unlink(rider->sim, rider->port);
	} else {
		tell(member, has_device ? "remove the device of" : "restore the device of");
		sim_kernel_remove_device(rider->kernel, port->node, has_device);
	}
}

static void split_or_heal(struct member *member)
{
	council_split_or_heal(member->council);
}

static void trouble(struct council *council)
{
	static void (*const strikes[])(struct member *) = { kill_or_start, yield_or_resume,
							    freeze_or_thaw, cut_off_or_restore,
							    split_or_heal };
	struct rng *rng = rng_of(council);
	unsigned kinds = 1 + rng_below(rng, ALL_TROUBLE);
	unsigned weather = rng_next(rng) & (STORM_CABLES | STORM_REBOOTS | STORM_LOSS);

	for (unsigned count = 1 + rng_below(rng, 12); count;) {
		unsigned pick = rng_below(rng, ARRAY_SIZE(strikes));

		if (!(kinds & 1u << pick))
			continue;
		council_pause(council, PAUSE_DOUBLINGS);
		strikes[pick](&council->members[rng_below(rng, council->count)]);
		storm_blow(council->world, weather, rng_below(rng, 3));
		count--;
	}
}

/* Some managers stay dead, or without a device, unless `wholly`. */
static void calm(struct council *council, bool wholly)
{
	for (size_t i = 0; i < council->count; i++) {
		struct member *member = &council->members[i];
		struct rider *rider = member->rider;

		if (rider->frozen)
			freeze_or_thaw(member);
		if (!wholly && rng_chance(rng_of(council), 0.3))
			continue;
		if (!rider->manager)
			kill_or_start(member);
		sim_kernel_remove_device(rider->kernel,
					 sim_fabric(rider->sim)->ports[rider->port].node, false);
	}
	if (wholly)
		council_mend_cables(council);
	else
		storm_calm(council->world);
}

/* The run */

static int settle(struct council *council, struct error *err)
{
	return council_converge(council, err) ?: drill_quiet(council, err);
}

static int drill(struct council *council, struct error *err)
{
	struct rng *rng = rng_of(council);
	struct member *master = council_favourite(council, council->world->rider->port, NULL);
	unsigned pick = rng_below(rng, DEPARTURE_KINDS + 2);

	if (!master)
		return 0;
	world_run(council->world, rng_below(rng, SIM_S(1)));
	if (pick < DEPARTURE_KINDS)
		return drill_takeover(master, pick, err);
	return pick == DEPARTURE_KINDS ? drill_busy_master(master, err)
				       : drill_lossy_master(master, 0.1, err);
}

static int run(struct council *council, struct error *err)
{
	int rc = 0;

	if (rng_chance(rng_of(council), 0.5))
		rc = settle(council, err) ?: drill(council, err);
	if (rc)
		return rc;
	trouble(council);
	calm(council, false);
	rc = settle(council, err);
	if (rc)
		return rc;
	calm(council, true);
	rc = settle(council, err);
	if (!rc && rng_chance(rng_of(council), 0.3))
		rc = rotation_run(council, err) ?: settle(council, err);
	return rc ?: drill(council, err);
}

int rivalry_run(struct world *world, struct rng config_rng, struct error *err)
{
	struct council *council = council_create(world);

	seat_all(council, config_rng);

	int rc = run(council, err);

	council_destroy(council);
	return rc;
}
