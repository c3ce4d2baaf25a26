/*
 * Works out from the tables what bandwidth jobs get, when all of them run the same pattern of
 * traffic.h at once. A flow gets its share of its narrowest link, as a fraction of what its two
 * ends could carry. The result is the same on every run.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/jobs/traffic.h"

/* Each figure is 1 for a job without flows. */
struct job_quality {
	uint32_t flows; /* In a ring, between ports that have a link. */
	/* A port or a host is away, so the figures hold only for the flows among the others. */
	bool is_broken;
	/* A ring or a tree runs at its slowest flow. */
	double ring, reverse_ring, tree;
	/* The means over flows and steps. Each job takes its steps in an order of its own. */
	double halving, all_to_all;
};

/* Whether the rank has a port on that rail that is out of service. `ports` are the job's. */
bool job_quality_lacks_link(const struct job *job, const struct job_port *ports, uint32_t rank,
			    uint32_t rail);
/* Whether the rank's host was not found, or lacks a link. */
bool job_quality_is_impaired(const struct job *job, const struct job_port *ports, uint32_t rank);

/* Returns one element for each running job, and then their means, weighted by flows. */
struct job_quality *job_quality_measure(const struct fabric *fabric, const struct plan *plan,
					const struct job_list *jobs);

/*
 * Returns, by port, the pairs of the job's hosts that leave by it for another switch, with a pair
 * for each rail. The caller frees the array.
 */
uint64_t *job_quality_count_routes(const struct fabric *fabric, const struct plan *plan,
				   const struct job *job);
