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
/* The smallest master_timeout_s. After a stall this long, a standby may have taken over. */
#define STALL_NS SIM_S(3)
#define SHARED UINT32_MAX

static struct label label_of(const struct sm_instance *sm)
{
	return port_label(testbed_truth(sm->multi_sm->testbed), sm->harness->port);
}

static void note_fault(struct multi_sm *multi_sm, uint32_t port, const char *what)
{
	if (multi_sm->has_fault)
		return;
	multi_sm->has_fault = true;
	error_format(&multi_sm->fault, "at %.6f, %s %s",
		     (double)testbed_now(multi_sm->testbed) / 1e9,
		     port_label(testbed_truth(multi_sm->testbed), port).text, what);
	log_info("WRONG: %s", multi_sm->fault.text);
}

/* LIDs */

static void check_lid_write(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			    uint32_t modifier)
{
	struct multi_sm *multi_sm = CONTAINER_OF(observer, struct multi_sm, observer);
	const struct endpoint *end = fabric_endpoint_of(testbed_truth(multi_sm->testbed), port);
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
	log_info("LID: %s from %u to %u", port_label(testbed_truth(multi_sm->testbed), port).text,
		 old, end->lid);
	multi_sm->moved_lids++;
	if (!collided)
		note_fault(multi_sm, port, "lost a LID that no other port has had");
}

/* A LID is in use from when its port has an Active link, until the port reboots. */
static void note_lids_in_use(struct multi_sm *multi_sm)
{
	const struct fabric *truth = testbed_truth(multi_sm->testbed);

	for (uint32_t port = 0; port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].state == PORT_ACTIVE)
			multi_sm->in_use[fabric_end_port_of(truth, port)] = true;
	for (uint32_t port = 0; port < truth->port_count; port++)
		multi_sm->in_use[port] &= fabric_lid_of(truth, port) != 0;
}

/* Packets */

static bool is_smp(const uint8_t *mad, uint8_t method)
{
	return mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE && mad[MAD_METHOD] == method;
}

/* Whether the two ports are connected by links whose state is at least `least`. */
static bool are_connected(const struct multi_sm *multi_sm, uint32_t a, uint32_t b,
			  enum port_state least)
{
	const struct fabric *truth = testbed_truth(multi_sm->testbed);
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

static bool is_cut_off_from_all(const struct sm_instance *sm)
{
	const struct multi_sm *multi_sm = sm->multi_sm;

	for (const struct sm_instance *other = multi_sm->sms;
	     other < multi_sm->sms + multi_sm->count; other++)
		if (other != sm &&
		    are_connected(multi_sm, sm->harness->port, other->harness->port, PORT_INIT))
			return false;
	return true;
}

static void on_send(struct sm_harness_tap *tap, const uint8_t *mad)
{
	struct sm_instance *sm = CONTAINER_OF(tap, struct sm_instance, tap);
	bool is_sm_info = get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_SM_INFO;

	/* A master need not poll peers that no link leads to. */
	if (sm->owes_poll && is_cut_off_from_all(sm))
		sm->owes_poll = false;
	sm->has_polled |= is_sm_info && is_smp(mad, UMAD_METHOD_GET);
	/* A Set(NodeInfo) changes nothing: weftd sends it only to test an M_Key. */
	if (is_sm_info || !is_smp(mad, UMAD_METHOD_SET) ||
	    get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_NODE_INFO)
		return;
	sm->writes++;
	if (get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_PORT_INFO)
		note_lids_in_use(sm->multi_sm);
	if (sm->owes_poll)
		note_fault(sm->multi_sm, sm->harness->port,
			   "wrote after a stall, before it had heard its peers");
}

static void on_receive(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	struct sm_instance *sm = CONTAINER_OF(tap, struct sm_instance, tap);

	/* An SM that is no longer master goes through a full election before it writes again. */
	sm->owes_poll &= instance_is_master(sm);
	if (sm->has_polled && mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	    get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_SM_INFO)
		sm->owes_poll = false;
}

/* Instances */

static struct sm_instance *add_instance(struct multi_sm *multi_sm, struct sm_harness *harness)
{
	assert(multi_sm->count < MAX_SMS);

