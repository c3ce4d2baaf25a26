/* A host's look-ups of its peers, one at a time. */
#pragma once

#include "sim/hosts/state.h"

/* Adds to those that it owes, and starts on them if it has joined the broadcast group. */
void host_paths_ask(struct host *host, unsigned count);
