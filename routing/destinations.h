/* The LIDs that an engine must route, in the order in which it should choose their routes. */
#pragma once

#include "routing/graph.h"

struct destination {
	uint64_t guid; /* The endpoint's GUID. */
	uint32_t lid;
	uint32_t endpoint; /* NO_INDEX for an awaited host. */
	uint32_t exit_port; /* The switch port that delivers to the endpoint. */
	uint32_t vertex;
	uint8_t lmc;
	uint8_t offset; /* From the endpoint's base LID. */
	bool weighs; /* It is a host's base LID. Only such LIDs count as load on a link. */
	/* It is the base LID of a storage server, on a fabric of mostly other hosts. */
	bool storage;
};

/*
 * Lists the hosts switch by switch, in the natural order of their names, since schedulers place
 * jobs in that order. Within a switch, storage follows the compute hosts, and LIDs that are not a
 * host's come last. No LID is listed twice. The caller frees the result.
 */
struct destination *destinations_list(const struct graph *graph, uint32_t lid_count,
				      uint32_t *count);
