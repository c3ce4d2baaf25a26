/* The LIDs to route, switch by switch, in the order in which they get to choose their paths. */
#pragma once

#include "routing/graph.h"

struct destination {
	uint64_t guid; /* Of its end port. */
	uint32_t lid;
	uint32_t endpoint; /* NO_INDEX for an awaited host. */
	uint32_t exit_port; /* The switch port that delivers to the endpoint. */
	uint32_t vertex;
	uint8_t lmc;
	uint8_t offset; /* From the port's base LID. */
	bool weighs; /* The base LID of a host: only these count as load. */
	bool storage; /* Such a host that serves files or blocks, where most hosts do not. */
};

/*
 * Hosts stand in the natural order of their names as far as cabling allows, since schedulers place
 * jobs that way, with storage last. No LID is listed twice. The caller frees the result.
 */
struct destination *destinations_list(const struct graph *graph, uint32_t lid_count,
				      uint32_t *count);
