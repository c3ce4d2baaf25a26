#include "tests/soak/faults/multi_sm_run.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "sim/faults.h"
#include "tests/soak/faults/m_key_rotation.h"
#include "tests/soak/faults/master_faults.h"
#include "tests/soak/faults/random_faults.h"
#include "util/alloc.h"
#include "util/log.h"

enum { PAUSE_DOUBLINGS = 18 }; /* Up to half a minute. */

/* Kinds of fault, as bits. */
enum { KILLS = 1, YIELDS = 2, STALLS = 4, OUTAGES = 8, SPLITS = 16, ALL_FAULTS = 31 };

static void log_fault(const struct sm_instance *sm, const char *what)
{
	log_info("FAULT: %s %s", what,
		 port_label(sim_fabric(sm->harness->sim), sm->harness->port).text);
}

static struct rng *rng_of(const struct multi_sm *multi_sm)
{
	return &multi_sm->testbed->rng;
}

/* Placing the SMs */

/* Returns a random end port on a node without an SM, or NO_INDEX if none turns up. */
static uint32_t free_port(const struct multi_sm *multi_sm)
{
	const struct fabric *truth = testbed_truth(multi_sm->testbed);

	for (uint32_t tries = 0; tries < 8 * truth->port_count; tries++) {
		uint32_t port = rng_below(rng_of(multi_sm), truth->port_count);
		bool is_free = fabric_is_live_end_port(truth, port);

		for (size_t i = 0; i < multi_sm->count; i++)
			is_free &= truth->ports[multi_sm->sms[i].harness->port].node !=
				   truth->ports[port].node;
		if (is_free)
			return port;
	}
	return NO_INDEX;
}

static void start_sms(struct multi_sm *multi_sm, struct rng config_rng)
{
	struct testbed *testbed = multi_sm->testbed;
	unsigned timeout_s = rng_chance(&testbed->rng, 0.5) ? 15 : 3 + rng_below(&testbed->rng, 6);

	for (unsigned more = 1 + rng_below(&testbed->rng, MAX_SMS - 1); more--;) {
		uint32_t port = free_port(multi_sm);
		struct rng same = config_rng;

		if (port != NO_INDEX)
			multi_sm_add(multi_sm, port,
				     random_faults_config(&same, testbed->tenant_features,
							  testbed_truth(testbed)));
	}
	for (size_t i = 0; i < multi_sm->count; i++) {
		struct sm_instance *sm = &multi_sm->sms[i];
		struct config *config = sm->harness->config;

		config->priority = 7 * rng_below(&testbed->rng, 3);
		config->standby_only = rng_chance(&testbed->rng, 0.2);
		config->master_timeout_s = timeout_s;
		log_info("a manager with priority %u%s is on %s", config->priority,
			 config->standby_only ? ", standby only," : "",
			 port_label(testbed_truth(testbed), sm->harness->port).text);
		instance_start(sm);
		if (rng_chance(&testbed->rng, 0.5))
			multi_sm_pause(multi_sm, PAUSE_DOUBLINGS);
	}
}

/* Faults. Each is a toggle: injecting it into the same SM again undoes it. */

static void kill_or_start(struct sm_instance *sm)
{
	log_fault(sm, sm->harness->manager ? "kill" : "start");
	if (sm->harness->manager)
		sm_harness_stop(sm->harness);
	else
		instance_start(sm);
}

static void yield_or_resume(struct sm_instance *sm)
{
	if (!sm->harness->manager || sm->harness->frozen)
		return;
	log_fault(sm, instance_status(sm)->yielding ? "resume" : "yield");
	instance_yield(sm, !instance_status(sm)->yielding);
}

static void freeze_or_thaw(struct sm_instance *sm)
{
	if (!sm->harness->manager)
		return;
	log_fault(sm, sm->harness->frozen ? "thaw" : "freeze");
	instance_freeze(sm, !sm->harness->frozen);
}

static void cut_off_or_restore(struct sm_instance *sm)
{
	struct sm_harness *harness = sm->harness;
	const struct port *port = &sim_fabric(harness->sim)->ports[harness->port];
	bool has_device = sim_kernel_has_device(harness->kernel, port->node);

	if (port->number && port->peer == NO_INDEX) {
		log_fault(sm, "relink");
		sim_relink(harness->sim, harness->port);
	} else if (port->number && has_device && rng_chance(rng_of(sm->multi_sm), 0.5)) {
		log_fault(sm, "unlink");
		sim_unlink(harness->sim, harness->port);
	} else {
		log_fault(sm, has_device ? "remove the device of" : "restore the device of");
		sim_kernel_remove_device(harness->kernel, port->node, has_device);
	}
}

