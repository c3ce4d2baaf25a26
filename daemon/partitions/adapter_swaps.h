/*
 * Lets the members of run-time partitions follow an adapter swap. Such a partition stores GUIDs. If
 * a reload's node-name-map has dropped a member's GUID and gives its name to another, that GUID
 * takes the member's place. The partitions of a file need no such help, since a reload looks their
 * names up again.
 */
#pragma once

#include <jansson.h>

#include "config/name_map.h"
#include "config/policy.h"

/*
 * Returns a reference to `policy` with its swapped members replaced. Either map may be NULL.
 *
 * Unless `report` is NULL, the replacements are put into that object as the list "swaps". Where the
 * maps leave doubt about a member, it stays, and a text is appended to the list "warnings".
 */
struct policy *adapter_swaps_follow(struct policy *policy, const struct name_map *before,
				    const struct name_map *after, json_t *report);
