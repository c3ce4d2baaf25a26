#include "tests/soak/faults/random_faults.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/impact.h"
#include "daemon/record/record_drains.h"
#include "fabric/names.h"
#include "fabric/topology/shape.h"
#include "mad/smp.h"
#include "sim/faults.h"
#include "tests/soak/faults/tenants.h"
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

struct fabric *random_faults_fabric(struct rng *rng)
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

struct config *random_faults_config(struct rng *rng, unsigned tenant_features,
				    const struct fabric *fabric)
{
	const char *lmc = rng_chance(rng, 0.8) ? "0" : rng_chance(rng, 0.5) ? "1" : "2";
	const char *max_smps = rng_chance(rng, 0.8) ? "32" : "2";
	const char *lifetime = rng_chance(rng, 0.5) ? "18" : "17";

	static const char *const engines[] = { "auto", "fattree", "fattree", "general" };
	const char *engine = engines[rng_below(rng, ARRAY_SIZE(engines))];

	log_info("settings: routing %s, lmc %s, max_smps %s", engine, lmc, max_smps);
	/* At the lowest rate, a host can join its broadcast group even on a degraded link. */
	struct config *config = testbed_config(
		(const char *[]){ "routing", engine, "lmc", lmc, "max_smps", max_smps, "ipoib_rate",
				  "2.5", "head_of_queue_lifetime", lifetime, NULL });

	tenants_configure(config, tenant_features, fabric, rng);
	return config;
}

/* Faults */

static uint32_t any_node(struct testbed *testbed)
{
	return rng_below(&testbed->rng, testbed_truth(testbed)->node_count);
}

/* Picks a switch at least half the time: switches are few, and their faults matter most. */
static uint32_t any_target(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);

	if (truth->switch_count && rng_chance(&testbed->rng, 0.5))
		return truth->switches[rng_below(&testbed->rng, truth->switch_count)].node;
	return any_node(testbed);
}

static uint32_t any_port(struct testbed *testbed)
{
	const struct node *node = &testbed_truth(testbed)->nodes[any_target(testbed)];

	return node->first_port + between(&testbed->rng, 1, node->port_count);
}

/* From a microsecond to a few seconds, each order of magnitude as likely as the next. */
static uint64_t any_time(struct testbed *testbed)
{
	uint64_t least = SIM_US(1) << rng_below(&testbed->rng, 22);

	return least + rng_below(&testbed->rng, least);
}

static void log_fault(struct testbed *testbed, const char *what, uint32_t port)
{
	log_info("FAULT: %s %s", what, port_label(testbed_truth(testbed), port).text);
}

static void log_node_fault(struct testbed *testbed, const char *what, uint32_t node)
{
	log_fault(testbed, what, testbed_truth(testbed)->nodes[node].first_port);
}

/* Prefers a link between switches, since only the loss of such a link needs rerouting. */
static uint32_t likely_trunk(struct testbed *testbed)
{
	uint32_t port = any_port(testbed);

	for (unsigned tries = rng_below(&testbed->rng, 8);
	     tries && !fabric_is_trunk(testbed_truth(testbed), port); tries--)
		port = any_port(testbed);
	return port;
}

/* Each count raises trap 129. The reading after the first is only the baseline for the second. */
static void count_errors(struct testbed *testbed, uint32_t port)
{
	sim_count_errors(testbed->sim, port, "LocalLinkIntegrityErrors", 2);
	testbed_run(testbed, SIM_MS(1500));
	sim_count_errors(testbed->sim, port, "LocalLinkIntegrityErrors", 2);
}

static void cable_fault(struct testbed *testbed)
{
	uint32_t port = likely_trunk(testbed);

	switch (testbed_truth(testbed)->ports[port].peer == NO_INDEX
			? 0
			: between(&testbed->rng, 1, 4)) {
	case 0:
		log_fault(testbed, "relink", port);
		sim_relink(testbed->sim, port);
		break;
	case 1:
		log_fault(testbed, "flap", port);
		sim_flap(testbed->sim, port, SIM_MS(between(&testbed->rng, 20, 500)), 3 + port % 2);
		break;
	case 2:
		log_fault(testbed, port % 2 ? "errors on" : "degrade", port);
		if (port % 2)
			count_errors(testbed, port);
		else
			sim_degrade(testbed->sim, port, 1);
		break;
	default:
		log_fault(testbed, "unlink", port);
		sim_unlink(testbed->sim, port);
	}
}

