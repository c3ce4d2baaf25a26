#include "tests/soak/harness/world.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "routing/router.h"
#include "sim/audit/audit.h"
#include "sim/forward.h"
#include "tests/soak/faults/tenants.h"
#include "util/alloc.h"
#include "util/log.h"

enum { MAX_SETTINGS = 16 };

struct config *world_config(const char *const *settings)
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

struct world *world_create(struct fabric *fabric, const struct sim_options *options,
			   struct config *config)
{
	struct world *world = xcalloc(1, sizeof(*world));
	uint32_t port = fabric->own_port;

	world->rng.state = rng_mix(options->seed);
	world->options = *options;
	world->seen_keys = xcalloc(fabric->port_count, sizeof(*world->seen_keys));
	world->twins = xcalloc(fabric->node_count, sizeof(bool));
	world->sim = sim_create(fabric, options);
	world->kernel = sim_kernel_create(world->sim);
	world->hosts = sim_hosts_create(
		world->sim, world->kernel,
		&(struct sim_host_options){ options->seed, .ipv6 = options->seed % 2, .paths = 2,
					    .children = { FIRST_TENANT, FIRST_TENANT + 1 } });
	world->harness = sm_harness_create(world->sim, world->kernel, port, config, options->seed);
	sm_harness_start(world->harness);
	return world;
}

void world_destroy(struct world *world)
{
	deadlines_destroy(world->deadlines);
	sm_harness_destroy(world->harness);
	sim_hosts_destroy(world->hosts);
	sim_kernel_destroy(world->kernel);
	sim_destroy(world->sim);
	free(world->twins);
	free(world->seen_keys);
	free(world);
}

static void audit_write(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier)
{
	struct world *world = CONTAINER_OF(observer, struct world, observer);
	struct error err;

	if (world->has_unsafe_write)
		return;
	if (!sim_audit_loops(world->sim, world->audited_writes++ % 2 * 5, &err) &&
	    !tenants_check_write(world, port, attribute, &err))
		return;
	world->has_unsafe_write = true;
	error_format(&world->unsafe_write, "at %.6f, after %s 0x%x of %s: %s",
		     (double)world_now(world) / 1e9, sim_attribute_name(attribute), modifier,
		     port_label(world_truth(world), port).text, err.text);
	log_info("UNSAFE: %s", world->unsafe_write.text);
}

void world_audit_writes(struct world *world)
{
	world->observer.applied = audit_write;
	sim_observe(world->sim, &world->observer);
}

void world_run(struct world *world, uint64_t duration_ns)
{
	uint64_t end_ns = world_now(world) + duration_ns;

	if (!world->deadlines) {
		sim_clock_run_until(sim_clock(world->sim), end_ns);
		return;
	}
	do {
		sim_clock_run_until(
			sim_clock(world->sim),
			MIN(end_ns, world_now(world) + SIM_MS(DEADLINES_LOOK_EVERY_MS)));
		deadlines_look(world->deadlines);
	} while (world_now(world) < end_ns);
}

uint64_t world_sets(struct world *world)
{
	uint64_t sets = 0;

	for (unsigned attribute = 0; attribute < SIM_COUNTED_ATTRIBUTES; attribute++)
		sets += sim_stats(world->sim)->sets[attribute];
	return sets;
}

/* The emulator's port for one of the manager's. */
static uint32_t true_port(const struct world *world, const struct fabric *model, uint32_t port)
{
	const struct fabric *truth = world_truth(world);

	if (port == NO_INDEX)
		return NO_INDEX;
	return fabric_port_at(truth, fabric_node_by_guid(truth, fabric_node_of(model, port)->guid),
			      model->ports[port].number);
}

static int check_model(const struct world *world, const struct fabric *model, struct error *err)
{
	const struct fabric *truth = world_truth(world);

	for (uint32_t index = 0; index < model->port_count; index++) {
		const struct port *port = &model->ports[index];
		const struct port *real = &truth->ports[true_port(world, model, index)];

		if (!fabric_is_live_end_port(model, fabric_end_port_of(model, index)))
			continue;
		if (true_port(world, model, port->peer) != real->peer)
			return error_set(err, -EINVAL, "the manager has the wrong cable at %s",
					 port_label(model, index).text);
		if (port->peer != NO_INDEX && port_rate_mbps(port) != port_rate_mbps(real))
			return error_set(err, -EINVAL, "the manager has the wrong rate at %s",
					 port_label(model, index).text);
		if (port->sidelined || port->lid != real->lid)
			return error_set(err, -EINVAL, "%s is sidelined, or has another LID",
					 port_label(model, index).text);
	}
	return 0;
}

