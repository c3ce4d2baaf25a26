/*
 * A host's PathRecord queries for its peers, as path_rec_start() in Linux's ulp/ipoib/ipoib_main.c
 * sends them. Each host has one query outstanding at a time.
 */
#pragma once

#include "sim/hosts/state.h"

/* Queues `count` more queries. They are sent once the host has joined the broadcast group. */
void host_paths_ask(struct host *host, unsigned count);
