/* The `partition` command's edits, from their words to their answers. */
#pragma once

#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"

struct cmd_partition;

/* `args` is a list of strings. NULL if they are wrong, which `reply` then says. */
struct cmd_partition *cmd_partition_create(struct control_host *host, const json_t *args,
					   struct reply *reply);
/* Call it whenever the manager has run, until it returns true: it has then filled `reply` in. */
bool cmd_partition_finish(struct cmd_partition *call, struct reply *reply);
/* Accepts NULL. An edit that is being stored goes on. */
void cmd_partition_destroy(struct cmd_partition *call);
