#include "ctl/commands/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "config/config.h"
#include "ctl/commands/plan_jobs.h"
#include "ctl/commands/plan_without.h"
#include "fabric/names.h"
#include "fabric/topology/shape.h"
#include "fabric/topology/topology.h"
#include "mad/smp.h"
#include "routing/external/loader.h"
#include "routing/lids/lid_assignment.h"
#include "routing/quality/quality.h"
#include "routing/quality/quality_json.h"
#include "routing/router.h"
#include "util/alloc.h"

/*
 * These limits bound the routing time, which grows with their product. A three-level fat tree runs
 * out of LIDs before it reaches them.
 */
enum { MAX_SWITCHES = 8192, MAX_TRUNKS = 1 << 17 };

struct plan_options {
	const char *topology; /* A file, "-" for standard input, or a shape. */
	const char *routing, *routing_file, *jobs; /* May be NULL. */
	const char **without; /* Each NODE or NODE:PORT. */
	size_t without_count;
	plan_command_extension *extend; /* May be NULL. */
};

static json_int_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* The loaders report every failure as a bad file, so a file that cannot be opened is found here. */
static int check_engine_files(const struct plan_options *options, struct error *err)
{
	if (options->routing && strchr(options->routing, '/') && access(options->routing, R_OK))
		return file_failure("load the plug-in", options->routing, err);
	if (options->routing_file && *options->routing_file && access(options->routing_file, R_OK))
		return file_failure("read", options->routing_file, err);
	return 0;
}

/*
 * --routing and --routing-file are checked as weftd's settings are, except that a plug-in's path
 * may be relative.
 */
static struct config *load_settings(const struct plan_options *options, struct error *err)
{
	const char *routing = options->routing;
	char *plugin = routing && strchr(routing, '/') ? realpath(routing, NULL) : NULL;
	const char *implied = options->routing_file ? FILE_ENGINE : router_engine_names()[0];
	const struct config_override overrides[] = {
		{ "routing", plugin ?: routing ?: implied, "--routing" },
		{ "routing_file", options->routing_file ?: "", "--routing-file" },
	};
	struct config *config =
		config_load(&(struct config_source){ .overrides = overrides,
						     .override_count = ARRAY_SIZE(overrides),
						     .engines = router_engine_names() },
			    err);

	free(plugin);
	return config;
}

static int load_fabric(const char *name, struct fabric **fabric, struct error *err)
{
	bool is_shape = access(name, F_OK) != 0 && !strchr(name, '/') &&
			(strchr(name, ':') || !strcmp(name, "pair"));

	*fabric = is_shape ? shape_build(name, err) : topology_read(name, err);
	if (*fabric)
		return 0;
	return is_shape ? -EINVAL : -errno;
}

/* The SM's port or, if --without has cut that off, the first end port that is left. Or NO_INDEX. */
static uint32_t manager_port(const struct fabric *fabric)
{
	if (fabric_is_live_end_port(fabric, fabric->own_port))
		return fabric->own_port;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_live_end_port(fabric, port))
			return port;
	return NO_INDEX;
}

/*
 * Checks that every node is within a directed route's hop limit of the SM. The search is breadth
 * first, as discovery is.
 */
static int check_reach(const struct fabric *fabric, struct error *err)
{
	uint32_t own = manager_port(fabric), count = 0, too_far = NO_INDEX;

	if (own == NO_INDEX)
		return 0;

	uint32_t *queue = xcalloc(fabric->node_count, sizeof(*queue));
	uint8_t *hops = xcalloc(fabric->node_count, sizeof(*hops));

	queue[count++] = fabric->ports[own].node;
	for (uint32_t i = 0; i < count && too_far == NO_INDEX; i++) {
		const struct node *node = &fabric->nodes[queue[i]];

		for (unsigned number = 1; number <= node->port_count; number++) {
			uint32_t port = fabric_port_at(fabric, queue[i], number);
			uint32_t peer = fabric->ports[port].peer;
			uint32_t next = peer == NO_INDEX ? queue[0] : fabric->ports[peer].node;

			if ((node->type != NODE_SWITCH && port != own) || next == queue[0] ||
			    hops[next])
				continue;
			hops[next] = hops[queue[i]] + 1;
			queue[count++] = next;
			if (hops[next] > DR_MAX_HOPS)
				too_far = next;
		}
	}
	free(hops);
	free(queue);
	if (too_far == NO_INDEX)
		return 0;
	return error_set(err, -E2BIG,
			 "a manager at %s cannot reach %s: directed routes have at most %d hops",
			 port_label(fabric, own).text, node_label(fabric, too_far).text,
			 DR_MAX_HOPS);
}

static int check_size(const struct fabric *fabric, struct error *err)
{
	uint32_t switches = fabric_census(fabric).switches, trunks = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		trunks += fabric_is_trunk(fabric, port) && port < fabric->ports[port].peer;
	if (switches <= MAX_SWITCHES && trunks <= MAX_TRUNKS)
		return 0;
	return error_set(err, -E2BIG,
			 "the fabric has %u switches with %u cables between them; a plan takes at "
			 "most %d and %d",
			 switches, trunks, MAX_SWITCHES, MAX_TRUNKS);
}

