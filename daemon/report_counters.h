/* The answers about port counters. Each fills in a blank reply. */
#pragma once

#include "daemon/control_host.h"
#include "daemon/reply.h"

/* `args` is a list of strings, or NULL. Only a trusted caller may clear. */
void report_counters(struct reply *reply, struct control_host *host, const json_t *args,
		     bool trusted);
void report_top(struct reply *reply, struct manager *manager);
