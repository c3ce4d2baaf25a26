#include "tests/soak/harness/testbed.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/cabling/faults.h"
#include "daemon/isolation/isolation.h"
#include "daemon/isolation/uplinks.h"
#include "fabric/names.h"
#include "routing/router.h"
#include "sim/audit/audit.h"
#include "sim/forwarding.h"
#include "tests/soak/checks/lasting_problems.h"
#include "tests/soak/faults/tenants.h"
#include "util/alloc.h"
#include "util/log.h"

enum { MAX_SETTINGS = 16 };

struct config *testbed_config(const char *const *settings)
{
	struct config_override overrides[MAX_SETTINGS];
	struct config_source source = { .overrides = overrides, .engines = router_engine_names() };
	struct error err;

	for (; settings && *settings; settings += 2) {
		assert(source.override_count < MAX_SETTINGS);
		overrides[source.override_count++] =
			(struct config_override){ settings[0], settings[1], settings[0] };
	}

	struct config *config = config_load(&source, &err);

	assert(config);
	config->state_dir[0] = '\0';
	return config;
}

struct testbed *testbed_create(struct fabric *fabric, const struct sim_options *options,
			       struct config *config)
{
	struct testbed *testbed = xcalloc(1, sizeof(*testbed));
	uint32_t port = fabric->own_port;

	testbed->rng.state = rng_mix(options->seed);
	testbed->options = *options;
	testbed->seen_keys = xcalloc(fabric->port_count, sizeof(*testbed->seen_keys));
	testbed->is_duplicate = xcalloc(fabric->node_count, sizeof(bool));
	testbed->sim = sim_create(fabric, options);
	testbed->kernel = sim_kernel_create(testbed->sim);
	testbed->hosts = sim_hosts_create(
		testbed->sim, testbed->kernel,
		&(struct sim_host_options){ options->seed, .ipv6 = options->seed % 2, .paths = 2,
					    .children = { FIRST_TENANT, FIRST_TENANT + 1 } });
	testbed->harness =
		sm_harness_create(testbed->sim, testbed->kernel, port, config, options->seed);
	sm_harness_start(testbed->harness);
	return testbed;
}

void testbed_destroy(struct testbed *testbed)
{
	deadlines_destroy(testbed->deadlines);
	sm_harness_destroy(testbed->harness);
	sim_hosts_destroy(testbed->hosts);
	sim_kernel_destroy(testbed->kernel);
	sim_destroy(testbed->sim);
	free(testbed->is_duplicate);
	free(testbed->seen_keys);
	free(testbed);
}

static void audit_write(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier)
{
	struct testbed *testbed = CONTAINER_OF(observer, struct testbed, observer);
	struct error err;

	if (testbed->has_unsafe_write)
		return;
	if (!sim_audit_loops(testbed->sim, testbed->audited_writes++ % 2 * 5, &err) &&
	    !tenants_check_write(testbed, port, attribute, &err))
		return;
	testbed->has_unsafe_write = true;
	error_format(&testbed->unsafe_write, "at %.6f, after %s 0x%x of %s: %s",
		     (double)testbed_now(testbed) / 1e9, sim_attribute_name(attribute), modifier,
		     port_label(testbed_truth(testbed), port).text, err.text);
	log_info("UNSAFE: %s", testbed->unsafe_write.text);
}

void testbed_audit_writes(struct testbed *testbed)
{
	testbed->observer.applied = audit_write;
	sim_observe(testbed->sim, &testbed->observer);
}

void testbed_run(struct testbed *testbed, uint64_t duration_ns)
{
	uint64_t end_ns = testbed_now(testbed) + duration_ns;

	if (!testbed->deadlines) {
		sim_clock_run_until(sim_clock(testbed->sim), end_ns);
		return;
	}
	do {
		sim_clock_run_until(
			sim_clock(testbed->sim),
			MIN(end_ns, testbed_now(testbed) + SIM_MS(DEADLINES_SAMPLE_MS)));
		deadlines_sample(testbed->deadlines);
	} while (testbed_now(testbed) < end_ns);
}

uint64_t testbed_sets(struct testbed *testbed)
{
	uint64_t sets = 0;

	for (unsigned attribute = 0; attribute < SIM_COUNTED_ATTRIBUTES; attribute++)
		sets += sim_stats(testbed->sim)->sets[attribute];
	return sets;
}

/* Translates a port in the SM's model to the emulator's port. */
static uint32_t true_port(const struct testbed *testbed, const struct fabric *model, uint32_t port)
{
	const struct fabric *truth = testbed_truth(testbed);

	if (port == NO_INDEX)
		return NO_INDEX;
	return fabric_port_at(truth, fabric_node_by_guid(truth, fabric_node_of(model, port)->guid),
			      model->ports[port].number);
}

static int check_model(const struct testbed *testbed, const struct fabric *model, struct error *err)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (uint32_t index = 0; index < model->port_count; index++) {
		const struct port *port = &model->ports[index];
		const struct port *real = &truth->ports[true_port(testbed, model, index)];

		if (!fabric_is_live_end_port(model, fabric_end_port_of(model, index)))
			continue;
		if (true_port(testbed, model, port->peer) != real->peer)
			return error_set(err, -EINVAL, "the manager has the wrong cable at %s",
					 port_label(model, index).text);
		if (port->peer != NO_INDEX &&
		    port_info_rate_mbps(port) != port_info_rate_mbps(real))
			return error_set(err, -EINVAL, "the manager has the wrong rate at %s",
					 port_label(model, index).text);
		if (port->sidelined ||
		    fabric_lid_of(model, index) !=
			    fabric_lid_of(truth, true_port(testbed, model, index)))
			return error_set(err, -EINVAL, "%s is sidelined, or has another LID",
					 port_label(model, index).text);
	}
	return 0;
}