static int prepare(struct fabric *fabric, json_t *report, struct error *err)
{
	if (check_reach(fabric, err) || check_size(fabric, err))
		return -E2BIG;

	struct fabric *whole = fabric_copy(fabric);
	struct guid2lid guid2lid = { 0 };
	uint32_t unnumbered = lids_assign(fabric, &guid2lid, 0);

	plan_without_cut_off(fabric, whole, json_object_get(report, "cut_off"));
	guid2lid_release(&guid2lid);
	fabric_destroy(whole);
	return unnumbered ? error_set(err, -E2BIG, "there are no LIDs for %u ports", unnumbered)
			  : 0;
}

static int apply_without(struct fabric *fabric, const struct plan_options *options, json_t *report,
			 struct error *err)
{
	struct fabric *whole = fabric_copy(fabric);
	int rc = 0;

	for (size_t i = 0; !rc && i < options->without_count; i++)
		rc = plan_without_remove(fabric, options->without[i], err);
	plan_without_cut_off(fabric, whole, json_object_get(report, "cut_off"));
	fabric_destroy(whole);
	rc = rc ?: check_reach(fabric, err);
	return rc ? error_set(err, rc, "--without: %s", err->text) : 0;
}

static int route(const struct route_request *request, json_t *report, const char *key,
		 struct plan **plan, struct error *err)
{
	json_int_t start_us = now_us();

	*plan = router_plan(request, err);
	json_object_set_new(report, key, json_integer(now_us() - start_us));
	/* With no daemon and no device involved, only the input can be at fault. */
	return *plan ? 0 : -EINVAL;
}

static int repair(struct fabric *fabric, const struct plan_options *options,
		  const struct route_request *request, json_t *report, struct plan **plan,
		  struct error *err)
{
	int rc = apply_without(fabric, options, report, err)
			 ?: route(request, report, "repair_us", plan, err);

	if (!rc)
		json_object_set_new(report, "repair_blocks",
				    json_integer((json_int_t)quality_count_changed_blocks(
					    *plan, request->previous)));
	return rc;
}

/* Returns the report, or an error whose text is in `err` too. */
static json_t *answer(struct fabric *fabric, const struct plan_options *options,
		      const struct config *config, struct external_engine *external,
		      struct error *err)
{
	struct route_request request = { .fabric = fabric,
					 .engine = config->routing,
					 .external = external };
	json_t *extra = json_pack("{s:[]}", "cut_off"), *report = NULL;
	struct plan *first = NULL, *plan = NULL;
	int rc = prepare(fabric, extra, err) ?: route(&request, extra, "route_us", &first, err);

	if (!rc && options->jobs)
		rc = plan_jobs_start(options->jobs, &request, &first, extra, err);
	request.previous = first;
	if (!rc && options->without_count)
		rc = repair(fabric, options, &request, extra, &plan, err);
	else if (!rc)
		plan = plan_get(first);
	if (plan && options->jobs && options->without_count)
		plan_jobs_refine(&request, &plan);
	if (plan && options->jobs)
		plan_jobs_measure(&request, plan, extra);
	if (plan) {
		report = quality_json_create(fabric, plan);
		json_object_update(report, extra);
		if (options->extend)
			options->extend(report, fabric, plan);
	}
	/*
	 * If the requested engine's routes were refused and the fallback engine made the plan,
	 * report a failure, since the user asked about the requested engine.
	 */
	if (plan && plan->refusal)
		json_object_update_new(
			report, json_pack("{s:b, s:s}", "verified", false, "fault", plan->refusal));
	job_list_put(request.jobs);
	json_decref(extra);
	plan_put(plan);
	plan_put(first);
	return report ?: error_from_errno(rc, err);
}

static json_t *plan_with_options(const struct plan_options *options)
{
	struct error err;
	int rc = check_engine_files(options, &err);

	if (rc)
		return error_from_errno(rc, &err);

	struct config *config = load_settings(options, &err);
	struct external_engine *external = NULL;
	struct fabric *fabric = NULL;

	if (!config)
		return error_json(ERROR_USAGE, err.text);
	rc = external_engine_load(config->routing, config->routing_file, &external, &err)
		     ?: load_fabric(options->topology, &fabric, &err);

	json_t *report =
		rc ? error_from_errno(rc, &err) : answer(fabric, options, config, external, &err);

	if (fabric)
		fabric_destroy(fabric);
	external_engine_put(external);
	config_destroy(config);
	return report;
}

json_t *plan_command_route(struct fabric *fabric, struct error *err)
{
	const struct plan_options options = { 0 };
	struct config *config = load_settings(&options, err);
	json_t *report = config ? answer(fabric, &options, config, NULL, err) : NULL;

	config_destroy(config);
	if (!is_error(report))
		return report;
	json_decref(report);
	return NULL;
}

json_t *plan_command_extended(const struct invocation *invocation, plan_command_extension *extend)
{
	struct plan_options options = {
		.extend = extend,
		.topology = invocation->args[0],
		.routing = invocation_value(invocation, "routing"),
		.routing_file = invocation_value(invocation, "routing-file"),
		.jobs = invocation_value(invocation, "jobs"),
		.without = xcalloc(invocation->option_count + 1, sizeof(*options.without)),
	};

	for (size_t i = 0; i < invocation->option_count; i++)
		if (!strcmp(invocation->options[i].name, "without"))
			options.without[options.without_count++] = invocation->options[i].value;

	json_t *report = plan_with_options(&options);

	free(options.without);
	return report;
}

json_t *plan_command_answer(const struct invocation *invocation)
{
	return plan_command_extended(invocation, NULL);
}
