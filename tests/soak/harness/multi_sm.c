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
	return port_label(world_truth(member->multi_sm->world), member->harness->port);
}

static void note_fault(struct multi_sm *multi_sm, uint32_t port, const char *what)
{
	if (multi_sm->has_fault)
		return;
	multi_sm->has_fault = true;
	error_format(&multi_sm->fault, "at %.6f, %s %s", (double)world_now(multi_sm->world) / 1e9,
		     port_label(world_truth(multi_sm->world), port).text, what);
	log_info("WRONG: %s", multi_sm->fault.text);
}

/* LIDs */

static void watch_lids(struct sim_observer *observer, uint32_t port, uint16_t attribute,
		       uint32_t modifier)
{
	struct multi_sm *multi_sm = CONTAINER_OF(observer, struct multi_sm, observer);
	const struct port *end = &world_truth(multi_sm->world)->ports[port];
	uint16_t old = multi_sm->lids[port];
	bool collided = false;

	if (attribute != UMAD_SM_ATTR_PORT_INFO || !end->lid || end->lid == old)
		return;
	for (unsigned i = 0; i < 1u << end->lmc; i++) {
		uint32_t *holder = &multi_sm->holders[end->lid + i];

		*holder = !*holder || *holder == port + 1 ? port + 1 : SHARED;
		collided |= multi_sm->holders[old + i] == SHARED;
	}
	multi_sm->lids[port] = end->lid;
	if (!old || !multi_sm->in_use[port])
		return;
	multi_sm->in_use[port] = false;
	log_info("LID: %s from %u to %u", port_label(world_truth(multi_sm->world), port).text, old,
		 end->lid);
	multi_sm->moved_lids++;
	if (!collided)
		note_fault(multi_sm, port, "lost a LID that no other port has had");
}

/* A LID is in use from when its port has an Active link, until the port reboots. */
static void note_lids_in_use(struct multi_sm *multi_sm)
{
	const struct fabric *truth = world_truth(multi_sm->world);

	for (uint32_t port = 0; port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].state == PORT_ACTIVE)
			multi_sm->in_use[fabric_end_port_of(truth, port)] = true;
	for (uint32_t port = 0; port < truth->port_count; port++)
		multi_sm->in_use[port] &= truth->ports[port].lid != 0;
}

/* Packets */

static bool is_smp(const uint8_t *mad, uint8_t method)
{
	return mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE && mad[MAD_METHOD] == method;
}

/* Whether links in at least that state lead from one port to the other. */
static bool joins(const struct multi_sm *multi_sm, uint32_t a, uint32_t b, enum port_state least)
{
	const struct fabric *truth = world_truth(multi_sm->world);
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
	const struct multi_sm *multi_sm = member->multi_sm;

	for (const struct member *other = multi_sm->members;
	     other < multi_sm->members + multi_sm->count; other++)
		if (other != member &&
		    joins(multi_sm, member->harness->port, other->harness->port, PORT_INIT))
			return false;
	return true;
}

static void watch_sent(struct sm_harness_tap *tap, const uint8_t *mad)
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
		note_lids_in_use(member->multi_sm);
	if (member->owes_poll)
		note_fault(member->multi_sm, member->harness->port,
			   "wrote after a stall, before it had heard its peers");
}

static void watch_received(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	struct member *member = CONTAINER_OF(tap, struct member, tap);

	/* One that has stepped down goes through the whole election again. */
	member->owes_poll &= member_is_master(member);
	if (member->has_polled && mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	    get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_SM_INFO)
		member->owes_poll = false;
}

/* Members */

static struct member *seat(struct multi_sm *multi_sm, struct sm_harness *harness)
{
	assert(multi_sm->count < MAX_MEMBERS);

	struct member *member = &multi_sm->members[multi_sm->count++];

	*member =
		(struct member){ multi_sm, harness, .tap = { watch_received, .send = watch_sent } };
	harness->tap = &member->tap;
	return member;
}

struct multi_sm *multi_sm_create(struct world *world)
{
	struct multi_sm *multi_sm = xcalloc(1, sizeof(*multi_sm));

	multi_sm->world = world;
	multi_sm->lids = xcalloc(world_truth(world)->port_count, sizeof(*multi_sm->lids));
	multi_sm->in_use = xcalloc(world_truth(world)->port_count, sizeof(bool));
	multi_sm->holders = xcalloc(UINT16_MAX + 1, sizeof(*multi_sm->holders));
	multi_sm->observer.applied = watch_lids;
	sim_observe(world->sim, &multi_sm->observer);
	sm_harness_stop(seat(multi_sm, world->harness)->harness);
	return multi_sm;
}

struct member *multi_sm_add(struct multi_sm *multi_sm, uint32_t port, struct config *config)
{
	struct world *world = multi_sm->world;

	return seat(multi_sm, sm_harness_create(world->sim, world->kernel, port, config,
						rng_next(&world->rng)));
}

void multi_sm_destroy(struct multi_sm *multi_sm)
{
	for (size_t i = 1; i < multi_sm->count; i++)
		sm_harness_destroy(multi_sm->members[i].harness);
	multi_sm->world->harness->tap = NULL;
	sim_observe(multi_sm->world->sim, NULL);
	free(multi_sm->holders);
	free(multi_sm->in_use);
	free(multi_sm->lids);
	free(multi_sm);
}

