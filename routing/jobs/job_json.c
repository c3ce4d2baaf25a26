#include "routing/jobs/job_json.h"

#include <stdlib.h>

#include "routing/jobs/job_routes.h"
#include "routing/quality/quality_json.h"
#include "util/alloc.h"
#include "util/hostlist.h"

enum { WORST_LINKS = 5, MAX_LISTED = 64 };

/* What all jobs ask of a link, as a share of its rate. */
struct demand {
	uint32_t port;
	double ring, all_to_all;
};

/* A pattern that runs at its slowest flow does not run at all without one of its ranks. */
static json_t *slowest_flow(const struct job_quality *quality, double share)
{
	return quality->is_broken ? json_null() : json_real(share);
}

json_t *job_json_bandwidth(const struct job_quality *quality)
{
	return json_pack("{s:o, s:o, s:o, s:f, s:f}", "ring", slowest_flow(quality, quality->ring),
			 "reverse_ring", slowest_flow(quality, quality->reverse_ring), "tree",
			 slowest_flow(quality, quality->tree), "halving", quality->halving,
			 "all_to_all", quality->all_to_all);
}

static json_t *describe_rank(const struct job *job, const struct job_port *ports, uint32_t rank,
			     const struct hostlist *names)
{
	json_t *rails = json_array();
	bool has_link = false;

	for (uint32_t rail = 0; rail < job_rails(job, rank); rail++) {
		has_link |= ports[job->first[rank] + rail].mbps > 0;
		if (job_quality_lacks_link(job, ports, rank, rail))
			json_array_append_new(rails, json_integer(rail));
	}
	return json_pack("{s:i, s:s?, s:s, s:o}", "rank", rank, "host",
			 rank < names->count ? names->names[rank] : NULL, "state",
			 has_link		    ? "partial"
			 : job_has_found(job, rank) ? "gone"
						    : "unknown",
			 "rails", rails);
}

static json_t *describe_impaired(const struct job *job, const struct job_port *ports)
{
	struct hostlist names = { 0 };
	json_t *ranks = json_array();
	struct error err;
	int count = 0;

	for (uint32_t rank = 0; rank < job->host_count; rank++) {
		if (!job_quality_is_impaired(job, ports, rank))
			continue;
		if (!count)
			hostlist_expand(&names, job->hosts, &err);
		if (count++ < MAX_LISTED)
			json_array_append_new(ranks, describe_rank(job, ports, rank, &names));
	}
	hostlist_release(&names);
	return json_pack("{s:o, s:i}", "impaired", ranks, "impaired_count", count);
}

/* Returns a bit set of the job's leaves and of the switches that its routes leave. */
static uint64_t *find_switches(const struct fabric *fabric, const struct job *job,
			       const struct job_port *ports, const struct footprint *footprint)
{
	uint64_t *switches = xcalloc(BITSET_WORDS(fabric->switch_count), sizeof(*switches));

	for (uint32_t i = 0; i < job->port_count; i++)
		if (ports[i].mbps)
			bitset_add(switches, ports[i].sw);
	for (uint32_t i = 0; i < footprint->count; i++)
		bitset_add(switches, fabric_switch_of(fabric, footprint->links[i].port));
	return switches;
}

/* Lists the switches on the job's routes that are not known to hold the plan's entries for it. */
static json_t *list_lagging(const struct view *view, const struct job *job,
			    const struct job_port *ports, const struct footprint *footprint)
{
	uint64_t *switches = find_switches(view->fabric, job, ports, footprint);
	json_t *lagging = json_array();

	BITSET_FOREACH (sw, switches, view->fabric->switch_count) {
		bool is_known = true, is_same = true;

		for (uint32_t i = 0; view_held_lft(view, sw) && i < job->port_count; i++) {
			uint32_t lid = ports[i].lid;

			if (!ports[i].mbps)
				continue;
			is_known &= view_knows_exit_port(view, sw, lid);
			is_same &= view_exit_port(view, sw, lid) == plan_port(view->plan, sw, lid);
		}
		if (is_known && is_same)
			continue;

		json_t *place = quality_json_place(
			view->fabric, fabric_switch_node(view->fabric, sw)->first_port);

		json_object_set_new(place, "table_known", json_boolean(is_known));
		json_array_append_new(lagging, place);
	}
	free(switches);
	return lagging;
}

json_t *job_json_summary(const struct view *view, const struct job *job)
{
	int port_count = 0;

	for (uint32_t i = 0; i < job->port_count; i++)
		port_count += job->guids[i] != JOB_NO_PORT;

	json_t *summary = json_pack("{s:s, s:i, s:i, s:n}", "id", job->id, "host_count",
				    job->host_count, "port_count", port_count, "placed");

	if (!view->plan)
		return summary;

	const struct footprint *footprint = job_routes_footprint(view->plan, job);
	struct job_port *ports = traffic_locate(job, view->fabric, view->plan->lid_count);
	json_t *lagging =
		footprint && view->held ? list_lagging(view, job, ports, footprint) : json_array();

	json_object_set_new(summary, "placed",
			    json_boolean(footprint && !json_array_size(lagging)));
	json_object_set_new(summary, "lagging", lagging);
	json_object_update_new(summary, describe_impaired(job, ports));
	free(ports);
	return summary;
}

