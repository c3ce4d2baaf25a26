/* The `partition` command's edits, from their words to their answers. */
#pragma once

#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"

struct partition_call;

/* `args` is a list of strings. NULL if they are wrong, which `reply` then says. */
struct partition_call *partition_call_create(struct control_host *host, const json_t *args,
					     struct reply *reply);
/* Call it whenever the manager has run, until it returns true: it has then filled `reply` in. */
bool partition_call_finish(struct partition_call *call, struct reply *reply);
/* Accepts NULL. An edit that is being stored goes on. */
void partition_call_destroy(struct partition_call *call);