	struct sm_instance *sm = &multi_sm->sms[multi_sm->count++];

	*sm = (struct sm_instance){ multi_sm, harness, .tap = { on_receive, .send = on_send } };
	harness->tap = &sm->tap;
	return sm;
}

struct multi_sm *multi_sm_create(struct testbed *testbed)
{
	struct multi_sm *multi_sm = xcalloc(1, sizeof(*multi_sm));

	multi_sm->testbed = testbed;
	multi_sm->lids = xcalloc(testbed_truth(testbed)->port_count, sizeof(*multi_sm->lids));
	multi_sm->in_use = xcalloc(testbed_truth(testbed)->port_count, sizeof(bool));
	multi_sm->holders = xcalloc(UINT16_MAX + 1, sizeof(*multi_sm->holders));
	multi_sm->observer.applied = check_lid_write;
	sim_observe(testbed->sim, &multi_sm->observer);
	sm_harness_stop(add_instance(multi_sm, testbed->harness)->harness);
	return multi_sm;
}

struct sm_instance *multi_sm_add(struct multi_sm *multi_sm, uint32_t port, struct config *config)
{
	struct testbed *testbed = multi_sm->testbed;

	return add_instance(multi_sm, sm_harness_create(testbed->sim, testbed->kernel, port, config,
							rng_next(&testbed->rng)));
}

void multi_sm_destroy(struct multi_sm *multi_sm)
{
	for (size_t i = 1; i < multi_sm->count; i++)
		sm_harness_destroy(multi_sm->sms[i].harness);
	multi_sm->testbed->harness->tap = NULL;
	sim_observe(multi_sm->testbed->sim, NULL);
	free(multi_sm->holders);
	free(multi_sm->in_use);
	free(multi_sm->lids);
	free(multi_sm);
}

const struct sweep_status *instance_status(const struct sm_instance *sm)
{
	return manager_status(sm->harness->manager);
}

bool instance_is_master(const struct sm_instance *sm)
{
	return sm->harness->manager && instance_status(sm)->state == SM_MASTER;
}

bool instance_is_live(const struct sm_instance *sm)
{
	const struct sm_harness *harness = sm->harness;
	const struct port *port = &sim_fabric(harness->sim)->ports[harness->port];

	return harness->manager && !harness->frozen &&
	       sim_kernel_has_device(harness->kernel, port->node) &&
	       (!port->number || port->peer != NO_INDEX);
}

void instance_start(struct sm_instance *sm)
{
	sm->owes_poll = false;
	sm_harness_start(sm->harness);
}

void instance_yield(struct sm_instance *sm, bool yielding)
{
	manager_set_yielding(sm->harness->manager, yielding);
	sm_harness_wake(sm->harness);
}

void instance_freeze(struct sm_instance *sm, bool frozen)
{
	uint64_t now_ns = testbed_now(sm->multi_sm->testbed);

	if (frozen) {
		bool has_peers = instance_is_master(sm) && instance_status(sm)->manager_count;

		sm->frozen_ns = has_peers ? now_ns : 0;
	} else if (sm->frozen_ns && now_ns >= sm->frozen_ns + STALL_NS) {
		sm->owes_poll = true;
		sm->has_polled = false;
	}
	sm_harness_freeze(sm->harness, frozen);
	if (frozen)
		sm->multi_sm->testbed->stalled = sm->harness;
}

void multi_sm_pause(struct multi_sm *multi_sm, unsigned doublings)
{
	uint64_t least = SIM_US(100) << rng_below(&multi_sm->testbed->rng, doublings);

	testbed_run(multi_sm->testbed, least + rng_next(&multi_sm->testbed->rng) % least);
}

/* Splits */

void multi_sm_mend_cables(struct multi_sm *multi_sm)
{
	struct testbed *testbed = multi_sm->testbed;
	const struct fabric *truth = testbed_truth(testbed);

	log_info("FAULT: mend every cable");
	for (uint32_t port = 0; port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].peer == NO_INDEX)
			sim_relink(testbed->sim, port);
}