/* The emulator's port for a host of the manager's that has an interface in that partition. */
static uint32_t host_in(const struct world *world, const struct fabric *model, uint32_t index,
			uint16_t pkey)
{
	uint32_t host = true_port(world, model, index);

	return fabric_is_live_end_port(model, index) &&
			       fabric_node_of(model, index)->type == NODE_ADAPTER &&
			       sim_kernel_has_device(world->kernel,
						     world_truth(world)->ports[host].node) &&
			       tenants_has_interface(world, host, pkey)
		       ? host
		       : NO_INDEX;
}

/* Each of them has joined, and a broadcast by a full member reaches each other once. */
static int check_broadcast(const struct world *world, const struct fabric *model, uint16_t pkey,
			   struct error *err)
{
	const struct fabric *truth = world_truth(world);
	uint32_t sender = NO_INDEX, host;
	int rc = 0;

	for (uint32_t index = 0; index < model->port_count; index++) {
		if ((host = host_in(world, model, index, pkey)) == NO_INDEX)
			continue;
		if (!sim_host_broadcast_mlid_in(world->hosts, host, pkey))
			return error_set(err, -EINVAL, "%s has not joined in partition 0x%x",
					 port_label(truth, host).text, pkey);
		if (sender == NO_INDEX && sim_accepts_pkey(world->sim, host, pkey))
			sender = host;
	}
	if (sender == NO_INDEX)
		return 0;

	uint32_t *copies = xcalloc(truth->port_count, sizeof(*copies));

	sim_trace_multicast(world->sim, sender,
			    sim_host_broadcast_mlid_in(world->hosts, sender, pkey),
			    pkey | PKEY_FULL, 0, copies);
	for (uint32_t index = 0; index < model->port_count && !rc; index++)
		if ((host = host_in(world, model, index, pkey)) != NO_INDEX && host != sender &&
		    copies[host] != 1)
			rc = error_set(err, -EINVAL,
				       "%s gets %u copies of a broadcast in partition 0x%x",
				       port_label(truth, host).text, copies[host], pkey);
	free(copies);
	return rc;
}

static int check_broadcasts(const struct world *world, const struct fabric *model,
			    struct error *err)
{
	int rc = check_broadcast(world, model, PKEY_DEFAULT, err);

	for (unsigned i = 0; !rc && i < TENANTS; i++)
		rc = check_broadcast(world, model, FIRST_TENANT + i, err);
	return rc;
}

int world_check(struct world *world, struct error *err)
{
	struct manager *manager = world->harness->manager;
	const struct sweep_status *status = manager_status(manager);
	const struct problems *problems = manager_problems(manager);
	const struct fabric *model = manager_view(manager)->fabric;

	if (world->has_unsafe_write)
		return error_set(err, -EINVAL, "%s", world->unsafe_write.text);
	if (!status->subnet_up || !status->is_idle)
		return error_set(err, -EINVAL, "the manager is %s (%s), and %s",
				 sm_state_name(status->state), status->reason, status->phase);
	/* Links are slowed on purpose, and stay so. */
	for (size_t i = 0; i < problems->count; i++)
		if (strcmp(problems->list[i].kind, "degraded-link") != 0)
			return error_set(err, -EINVAL, "a problem remains: %s",
					 problems->list[i].message);
	return check_model(world, model, err)
		       ?: sim_audit_subnet(world->sim, world->harness->port, err)
		       ?: sim_audit_loops(world->sim, 0, err) ?: check_broadcasts(world, model, err) ?: tenants_check(world, model, err);
}

int world_converge(struct world *world, uint64_t patience_ns, struct error *err)
{
	uint64_t deadline_ns = world_now(world) + patience_ns;
	int rc;

	do {
		tenants_admit_duplicate(world);
		world_run(world, SIM_MS(500));
		rc = world_check(world, err);
	} while (rc && !world->has_unsafe_write && world_now(world) < deadline_ns);
	return rc;
}