/* Returns the emulator's port for a host with an interface in that partition, or NO_INDEX. */
static uint32_t host_in(const struct testbed *testbed, const struct fabric *model, uint32_t index,
			uint16_t pkey)
{
	uint32_t host = true_port(testbed, model, index);

	return fabric_is_live_end_port(model, index) &&
			       fabric_node_of(model, index)->type == NODE_ADAPTER &&
			       sim_kernel_has_device(testbed->kernel,
						     testbed_truth(testbed)->ports[host].node) &&
			       tenants_has_interface(testbed, host, pkey)
		       ? host
		       : NO_INDEX;
}

/* Every such host has joined, and gets exactly one copy of a full member's broadcast. */
static int check_broadcast(const struct testbed *testbed, const struct fabric *model, uint16_t pkey,
			   struct error *err)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t sender = NO_INDEX, host;
	int rc = 0;

	for (uint32_t index = 0; index < model->port_count; index++) {
		if ((host = host_in(testbed, model, index, pkey)) == NO_INDEX)
			continue;
		if (!sim_host_broadcast_mlid_in(testbed->hosts, host, pkey))
			return error_set(err, -EINVAL, "%s has not joined in partition 0x%x",
					 port_label(truth, host).text, pkey);
		if (sender == NO_INDEX && sim_accepts_pkey(testbed->sim, host, pkey))
			sender = host;
	}
	if (sender == NO_INDEX)
		return 0;

	uint32_t *copies = xcalloc(truth->port_count, sizeof(*copies));

	sim_trace_multicast(testbed->sim, sender,
			    sim_host_broadcast_mlid_in(testbed->hosts, sender, pkey),
			    pkey | PKEY_FULL, 0, copies);
	for (uint32_t index = 0; index < model->port_count && !rc; index++)
		if ((host = host_in(testbed, model, index, pkey)) != NO_INDEX && host != sender &&
		    copies[host] != 1)
			rc = error_set(err, -EINVAL,
				       "%s gets %u copies of a broadcast in partition 0x%x",
				       port_label(truth, host).text, copies[host], pkey);
	free(copies);
	return rc;
}

static int check_broadcasts(const struct testbed *testbed, const struct fabric *model,
			    struct error *err)
{
	int rc = check_broadcast(testbed, model, PKEY_DEFAULT, err);

	for (unsigned i = 0; !rc && i < TENANTS; i++)
		rc = check_broadcast(testbed, model, FIRST_TENANT + i, err);
	return rc;
}

/* The faults degrade links and count errors, which lasts. Memberships are drawn at random. */
static bool is_made_on_purpose(const struct problem *problem)
{
	return !strcmp(problem->kind, "degraded-link") || !strcmp(problem->kind, "slow-links") ||
	       !strcmp(problem->kind, "link-errors") || !strcmp(problem->kind, "switch-errors") ||
	       !strcmp(problem->kind, "no-full-member");
}

/* These last until a cable is replaced or undrained. test_isolation.c checks them. */
static bool is_of_isolation(const struct problem *problem)
{
	return !strcmp(problem->kind, ISOLATED_LINK) || !strcmp(problem->kind, BAD_LINK_IN_USE) ||
	       !strcmp(problem->kind, MUCH_DRAINED);
}

int testbed_check(struct testbed *testbed, struct error *err)
{
	struct manager *manager = testbed->harness->manager;
	const struct sweep_status *status = manager_status(manager);
	const struct problems *problems = manager_problems(manager);
	const struct fabric *model = manager_view(manager)->fabric;

	if (testbed->has_unsafe_write)
		return error_set(err, -EINVAL, "%s", testbed->unsafe_write.text);
	if (!status->subnet_up || !status->is_idle)
		return error_set(err, -EINVAL, "the manager is %s (%s), and %s",
				 sm_state_name(status->state), status->reason, status->phase);
	for (size_t i = 0; i < problems->count; i++)
		if (!problem_is_lasting(&problems->list[i]) &&
		    !is_of_isolation(&problems->list[i]) && !is_made_on_purpose(&problems->list[i]))
			return error_set(err, -EINVAL, "a problem remains: %s",
					 problems->list[i].message);
	return check_model(testbed, model, err)
		       ?: lasting_problems_check(testbed, manager_evidence(manager).known_cabling, err)
		       ?: sim_audit_subnet(testbed->sim, testbed->harness->port, err)
		       ?: sim_audit_loops(testbed->sim, 0, err) ?: check_broadcasts(testbed, model, err) ?: tenants_check(testbed, model, err);
}

int testbed_converge(struct testbed *testbed, uint64_t patience_ns, struct error *err)
{
	uint64_t deadline_ns = testbed_now(testbed) + patience_ns;
	int rc;

	do {
		tenants_admit_duplicate(testbed);
		testbed_run(testbed, SIM_MS(500));
		rc = testbed_check(testbed, err);
	} while (rc && !testbed->has_unsafe_write && testbed_now(testbed) < deadline_ns);
	return rc;
}
