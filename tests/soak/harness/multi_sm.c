#include "tests/soak/harness/multi_sm.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/faults.h"
#include "util/alloc.h"
#include "util/log.h"

#define PATIENCE_NS SIM_S(150)
/* The least master_timeout_s: after so long, anybody may have taken over. */
#define STALL_NS SIM_S(3)
#define SHARED UINT32_MAX

static struct label label_of(const struct member *member)
{
	return port_label(world_truth(member->council->world), member->rider->port);
}

static void note_fault(struct council *council, uint32_t port, const char *what)
{
	if (council->has_fault)
		return;
	council->has_fault = true;
	error_format(&council->fault, "at %.6f, %s %s", (double)world_now(council->world) / 1e9,
		     port_label(world_truth(council->world), port).text, what);
	log_info("WRONG: %s", council->fault.text);
}

/* LIDs */

static void watch_lids(struct sim_observer *observer, uint32_t port, uint16_t attribute,
		       uint32_t modifier)
{
	struct council *council = CONTAINER_OF(observer, struct council, observer);
	const struct port *end = &world_truth(council->world)->ports[port];
	uint16_t old = council->lids[port];
	bool collided = false;

	if (attribute != UMAD_SM_ATTR_PORT_INFO || !end->lid || end->lid == old)
		return;
	for (unsigned i = 0; i < 1u << end->lmc; i++) {
		uint32_t *holder = &council->holders[end->lid + i];

		*holder = !*holder || *holder == port + 1 ? port + 1 : SHARED;
		collided |= council->holders[old + i] == SHARED;
	}
	council->lids[port] = end->lid;
	if (!old || !council->in_use[port])
		return;
	council->in_use[port] = false;
	log_info("LID: %s from %u to %u", port_label(world_truth(council->world), port).text, old,
		 end->lid);
	council->moved_lids++;
	if (!collided)
		note_fault(council, port, "lost a LID that no other port has had");
}

/* A LID is in use from when its port has an Active link, until the port reboots. */
static void note_lids_in_use(struct council *council)
{
	const struct fabric *truth = world_truth(council->world);

	for (uint32_t port = 0; port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].state == PORT_ACTIVE)
			council->in_use[fabric_end_port_of(truth, port)] = true;
	for (uint32_t port = 0; port < truth->port_count; port++)
		council->in_use[port] &= truth->ports[port].lid != 0;
}

/* Packets */

static bool is_smp(const uint8_t *mad, uint8_t method)
{
	return mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE && mad[MAD_METHOD] == method;
}

/* Whether links in at least that state lead from one port to the other. */
static bool joins(const struct council *council, uint32_t a, uint32_t b, enum port_state least)
{
	const struct fabric *truth = world_truth(council->world);
	bool *seen = xcalloc(truth->port_count, sizeof(*seen));
	uint32_t *ends = xcalloc(truth->port_count, sizeof(*ends));
	size_t count = 1;

	ends[0] = a;
	seen[a] = true;
	for (size_t i = 0; i < count; i++) {
		const struct node *node = fabric_node_of(truth, ends[i]);
		uint32_t last = ends[i] + (node->type == NODE_SWITCH ? node->port_count : 0);

		for (uint32_t out = ends[i]; out <= last; out++) {
			uint32_t peer = truth->ports[out].peer;
			bool passes = peer != NO_INDEX && truth->ports[out].state >= least;
			uint32_t end = passes ? fabric_end_port_of(truth, peer) : a;

			if (!seen[end])
				ends[count++] = end;
			seen[end] = true;
		}
	}

	bool found = seen[b];

	free(ends);
	free(seen);
	return found;
}

static bool is_cut_off_from_all(const struct member *member)
{
	const struct council *council = member->council;

	for (const struct member *other = council->members;
	     other < council->members + council->count; other++)
		if (other != member &&
		    joins(council, member->rider->port, other->rider->port, PORT_INIT))
			return false;
	return true;
}

