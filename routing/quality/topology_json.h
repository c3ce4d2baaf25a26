/* Describes a fabric and the load on its cables as JSON, node by node, for `weftctl report`. */
#pragma once

#include <jansson.h>

#include "fabric/counters.h"
#include "fabric/fabric.h"

/* What to describe. Every member is borrowed. */
struct topology_json {
	const struct fabric *fabric;
	const uint64_t *routes; /* From quality_count_routes(); NULL if there are no tables. */
	struct counters counters;
	bool is_live; /* False for a capture or a shape, whose port states mean nothing. */
};

/*
 * Returns a new object, which weftctl(8) describes. A cable, even one that was pulled, is listed at
 * its end with the lower port index. Returns NULL for a node that has left, if other nodes have
 * taken all its cables.
 */
json_t *topology_json_node(const struct topology_json *source, uint32_t index);