const struct sweep_status *member_status(const struct member *member)
{
	return manager_status(member->harness->manager);
}

bool member_is_master(const struct member *member)
{
	return member->harness->manager && member_status(member)->state == SM_MASTER;
}

bool member_is_live(const struct member *member)
{
	const struct sm_harness *harness = member->harness;
	const struct port *port = &sim_fabric(harness->sim)->ports[harness->port];

	return harness->manager && !harness->frozen &&
	       sim_kernel_has_device(harness->kernel, port->node) &&
	       (!port->number || port->peer != NO_INDEX);
}

void member_start(struct member *member)
{
	member->owes_poll = false;
	sm_harness_start(member->harness);
}

void member_yield(struct member *member, bool yielding)
{
	manager_set_yielding(member->harness->manager, yielding);
	sm_harness_wake(member->harness);
}

void member_freeze(struct member *member, bool frozen)
{
	uint64_t now_ns = world_now(member->multi_sm->world);

	if (frozen) {
		bool has_peers = member_is_master(member) && member_status(member)->manager_count;

		member->frozen_ns = has_peers ? now_ns : 0;
	} else if (member->frozen_ns && now_ns >= member->frozen_ns + STALL_NS) {
		member->owes_poll = true;
		member->has_polled = false;
	}
	sm_harness_freeze(member->harness, frozen);
}

void multi_sm_pause(struct multi_sm *multi_sm, unsigned doublings)
{
	uint64_t least = SIM_US(100) << rng_below(&multi_sm->world->rng, doublings);

	world_run(multi_sm->world, least + rng_next(&multi_sm->world->rng) % least);
}

/* Parts */

void multi_sm_mend_cables(struct multi_sm *multi_sm)
{
	struct world *world = multi_sm->world;
	const struct fabric *truth = world_truth(world);

	log_info("FAULT: mend every cable");
	for (uint32_t port = 0; port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].peer == NO_INDEX)
			sim_relink(world->sim, port);
}

void multi_sm_split_or_heal(struct multi_sm *multi_sm)
{
	struct world *world = multi_sm->world;
	const struct fabric *truth = world_truth(world);

	if (rng_chance(&world->rng, 0.4)) {
		multi_sm_mend_cables(multi_sm);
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

bool multi_sm_connects(const struct multi_sm *multi_sm, uint32_t a, uint32_t b)
{
	return joins(multi_sm, a, b, PORT_DOWN);
}

/* Among managers that all yield, whoever has the subnet keeps it. */
static bool has_better_claim(const struct member *a, const struct member *b)
{
	const struct port *ports = world_truth(a->multi_sm->world)->ports;
	unsigned priority_a = a->harness->config->priority,
		 priority_b = b->harness->config->priority;
	bool a_yields = member_status(a)->yielding, b_yields = member_status(b)->yielding;

	if (a_yields || b_yields)
		return b_yields && (!a_yields || member_is_master(a));
	if (priority_a != priority_b)
		return priority_a > priority_b;
	return ports[a->harness->port].guid < ports[b->harness->port].guid;
}

struct member *multi_sm_favourite(struct multi_sm *multi_sm, uint32_t port,
				  const struct member *except)
{
	struct member *best = NULL;

	for (size_t i = 0; i < multi_sm->count; i++) {
		struct member *member = &multi_sm->members[i];

		if (member != except && member_is_live(member) &&
		    multi_sm_connects(multi_sm, port, member->harness->port) &&
		    (!best || has_better_claim(member, best)))
			best = member;
	}
	return best;
}

/* Checks */

static int check_master(const struct member *master, struct error *err)
{
	struct world *world = master->multi_sm->world;
	struct sm_harness *first = world->harness;
	struct error cause;

	world->harness = master->harness;

	int rc = world_check(world, &cause);

	world->harness = first;
	return rc ? error_set(err, rc, "under %s, %s", label_of(master).text, cause.text) : 0;
}

static bool lists(const struct member *member, const struct member *other)
{
	const struct sweep_status *status = member_status(member);
	uint64_t guid = world_truth(member->multi_sm->world)->ports[other->harness->port].guid;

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

int multi_sm_check(struct multi_sm *multi_sm, struct error *err)
{
	int rc = multi_sm->has_fault ? error_set(err, -EINVAL, "%s", multi_sm->fault.text) : 0;

	for (size_t i = 0; i < multi_sm->count && !rc; i++) {
		const struct member *member = &multi_sm->members[i];

		if (!member_is_live(member))
			continue;

		const struct member *master =
			multi_sm_favourite(multi_sm, member->harness->port, NULL);

		rc = member == master ? check_master(master, err)
				      : check_standby(member, master, err);
	}
	return rc;
}

int multi_sm_converge(struct multi_sm *multi_sm, struct error *err)
{
	uint64_t deadline_ns = world_now(multi_sm->world) + PATIENCE_NS;
	int rc;

	do {
		world_run(multi_sm->world, SIM_S(1));
		rc = multi_sm_check(multi_sm, err);
	} while (rc && !multi_sm->has_fault && world_now(multi_sm->world) < deadline_ns);
	return rc;
}