static void watch_sent(struct rider_tap *tap, const uint8_t *mad)
{
	struct member *member = CONTAINER_OF(tap, struct member, tap);
	bool is_sm_info = get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_SM_INFO;

	/* Nobody can be heard while no link that is up leads to them. */
	if (member->owes_poll && is_cut_off_from_all(member))
		member->owes_poll = false;
	member->has_polled |= is_sm_info && is_smp(mad, UMAD_METHOD_GET);
	/* A Set of NodeInfo only tries an M_Key. */
	if (is_sm_info || !is_smp(mad, UMAD_METHOD_SET) ||
	    get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_NODE_INFO)
		return;
	member->writes++;
	if (get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_PORT_INFO)
		note_lids_in_use(member->council);
	if (member->owes_poll)
		note_fault(member->council, member->rider->port,
			   "wrote after a stall, before it had heard its peers");
}

static void watch_received(struct rider_tap *tap, uint8_t *mad, size_t length)
{
	struct member *member = CONTAINER_OF(tap, struct member, tap);

	/* One that has stepped down goes through the whole election again. */
	member->owes_poll &= member_is_master(member);
	if (member->has_polled && mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	    get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_SM_INFO)
		member->owes_poll = false;
}

/* Members */

static struct member *seat(struct council *council, struct rider *rider)
{
	assert(council->count < MAX_MEMBERS);

	struct member *member = &council->members[council->count++];

	*member = (struct member){ council, rider, .tap = { watch_received, .send = watch_sent } };
	rider->tap = &member->tap;
	return member;
}

struct council *council_create(struct world *world)
{
	struct council *council = xcalloc(1, sizeof(*council));

	council->world = world;
	council->lids = xcalloc(world_truth(world)->port_count, sizeof(*council->lids));
	council->in_use = xcalloc(world_truth(world)->port_count, sizeof(bool));
	council->holders = xcalloc(UINT16_MAX + 1, sizeof(*council->holders));
	council->observer.applied = watch_lids;
	sim_observe(world->sim, &council->observer);
	rider_stop(seat(council, world->rider)->rider);
	return council;
}

struct member *council_add(struct council *council, uint32_t port, struct config *config)
{
	struct world *world = council->world;

	return seat(council,
		    rider_create(world->sim, world->kernel, port, config, rng_next(&world->rng)));
}

void council_destroy(struct council *council)
{
	for (size_t i = 1; i < council->count; i++)
		rider_destroy(council->members[i].rider);
	council->world->rider->tap = NULL;
	sim_observe(council->world->sim, NULL);
	free(council->holders);
	free(council->in_use);
	free(council->lids);
	free(council);
}

const struct sweep_status *member_status(const struct member *member)
{
	return manager_status(member->rider->manager);
}

bool member_is_master(const struct member *member)
{
	return member->rider->manager && member_status(member)->state == SM_MASTER;
}

bool member_is_live(const struct member *member)
{
	const struct rider *rider = member->rider;
	const struct port *port = &sim_fabric(rider->sim)->ports[rider->port];

	return rider->manager && !rider->frozen &&
	       sim_kernel_has_device(rider->kernel, port->node) &&
	       (!port->number || port->peer != NO_INDEX);
}

void member_start(struct member *member)
{
	member->owes_poll = false;
	rider_start(member->rider);
}

void member_yield(struct member *member, bool yielding)
{
	manager_set_yielding(member->rider->manager, yielding);
	rider_wake(member->rider);
}

void member_freeze(struct member *member, bool frozen)
{
	uint64_t now_ns = world_now(member->council->world);

	if (frozen) {
		bool has_peers = member_is_master(member) && member_status(member)->manager_count;

		member->frozen_ns = has_peers ? now_ns : 0;
	} else if (member->frozen_ns && now_ns >= member->frozen_ns + STALL_NS) {
		member->owes_poll = true;
		member->has_polled = false;
	}
	rider_freeze(member->rider, frozen);
}

void council_pause(struct council *council, unsigned doublings)
{
	uint64_t least = SIM_US(100) << rng_below(&council->world->rng, doublings);

	world_run(council->world, least + rng_next(&council->world->rng) % least);
}

/* Parts */

void council_mend_cables(struct council *council)
{
	struct world *world = council->world;
	const struct fabric *truth = world_truth(world);

	log_info("FAULT: mend every cable");
	for (uint32_t port = 0; port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].peer == NO_INDEX)
			sim_relink(world->sim, port);
}

