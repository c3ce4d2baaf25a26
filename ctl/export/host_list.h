/* Lists the fabric's hosts by name, for `export slurm` and `export hosts`. */
#pragma once

#include "fabric/fabric.h"

struct named_host {
	/* A letter or digit, followed by letters, digits, ".", "-" or "_". */
	char name[NODE_DESCRIPTION_SIZE + 1];
	uint32_t sw; /* The switch of its first adapter; NO_INDEX if it is cabled to none. */
};

struct host_list {
	struct named_host *hosts; /* For the caller to free. */
	uint32_t count;
	uint32_t nameless_count, first_nameless; /* Adapter ports that name no host. */
};

/*
 * Lists each host once, in the order in which the routing engines assign routes. Hosts that are
 * adjacent in that order are reached over different uplinks, and the hosts of one switch are
 * adjacent. This overwrites the fabric's LIDs.
 */
struct host_list host_list_create(struct fabric *fabric);