static void reboot(struct testbed *testbed)
{
	uint32_t node = any_target(testbed);

	if (testbed_truth(testbed)->nodes[node].type == NODE_ADAPTER &&
	    rng_chance(&testbed->rng, 0.3)) {
		log_node_fault(testbed, "restart IPoIB on", node);
		sim_host_restart(testbed->hosts, fabric_port_at(testbed_truth(testbed), node, 1));
		return;
	}
	log_node_fault(testbed, "reboot", node);
	sim_reboot(testbed->sim, node, any_time(testbed));
}

/* Swaps cables: connects two random ports to each other, and likewise their former peers. */
static void move_cables(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t a = any_port(testbed), b = any_port(testbed);
	uint32_t far_a = truth->ports[a].peer, far_b = truth->ports[b].peer;

	if (a == b || far_a == b)
		return;
	log_fault(testbed, "cable", a);
	log_fault(testbed, "   to", b);
	sim_unlink(testbed->sim, a);
	sim_unlink(testbed->sim, b);
	sim_link(testbed->sim, a, b);
	if (far_a != NO_INDEX && far_b != NO_INDEX)
		sim_link(testbed->sim, far_a, far_b);
}

static void silence(struct testbed *testbed)
{
	uint32_t node = any_target(testbed);

	switch (rng_below(&testbed->rng, 3)) {
	case 0:
		log_node_fault(testbed, "mute", node);
		sim_mute(testbed->sim, node, true);
		break;
	case 1:
		log_node_fault(testbed, "drop every Set at", node);
		sim_impair(testbed->sim, node, &(struct sim_impairment){ 1, .sets_only = true });
		break;
	default:
		log_node_fault(testbed, "lose replies of", node);
		sim_impair(testbed->sim, node, &(struct sim_impairment){ .reply_loss = 0.5 });
	}
}

static void impair_all(struct testbed *testbed)
{
	struct sim_impairment impairment = { 0 };

	if (rng_chance(&testbed->rng, 0.5))
		impairment.jitter_ns = SIM_MS(between(&testbed->rng, 1, 100));
	else
		impairment.request_loss = impairment.reply_loss =
			between(&testbed->rng, 1, 10) / 100.0;
	log_info("FAULT: %s everywhere", impairment.jitter_ns ? "delay" : "loss");
	sim_impair(testbed->sim, NO_INDEX, &impairment);
}

static void duplicate(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t node = any_target(testbed), original = any_target(testbed);

	if (node == truth->ports[testbed->harness->port].node)
		return;
	log_node_fault(testbed, "duplicate", original);
	log_node_fault(testbed, "       at", node);
	sim_duplicate_guid(testbed->sim, node, original);
	testbed->is_duplicate[node] = true;
}

static void raise_trap(struct testbed *testbed)
{
	static const unsigned numbers[] = { 128, 129, 130, 131, 144, 145, 256, 257, 258, 259 };
	uint32_t port = any_port(testbed);

	log_fault(testbed, "trap from", port);
	sim_raise_trap(testbed->sim, port, numbers[rng_below(&testbed->rng, ARRAY_SIZE(numbers))]);
}

static void reload(struct testbed *testbed)
{
	struct config *config = random_faults_config(&testbed->rng, testbed->tenant_features,
						     testbed_truth(testbed));

	free(config->state_dir);
	config->state_dir = xstrdup(testbed->harness->config->state_dir);
	/* The last reload may still wait for a slow disk. */
	while (testbed->harness->next_config)
		testbed_run(testbed, SIM_MS(10));
	sm_harness_configure(testbed->harness, config);
}

static void sm_fault(struct testbed *testbed)
{
	struct sm_harness *harness = testbed->harness;
	uint32_t node = testbed_truth(testbed)->ports[harness->port].node;

	switch (rng_below(&testbed->rng, 3)) {
	case 0:
		log_node_fault(testbed, "restart the manager on", node);
		(rng_chance(&testbed->rng, 0.5) ? sm_harness_crash : sm_harness_stop)(harness);
		testbed_run(testbed, any_time(testbed));
		sm_harness_start(harness);
		break;
	case 1:
		log_node_fault(testbed, "reload the manager on", node);
		reload(testbed);
		break;
	default:
		log_node_fault(testbed, "reload the driver of", node);
		sim_kernel_remove_device(testbed->kernel, node, true);
		testbed_run(testbed, any_time(testbed));
		sim_kernel_remove_device(testbed->kernel, node, false);
	}
}

