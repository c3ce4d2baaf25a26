/*
 * Alias GUIDs: the entries of a port's GUIDInfo beyond index 0. The SA edits the table and the
 * sweep writes it to the ports, both on the loop's thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/guid_map.h"

enum { MAX_GUIDS = 256 };

struct port_aliases {
	uint64_t port_guid;
	uint64_t *guids; /* By GUIDInfo index. Unused entries and index 0 hold 0. */
	uint32_t count;
	bool stale; /* The port's GUIDInfo must be written. The sweep resets this. */
};

/* Starts zeroed. */
struct aliases {
	struct port_aliases *ports; /* Every port that has ever had an alias. */
	size_t count, capacity;
	bool any_stale;
	struct guid_map by_port, by_alias; /* Both give an index into `ports`. */
};

void aliases_release(struct aliases *aliases);
/* NULL if the port has never had an alias. The pointer is valid until the next edit. */
struct port_aliases *aliases_of(const struct aliases *aliases, uint64_t port_guid);
/* 0 if there is none. */
uint64_t aliases_get(const struct aliases *aliases, uint64_t port_guid, unsigned index);
/* The GUID of the port that has this alias, or 0. */
uint64_t aliases_owner(const struct aliases *aliases, uint64_t alias);
/*
 * Sets an entry, or removes it if `alias` is 0. `index` is 1 or more and below MAX_GUIDS, and no
 * port may have `alias` already.
 */
void aliases_set(struct aliases *aliases, uint64_t port_guid, unsigned index, uint64_t alias);