static void split_or_heal(struct sm_instance *sm)
{
	multi_sm_split_or_heal(sm->multi_sm);
}

static void inject_faults(struct multi_sm *multi_sm)
{
	static void (*const faults[])(struct sm_instance *) = { kill_or_start, yield_or_resume,
								freeze_or_thaw, cut_off_or_restore,
								split_or_heal };
	struct rng *rng = rng_of(multi_sm);
	unsigned kinds = 1 + rng_below(rng, ALL_FAULTS);
	unsigned fabric_faults =
		rng_next(rng) & (RANDOM_FAULTS_CABLES | RANDOM_FAULTS_REBOOTS | RANDOM_FAULTS_LOSS);

	for (unsigned count = 1 + rng_below(rng, 12); count;) {
		unsigned pick = rng_below(rng, ARRAY_SIZE(faults));

		if (!(kinds & 1u << pick))
			continue;
		multi_sm_pause(multi_sm, PAUSE_DOUBLINGS);
		faults[pick](&multi_sm->sms[rng_below(rng, multi_sm->count)]);
		random_faults_inject(multi_sm->testbed, fabric_faults, rng_below(rng, 3));
		count--;
	}
}

/* Undoes the faults. Unless `wholly`, some SMs stay stopped or without a device. */
static void heal(struct multi_sm *multi_sm, bool wholly)
{
	for (size_t i = 0; i < multi_sm->count; i++) {
		struct sm_instance *sm = &multi_sm->sms[i];
		struct sm_harness *harness = sm->harness;

		if (harness->frozen)
			freeze_or_thaw(sm);
		if (!wholly && rng_chance(rng_of(multi_sm), 0.3))
			continue;
		if (!harness->manager)
			kill_or_start(sm);
		sim_kernel_remove_device(harness->kernel,
					 sim_fabric(harness->sim)->ports[harness->port].node,
					 false);
	}
	if (wholly)
		multi_sm_mend_cables(multi_sm);
	else
		random_faults_heal(multi_sm->testbed);
}

/* The run */

static int settle(struct multi_sm *multi_sm, struct error *err)
{
	return multi_sm_converge(multi_sm, err) ?: master_faults_none(multi_sm, err);
}

static int fault_master(struct multi_sm *multi_sm, struct error *err)
{
	struct rng *rng = rng_of(multi_sm);
	struct sm_instance *master =
		multi_sm_expected_master(multi_sm, multi_sm->testbed->harness->port, NULL);
	unsigned pick = rng_below(rng, DEPARTURE_KINDS + 2);

	if (!master)
		return 0;
	testbed_run(multi_sm->testbed, rng_below(rng, SIM_S(1)));
	if (pick < DEPARTURE_KINDS)
		return master_faults_takeover(master, pick, err);
	return pick == DEPARTURE_KINDS ? master_faults_busy(master, err)
				       : master_faults_lossy(master, 0.1, err);
}

static int run(struct multi_sm *multi_sm, struct error *err)
{
	int rc = 0;

	if (rng_chance(rng_of(multi_sm), 0.5))
		rc = settle(multi_sm, err) ?: fault_master(multi_sm, err);
	if (rc)
		return rc;
	inject_faults(multi_sm);
	heal(multi_sm, false);
	rc = settle(multi_sm, err);
	if (rc)
		return rc;
	heal(multi_sm, true);
	rc = settle(multi_sm, err);
	if (!rc && rng_chance(rng_of(multi_sm), 0.3))
		rc = m_key_rotation_run(multi_sm, err) ?: settle(multi_sm, err);
	return rc ?: fault_master(multi_sm, err);
}

int multi_sm_run(struct testbed *testbed, struct rng config_rng, struct error *err)
{
	struct multi_sm *multi_sm = multi_sm_create(testbed);

	start_sms(multi_sm, config_rng);

	int rc = run(multi_sm, err);

	multi_sm_destroy(multi_sm);
	return rc;
}