static void refuse(struct testbed *testbed)
{
	static const uint16_t attributes[] = {
		UMAD_SM_ATTR_SLVL_TABLE, UMAD_SM_ATTR_SLVL_TABLE,  UMAD_SM_ATTR_VL_ARB_TABLE,
		UMAD_SM_ATTR_LINEAR_FT,	 UMAD_SM_ATTR_MCAST_FT,	   UMAD_SM_ATTR_PKEY_TABLE,
		UMAD_SM_ATTR_PORT_INFO,	 UMAD_SM_ATTR_SWITCH_INFO, UMAD_SM_ATTR_NODE_DESC,
	};
	struct rng *rng = &testbed->rng;
	const struct port *port = &testbed_truth(testbed)->ports[any_port(testbed)];
	struct sim_refusal refusal = { .attribute =
					       attributes[rng_below(rng, ARRAY_SIZE(attributes))] };

	refusal.status = rng_chance(rng, 0.5) ? UMAD_STATUS_INVALID_ATTR_VALUE
					      : UMAD_STATUS_ATTR_NOT_SUPPORTED;
	refusal.sets_only = rng_chance(rng, 0.5);
	refusal.one_modifier = rng_chance(rng, 0.5);
	if (refusal.attribute == UMAD_SM_ATTR_SLVL_TABLE)
		refusal.modifier = 1 << 8 | port->number;
	else if (refusal.attribute == UMAD_SM_ATTR_PORT_INFO)
		refusal.modifier = port->number;
	log_info("FAULT: refuse %s%s with 0x%02x, %s modifier 0x%x, at %s",
		 refusal.sets_only ? "Sets of " : "", sim_attribute_name(refusal.attribute),
		 refusal.status, refusal.one_modifier ? "only" : "not only", refusal.modifier,
		 node_label(testbed_truth(testbed), port->node).text);
	sim_refuse_attribute(testbed->sim, port->node, &refusal);
}

static void slow_down(struct testbed *testbed)
{
	struct rng *rng = &testbed->rng;
	uint32_t node = any_target(testbed);
	struct label name = node_label(testbed_truth(testbed), node);
	unsigned pick = rng_below(rng, 4), port0_ms = between(rng, 250, 900),
		 agent_ms = between(rng, 21, 80);

	if (pick < 2 && !sim_slow_port0(testbed->sim, node, SIM_MS(port0_ms), pick)) {
		log_info("FAULT: %s of port 0 take %u ms at %s", pick ? "Sets" : "Gets and Sets",
			 port0_ms, name.text);
	} else if (pick == 2 &&
		   node != testbed_truth(testbed)->ports[testbed->harness->port].node &&
		   !sim_port0_down(testbed->sim, node, true)) {
		log_info("FAULT: port 0 is Down at %s", name.text);
	} else {
		log_info("FAULT: an SMP takes %u ms at %s", agent_ms, name.text);
		sim_set_agent_time(testbed->sim, node, SIM_MS(agent_ms));
	}
}

/* Commands */

static void undrain(struct testbed *testbed)
{
	struct record_drains *drain_items = manager_record_drains(testbed->harness->manager);

	log_info("COMMAND: undrain %s:%u", drain_items->drains.list[0].name.text,
		 drain_items->drains.list[0].number);
	record_drains_remove(drain_items, drain_items->drains.list, 1);
	sweep_request_replan(manager_sweep(testbed->harness->manager));
}

/*
 * Drains a random switch or cable, unless `weftctl drain` would refuse because hosts depend on it.
 */
static void drain(struct testbed *testbed)
{
	struct manager *manager = testbed->harness->manager;
	struct record_drains *drain_items = manager_record_drains(manager);
	const struct fabric *model = manager_view(manager)->fabric;

	if (!manager_view(manager)->plan || !model->switch_count ||
	    manager_status(manager)->state != SM_MASTER)
		return;

	const struct node *node =
		fabric_switch_node(model, rng_below(&testbed->rng, model->switch_count));
	unsigned number =
		rng_chance(&testbed->rng, 0.3) ? 0 : between(&testbed->rng, 1, node->port_count);
	uint32_t port = node->first_port + number;

	if (drains_find(&drain_items->drains, model, port) != NO_INDEX ||
	    impact_cut_off(model, &drain_items->drains, port).hosts)
		return;
	log_info("COMMAND: drain %s", port_label(model, port).text);
	record_drains_add(
		drain_items,
		&(struct drain){ node->guid, number, node_name(model, model->ports[port].node) },
		NULL, 1);
	sweep_request_replan(manager_sweep(manager));
}

static void command(struct testbed *testbed)
{
	struct manager *manager = testbed->harness->manager;
	unsigned pick = rng_below(&testbed->rng, 6);

	if (pick != 1)
		deadlines_note_drain_change(testbed->deadlines);
	if (pick == 0) {
		log_info("COMMAND: rebalance");
		manager_request_rebalance(manager);
	} else if (pick == 1) {
		log_info("COMMAND: sweep");
		manager_request_sweep(manager);
	} else if (pick == 2 && manager_record_drains(manager)->drains.count) {
		undrain(testbed);
	} else {
		drain(testbed);
	}
	sm_harness_wake(testbed->harness);
}