static int worst_first(const void *left, const void *right)
{
	const struct demand *a = left, *b = right;

	if (a->ring != b->ring)
		return a->ring > b->ring ? -1 : 1;
	if (a->all_to_all != b->all_to_all)
		return a->all_to_all > b->all_to_all ? -1 : 1;
	return (a->port > b->port) - (a->port < b->port);
}

/* Returns the load of all jobs, by port. */
static struct job_load *sum_loads(const struct fabric *fabric, const struct plan *plan,
				  const struct job_list *jobs)
{
	struct job_load *loads = xcalloc(fabric->port_count, sizeof(*loads));

	for (uint32_t i = 0; i < jobs->count; i++) {
		const struct footprint *footprint = job_routes_footprint(plan, jobs->jobs[i]);

		if (footprint)
			footprint_count(footprint, loads, 1);
	}
	return loads;
}

/* Returns one element for each link of `own`, with the worst first. */
static struct demand *find_demands(const struct fabric *fabric, const struct plan *plan,
				   const struct job_list *jobs, const struct footprint *own)
{
	struct demand *demands = xcalloc(own->count, sizeof(*demands));
	struct job_load *loads = sum_loads(fabric, plan, jobs);

	for (uint32_t i = 0; i < own->count; i++) {
		uint32_t port = own->links[i].port;
		double mbps = MAX(port_rate_mbps(&fabric->ports[port]), 1);

		demands[i] = (struct demand){ port, (double)loads[port].either_ring / mbps,
					      (double)loads[port].shifts / mbps };
	}
	qsort(demands, own->count, sizeof(*demands), worst_first);
	free(loads);
	return demands;
}

json_t *job_json_ring_sharers(const struct fabric *fabric, const struct plan *plan,
			      const struct job_list *jobs, const struct job *job)
{
	const struct footprint *own = job_routes_footprint(plan, job);
	json_t *ids = json_array();

	if (!own)
		return ids;

	struct job_load *loads = sum_loads(fabric, plan, jobs);
	uint64_t *crowded = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(*crowded));

	for (const struct used_link *link = own->links; link < own->links + own->count; link++)
		if (link->load.either_ring &&
		    loads[link->port].either_ring > port_rate_mbps(&fabric->ports[link->port]))
			bitset_add(crowded, link->port);
	for (uint32_t i = 0; i < jobs->count; i++) {
		const struct footprint *other = job_routes_footprint(plan, jobs->jobs[i]);
		bool shares = false;

		for (uint32_t k = 0; other && other != own && k < other->count; k++)
			shares |= other->links[k].load.either_ring &&
				  bitset_has(crowded, other->links[k].port);
		if (shares)
			json_array_append_new(ids, json_string(jobs->jobs[i]->id));
	}
	free(crowded);
	free(loads);
	return ids;
}

static json_t *list_sharers(const struct plan *plan, const struct job_list *jobs,
			    const struct job *job, uint32_t port)
{
	json_t *ids = json_array();

	for (uint32_t i = 0; i < jobs->count; i++) {
		const struct footprint *footprint = job_routes_footprint(plan, jobs->jobs[i]);

		for (uint32_t k = 0; jobs->jobs[i] != job && footprint && k < footprint->count; k++)
			if (footprint->links[k].port == port)
				json_array_append_new(ids, json_string(jobs->jobs[i]->id));
	}
	return ids;
}

json_t *job_json_worst_links(const struct fabric *fabric, const struct plan *plan,
			     const struct job_list *jobs, const struct job *job)
{
	const struct footprint *own = job_routes_footprint(plan, job);
	json_t *links = json_array();

	if (!own)
		return links;

	struct demand *demands = find_demands(fabric, plan, jobs, own);

	for (uint32_t i = 0; i < own->count && json_array_size(links) < WORST_LINKS; i++) {
		const struct port *port = &fabric->ports[demands[i].port];

		if (port->peer == NO_INDEX)
			continue;
		json_array_append_new(
			links, json_pack("{s:o, s:o, s:i, s:f, s:f, s:o}", "from",
					 quality_json_place(fabric, demands[i].port), "to",
					 quality_json_place(fabric, port->peer), "rate_mbps",
					 port_rate_mbps(port), "ring_load", demands[i].ring,
					 "all_to_all_load", demands[i].all_to_all, "shared_with",
					 list_sharers(plan, jobs, job, demands[i].port)));
	}
	free(demands);
	return links;
}
