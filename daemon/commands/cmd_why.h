/* Why a node does not work, or that it does. weftctl(8) describes the fields. */
#pragma once

#include "daemon/control/reply.h"
#include "daemon/manager/evidence.h"

/* Fills in a blank reply. Only a `trusted` caller is told of partitions. */
void cmd_why(struct reply *reply, const struct evidence *evidence, const char *name, bool trusted);