/* Churn */

/* Whether the node is an adapter that runs no SM. */
static bool is_plain_host(const struct testbed *testbed, uint32_t node)
{
	const struct fabric *truth = testbed_truth(testbed);

	return truth->nodes[node].type == NODE_ADAPTER &&
	       node != truth->ports[testbed->harness->port].node &&
	       !(testbed->predecessor && node == truth->ports[testbed->predecessor->port].node);
}

/* The next such host after `node`, wrapping around; or NO_INDEX. */
static uint32_t next_host(const struct testbed *testbed, uint32_t node)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (uint32_t tries = 0; tries < truth->node_count; tries++) {
		node = (node + 1) % truth->node_count;
		if (is_plain_host(testbed, node))
			return node;
	}
	return NO_INDEX;
}

static void flap_host(struct churn *churn)
{
	sim_flap(churn->testbed->sim, fabric_port_at(testbed_truth(churn->testbed), churn->node, 1),
		 0, 1);
}

static void flap_silent_host(struct churn *churn)
{
	sim_mute(churn->testbed->sim, churn->node, true);
	flap_host(churn);
}

static void reboot_next_host(struct churn *churn)
{
	churn->node = next_host(churn->testbed, churn->node);
	sim_reboot(churn->testbed->sim, churn->node, churn->period_ns);
}

/* Hangs only every third node, so that healthy hosts remain for the deadline checks. */
static void hang_next_host(struct churn *churn)
{
	do
		churn->node = next_host(churn->testbed, churn->node);
	while (churn->node % 3 && rng_chance(&churn->testbed->rng, 0.9));
	if (churn->node % 3)
		return;
	sim_mute(churn->testbed->sim, churn->node, true);
	sim_reboot(churn->testbed->sim, churn->node, 0);
}

static void churn_again(struct sim_timer *timer)
{
	struct churn *churn = CONTAINER_OF(timer, struct churn, timer);

	churn->inject(churn);
	sim_timer_set(sim_clock(churn->testbed->sim), timer,
		      testbed_now(churn->testbed) + churn->period_ns);
}

static void power_on(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	unsigned span_ms = between(&testbed->rng, 500, 8000);

	log_info("FAULT: the hosts are off, and come on within %u ms", span_ms);
	for (uint32_t node = 0; node < truth->node_count; node++)
		if (is_plain_host(testbed, node))
			sim_reboot(testbed->sim, node, SIM_MS(rng_below(&testbed->rng, span_ms)));
}

static void start_churn(struct testbed *testbed)
{
	static const struct {
		void (*inject)(struct churn *churn);
		unsigned least_ms, most_ms, most_hosts;
		const char *what;
	} kinds[] = {
		{ flap_host, 200, 1500, 4, "flap" },
		{ flap_silent_host, 500, 2000, 6, "flap the silent" },
		{ flap_silent_host, 300, 1000, 3, "flap the silent" },
		{ reboot_next_host, 100, 800, 1, "reboot the next host after" },
		{ hang_next_host, 250, 1000, 1, "bring up a hung host after" },
	};
	struct rng *rng = &testbed->rng;
	size_t pick = rng_below(rng, ARRAY_SIZE(kinds) + 1);

	if (pick == ARRAY_SIZE(kinds)) {
		power_on(testbed);
		return;
	}
	for (unsigned count = between(rng, 1, kinds[pick].most_hosts); count--;) {
		uint32_t node = next_host(testbed, any_node(testbed));
		uint64_t period_ns =
			testbed->options.training_ns +
			SIM_MS(between(rng, kinds[pick].least_ms, kinds[pick].most_ms));

		if (node == NO_INDEX || testbed->churn_count == MAX_CHURNS)
			return;

		struct churn *churn = &testbed->churns[testbed->churn_count++];

		log_info("FAULT: every %.3f s, %s %s", (double)period_ns / 1e9, kinds[pick].what,
			 node_label(testbed_truth(testbed), node).text);
		*churn = (struct churn){
			{ .fire = churn_again }, testbed, kinds[pick].inject, period_ns, node
		};
		sim_timer_set(sim_clock(testbed->sim), &churn->timer,
			      testbed_now(testbed) + rng_next(rng) % period_ns);
	}
}

/* Injecting and healing */