void multi_sm_split_or_heal(struct multi_sm *multi_sm)
{
	struct testbed *testbed = multi_sm->testbed;
	const struct fabric *truth = testbed_truth(testbed);

	if (rng_chance(&testbed->rng, 0.4)) {
		multi_sm_mend_cables(multi_sm);
		return;
	}

	bool *side = xcalloc(truth->node_count, sizeof(*side));

	log_info("FAULT: split the fabric");
	for (uint32_t node = 0; node < truth->node_count; node++)
		side[node] = rng_chance(&testbed->rng, 0.5);
	for (uint32_t port = 0; port < truth->port_count; port++) {
		uint32_t peer = truth->ports[port].peer;

		if (peer != NO_INDEX && fabric_is_switch_port(truth, port) &&
		    fabric_is_switch_port(truth, peer) &&
		    side[truth->ports[port].node] != side[truth->ports[peer].node])
			sim_unlink(testbed->sim, port);
	}
	free(side);
}

bool multi_sm_connects(const struct multi_sm *multi_sm, uint32_t a, uint32_t b)
{
	return are_connected(multi_sm, a, b, PORT_DOWN);
}

/*
 * The election's rule: higher priority wins, then lower GUID. An SM that yields loses to one that
 * does not, and if both yield, the current master stays.
 */
static bool wins_over(const struct sm_instance *a, const struct sm_instance *b)
{
	const struct fabric *truth = testbed_truth(a->multi_sm->testbed);
	unsigned priority_a = a->harness->config->priority,
		 priority_b = b->harness->config->priority;
	bool a_yields = instance_status(a)->yielding, b_yields = instance_status(b)->yielding;

	if (a_yields || b_yields)
		return b_yields && (!a_yields || instance_is_master(a));
	if (priority_a != priority_b)
		return priority_a > priority_b;
	return fabric_guid_of(truth, a->harness->port) < fabric_guid_of(truth, b->harness->port);
}

struct sm_instance *multi_sm_expected_master(struct multi_sm *multi_sm, uint32_t port,
					     const struct sm_instance *except)
{
	struct sm_instance *best = NULL;

	for (size_t i = 0; i < multi_sm->count; i++) {
		struct sm_instance *sm = &multi_sm->sms[i];

		if (sm != except && instance_is_live(sm) &&
		    multi_sm_connects(multi_sm, port, sm->harness->port) &&
		    (!best || wins_over(sm, best)))
			best = sm;
	}
	return best;
}

/* Checks */

static int check_master(const struct sm_instance *master, struct error *err)
{
	struct testbed *testbed = master->multi_sm->testbed;
	struct sm_harness *first = testbed->harness;
	struct error cause;

	testbed->harness = master->harness;

	int rc = testbed_check(testbed, &cause);

	testbed->harness = first;
	return rc ? error_set(err, rc, "under %s, %s", label_of(master).text, cause.text) : 0;
}

static bool lists(const struct sm_instance *sm, const struct sm_instance *other)
{
	const struct sweep_status *status = instance_status(sm);
	uint64_t guid = fabric_guid_of(testbed_truth(sm->multi_sm->testbed), other->harness->port);

	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].guid == guid)
			return (status->managers[i].state == SM_MASTER) ==
			       instance_is_master(other);
	return false;
}

static int check_standby(const struct sm_instance *standby, const struct sm_instance *master,
			 struct error *err)
{
	const struct sweep_status *status = instance_status(standby);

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
		const struct sm_instance *sm = &multi_sm->sms[i];

		if (!instance_is_live(sm))
			continue;

		const struct sm_instance *master =
			multi_sm_expected_master(multi_sm, sm->harness->port, NULL);

		rc = sm == master ? check_master(master, err) : check_standby(sm, master, err);
	}
	return rc;
}

int multi_sm_converge(struct multi_sm *multi_sm, struct error *err)
{
	uint64_t deadline_ns = testbed_now(multi_sm->testbed) + PATIENCE_NS;
	int rc;

	do {
		testbed_run(multi_sm->testbed, SIM_S(1));
		rc = multi_sm_check(multi_sm, err);
	} while (rc && !multi_sm->has_fault && testbed_now(multi_sm->testbed) < deadline_ns);
	return rc;
}
