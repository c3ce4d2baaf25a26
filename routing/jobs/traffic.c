#include "routing/jobs/traffic.h"

#include "routing/graph.h"
#include "util/alloc.h"

static void locate_awaited(const struct job *job, const struct fabric *fabric, uint32_t lid_count,
			   struct job_port *ports)
{
	struct guid_map awaited = { 0 };

	for (uint32_t i = 0; i < fabric->awaited_count; i++)
		guid_map_set(&awaited, fabric->awaited[i].guid, i);
	for (uint32_t i = 0; i < job->port_count; i++) {
		uint32_t index = guid_map_get(&awaited, job->guids[i]);
		const struct awaited_host *host =
			index == NO_INDEX ? NULL : &fabric->awaited[index];

		if (host && !ports[i].lid && host->lid < lid_count)
			ports[i] = (struct job_port){ host->lid,
						      fabric_switch_of(fabric, host->exit_port),
						      .exit_port = host->exit_port };
	}
	guid_map_clear(&awaited);
}

struct job_port *traffic_locate(const struct job *job, const struct fabric *fabric,
				uint32_t lid_count)
{
	struct job_port *ports = xcalloc(job->port_count, sizeof(*ports));
	uint32_t located = 0;

	for (uint32_t i = 0; i < job->port_count; i++) {
		uint32_t endpoint = fabric_endpoint_by_guid(fabric, job->guids[i]);
		uint32_t exit = graph_exit_port(fabric, endpoint);

		if (exit == NO_INDEX || fabric->endpoints[endpoint].lid >= lid_count)
			continue;
		ports[i] = (struct job_port){ fabric->endpoints[endpoint].lid,
					      fabric_switch_of(fabric, exit), .exit_port = exit };
		if (fabric_is_live_endpoint(fabric, endpoint))
			ports[i].mbps = port_rate_mbps(&fabric->ports[exit]);
		located++;
	}
	if (located < job->port_count)
		locate_awaited(job, fabric, lid_count, ports);
	return ports;
}

/*
 * In the first tree, a rank's height is its number of trailing zero bits, and rank 0 is the root.
 * The parent is the neighbour of the next height, or the lower neighbour if that one is missing.
 */
static uint32_t first_tree_parent(uint32_t count, uint32_t rank)
{
	uint32_t span = rank & -rank;

	if (!rank)
		return NO_INDEX;
	return !(rank & 2 * span) && rank + span < count ? rank + span : rank - span;
}

/* The second tree is the first one mirrored or, for an odd count, moved on by one rank. */
uint32_t traffic_tree_parent(uint32_t count, unsigned tree, uint32_t rank)
{
	if (!tree)
		return first_tree_parent(count, rank);

	uint32_t parent =
		first_tree_parent(count, count % 2 ? (rank + count - 1) % count : count - 1 - rank);

	if (parent == NO_INDEX)
		return NO_INDEX;
	return count % 2 ? (parent + 1) % count : count - 1 - parent;
}