void council_split_or_heal(struct council *council)
{
	struct world *world = council->world;
	const struct fabric *truth = world_truth(world);

	if (rng_chance(&world->rng, 0.4)) {
		council_mend_cables(council);
		return;
	}

	bool *side = xcalloc(truth->node_count, sizeof(*side));

	log_info("FAULT: split the fabric");
	for (uint32_t node = 0; node < truth->node_count; node++)
		side[node] = rng_chance(&world->rng, 0.5);
	for (uint32_t port = 0; port < truth->port_count; port++) {
		uint32_t peer = truth->ports[port].peer;

		if (peer != NO_INDEX && fabric_is_switch_port(truth, port) &&
		    fabric_is_switch_port(truth, peer) &&
		    side[truth->ports[port].node] != side[truth->ports[peer].node])
			sim_unlink(world->sim, port);
	}
	free(side);
}

bool council_connects(const struct council *council, uint32_t a, uint32_t b)
{
	return joins(council, a, b, PORT_DOWN);
}

/* Among managers that all yield, whoever has the subnet keeps it. */
static bool has_better_claim(const struct member *a, const struct member *b)
{
	const struct port *ports = world_truth(a->council->world)->ports;
	unsigned priority_a = a->rider->config->priority, priority_b = b->rider->config->priority;
	bool a_yields = member_status(a)->yielding, b_yields = member_status(b)->yielding;

	if (a_yields || b_yields)
		return b_yields && (!a_yields || member_is_master(a));
	if (priority_a != priority_b)
		return priority_a > priority_b;
	return ports[a->rider->port].guid < ports[b->rider->port].guid;
}

struct member *council_favourite(struct council *council, uint32_t port,
				 const struct member *except)
{
	struct member *best = NULL;

	for (size_t i = 0; i < council->count; i++) {
		struct member *member = &council->members[i];

		if (member != except && member_is_live(member) &&
		    council_connects(council, port, member->rider->port) &&
		    (!best || has_better_claim(member, best)))
			best = member;
	}
	return best;
}

/* Checks */

static int check_master(const struct member *master, struct error *err)
{
	struct world *world = master->council->world;
	struct rider *first = world->rider;
	struct error cause;

	world->rider = master->rider;

	int rc = world_check(world, &cause);

	world->rider = first;
	return rc ? error_set(err, rc, "under %s, %s", label_of(master).text, cause.text) : 0;
}

static bool lists(const struct member *member, const struct member *other)
{
	const struct sweep_status *status = member_status(member);
	uint64_t guid = world_truth(member->council->world)->ports[other->rider->port].guid;

	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].guid == guid)
			return (status->managers[i].state == SM_MASTER) == member_is_master(other);
	return false;
}

static int check_standby(const struct member *standby, const struct member *master,
			 struct error *err)
{
	const struct sweep_status *status = member_status(standby);

	if (status->state != SM_STANDBY)
		return error_set(err, -EINVAL, "%s is %s (%s), and should stand by for %s",
				 label_of(standby).text, sm_state_name(status->state),
				 status->reason, label_of(master).text);
	if (!lists(standby, master) || !lists(master, standby))
		return error_set(err, -EINVAL, "%s and its master %s do not both list the other",
				 label_of(standby).text, label_of(master).text);
	return 0;
}

int council_check(struct council *council, struct error *err)
{
	int rc = council->has_fault ? error_set(err, -EINVAL, "%s", council->fault.text) : 0;

	for (size_t i = 0; i < council->count && !rc; i++) {
		const struct member *member = &council->members[i];

		if (!member_is_live(member))
			continue;

		const struct member *master = council_favourite(council, member->rider->port, NULL);

		rc = member == master ? check_master(master, err)
				      : check_standby(member, master, err);
	}
	return rc;
}

int council_converge(struct council *council, struct error *err)
{
	uint64_t deadline_ns = world_now(council->world) + PATIENCE_NS;
	int rc;

	do {
		world_run(council->world, SIM_S(1));
		rc = council_check(council, err);
	} while (rc && !council->has_fault && world_now(council->world) < deadline_ns);
	return rc;
}
