/* What `why` says of one node or port: the problems that concern it, and the state of its links. */
#pragma once

#include <jansson.h>

#include "daemon/manager/evidence.h"
#include "fabric/lookup.h"
#include "fabric/problem_summary.h"

/* A node or one port. It goes by GUID, since the view may lack a node that left long ago. */
struct asked_node {
	uint64_t guid;
	uint8_t port; /* 0 for the whole node. */
};

/* How a problem concerns a node. */
enum concern {
	CONCERNS_NODE, /* It is at the node, or at either end of one of the node's cables. */
	CONCERNS_LEAF, /* It is at the switch of an adapter, or on that switch's uplinks. */
};

/*
 * Calls `found` for each problem of the indexed summary that concerns the node, once or more. The
 * view or the known cabling must have the node.
 */
void node_problems(const struct evidence *evidence, const struct problem_summary *summary,
		   struct asked_node asked,
		   void (*found)(void *finder, const struct mention *mention, enum concern concern),
		   void *finder);
/* Returns the node's entry in the answer of `why`, or NULL if the node is not known any more. */
json_t *node_findings(const struct evidence *evidence, const struct problem_summary *summary,
		      struct asked_node asked, bool shows_partitions);
