/* A fabric with the load on its cables, node by node, as `weftctl report` draws it. Pure. */
#pragma once

#include <jansson.h>

#include "fabric/counters.h"
#include "fabric/fabric.h"

/* All is borrowed. */
struct topology_json {
	const struct fabric *fabric;
	const uint64_t *routes; /* From quality_count_routes(); NULL if there are no tables. */
	struct counters counters;
	bool is_live; /* Else the ports' states mean nothing. */
};

/*
 * A new object, which weftctl(8) describes. A cable, also one that was pulled, is listed by its end
 * with the lower index. NULL for a node that has left and whose place others have taken.
 */
json_t *topology_json_node(const struct topology_json *source, uint32_t index);