void random_faults_strip_capabilities(struct testbed *testbed)
{
	/* Without ClientReregister, a host would never rejoin its groups after an SM restarts. */
	const unsigned possible = SIM_ALL_FEATURES & ~SIM_CLIENT_REREGISTER;

	for (unsigned count = between(&testbed->rng, 1, 3); count--;) {
		uint32_t node = any_target(testbed);
		unsigned features = rng_next(&testbed->rng) & possible;

		log_info("%s lacks the features 0x%x",
			 node_label(testbed_truth(testbed), node).text, features);
		sim_set_lacking(testbed->sim, node, features);
	}
}

char *random_faults_describe(unsigned kinds)
{
	static const char *const names[] = { "cables",	   "reboots",  "moves",	   "silence",
					     "duplicates", "traps",    "manager",  "loss",
					     "refusals",   "slowness", "commands", "churn" };
	char *text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *before = text;

		if (!(kinds & 1U << i))
			continue;
		text = before ? xasprintf("%s, %s", before, names[i]) : xstrdup(names[i]);
		free(before);
	}
	return text ?: xstrdup("no fault");
}

void random_faults_inject(struct testbed *testbed, unsigned kinds, unsigned count)
{
	static const struct {
		enum random_faults_kind kind;
		void (*inject)(struct testbed *testbed);
	} faults[] = {
		{ RANDOM_FAULTS_CABLES, cable_fault }, { RANDOM_FAULTS_CABLES, cable_fault },
		{ RANDOM_FAULTS_REBOOTS, reboot },     { RANDOM_FAULTS_MOVES, move_cables },
		{ RANDOM_FAULTS_SILENCE, silence },    { RANDOM_FAULTS_DUPLICATES, duplicate },
		{ RANDOM_FAULTS_TRAPS, raise_trap },   { RANDOM_FAULTS_LOSS, impair_all },
		{ RANDOM_FAULTS_MANAGER, sm_fault },   { RANDOM_FAULTS_REFUSALS, refuse },
		{ RANDOM_FAULTS_SLOWNESS, slow_down }, { RANDOM_FAULTS_COMMANDS, command },
	};

	for (unsigned left = kinds & RANDOM_FAULTS_CHURN ? between(&testbed->rng, 1, 4) : 0; left;
	     left--)
		start_churn(testbed);
	if (kinds & RANDOM_FAULTS_CHURN)
		testbed_run(testbed, SIM_MS(rng_below(&testbed->rng, 3000)));
	kinds &= ~RANDOM_FAULTS_CHURN;
	while (count && kinds) {
		size_t pick = rng_below(&testbed->rng, ARRAY_SIZE(faults));

		if (!(kinds & faults[pick].kind))
			continue;
		testbed_run(testbed, any_time(testbed));
		faults[pick].inject(testbed);
		count--;
	}
}

void random_faults_pull_trunk(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (unsigned tries = 0; tries < 20; tries++) {
		uint32_t port = likely_trunk(testbed);

		if (fabric_is_trunk(truth, port) && truth->ports[port].state == PORT_ACTIVE) {
			log_fault(testbed, "unlink", port);
			sim_unlink(testbed->sim, port);
			return;
		}
	}
}

/* Makes sure that the SM's port has a cable, since it cannot converge without one. */
static void connect_manager(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t own = testbed->harness->port;

	while (truth->ports[own].number && truth->ports[own].peer == NO_INDEX &&
	       sim_relink(testbed->sim, own) < 0) {
		uint32_t port = any_port(testbed);

		if (port != own) {
			sim_unlink(testbed->sim, port);
			sim_link(testbed->sim, own, port);
		}
	}
}

void random_faults_heal(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	bool relinks = rng_chance(&testbed->rng, 0.5);

	testbed_run(testbed, any_time(testbed));
	log_info("CALM");
	while (testbed->churn_count)
		sim_timer_stop(sim_clock(testbed->sim),
			       &testbed->churns[--testbed->churn_count].timer);
	sim_impair(testbed->sim, NO_INDEX, &(struct sim_impairment){ 0 });
	for (uint32_t node = 0; node < truth->node_count; node++) {
		sim_mute(testbed->sim, node, false);
		sim_refuse_attribute(testbed->sim, node, &(struct sim_refusal){ 0 });
		sim_port0_down(testbed->sim, node, false);
		if (testbed->is_duplicate[node])
			sim_duplicate_guid(testbed->sim, node, node);
		testbed->is_duplicate[node] = false;
	}
	testbed_run(testbed, SIM_S(10)); /* Let flaps and reboots finish. */
	for (uint32_t port = 0; relinks && port < truth->port_count; port++)
		if (truth->ports[port].number && truth->ports[port].peer == NO_INDEX)
			sim_relink(testbed->sim, port);
	connect_manager(testbed);
}
