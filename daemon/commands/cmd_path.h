/* The path between two ports, as the SA would grant it. weftctl(8) describes the fields. */
#pragma once

#include "daemon/control/reply.h"
#include "daemon/manager/evidence.h"
#include "daemon/partitions/partition_mgr.h"

struct path_request {
	const char *from, *to; /* As typed; NULL if left out. */
	bool trusted; /* May be told of partitions. */
};

/* Fills in a blank reply. The view must have a plan. */
void cmd_path(struct reply *reply, const struct evidence *evidence,
	      const struct partition_mgr *partition_mgr, struct path_request request);
