#include "routing/jobs/job_json.h"

#include <stdlib.h>

#include "routing/jobs/job_routes.h"
#include "routing/quality/quality_json.h"
#include "util/alloc.h"

enum { WORST_LINKS = 5 };

/* What all jobs ask of a link, as a share of its rate. */
struct demand {
	uint32_t port;
	double ring, all_to_all;
};

json_t *job_json_bandwidth(const struct job_quality *quality)
{
	return json_pack("{s:f, s:f, s:f, s:f, s:f}", "ring", quality->ring, "reverse_ring",
			 quality->reverse_ring, "tree", quality->tree, "halving", quality->halving,
			 "all_to_all", quality->all_to_all);
}

json_t *job_json_summary(const struct plan *plan, const struct job *job)
{
	return json_pack("{s:s, s:i, s:i, s:b}", "id", job->id, "host_count", job->host_count,
			 "port_count", job->port_count, "placed",
			 job_routes_footprint(plan, job) != NULL);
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

/* Returns one element for each link of `own`, with the worst first. */
static struct demand *find_demands(const struct fabric *fabric, const struct plan *plan,
				   const struct job_list *jobs, const struct footprint *own)
{
	struct demand *demands = xcalloc(own->count, sizeof(*demands));
	struct job_load *loads = xcalloc(fabric->port_count, sizeof(*loads));

	for (uint32_t i = 0; i < jobs->count; i++) {
		const struct footprint *footprint = job_routes_footprint(plan, jobs->jobs[i]);

		if (footprint)
			footprint_count(footprint, loads, 1);
	}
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
