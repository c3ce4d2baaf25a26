/* Why a node does not work, or that it does. weftctl(8) describes the fields. */
#pragma once

#include "daemon/manager/evidence.h"
#include "daemon/control/reply.h"

/* Fills in a blank reply. Only a `trusted` caller is told of partitions. */
void report_why(struct reply *reply, const struct evidence *evidence, const char *name,
		bool trusted);
