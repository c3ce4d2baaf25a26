/* Finds two hosts of a set that no partition joins, on any of their adapters. */
#pragma once

#include "fabric/lookup.h"
#include "fabric/view.h"

/*
 * Returns true, with a port of each host in `ports`, if there are such hosts. Only adapters in
 * service count, and a host's adapters must be neighbours in the set.
 */
bool separated_hosts_find(const struct view *view, const struct place_set *set, uint32_t ports[2]);
