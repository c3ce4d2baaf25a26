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
	uint64_t *guids; /* By index, `count` of them; 0 where there is none, and at index 0. */
	uint32_t count;
	bool stale; /* Edits set it; the sweep clears it. */
};

/* Starts zeroed. */
struct aliases {
	struct port_aliases *ports; /* Every port that has ever had one. */
	size_t count, capacity;
	bool any_stale;
	struct guid_map by_port, by_alias; /* Both into `ports`. */
};

void aliases_release(struct aliases *aliases);
/* NULL if the port has never had one. The pointer is good until the next edit. */
struct port_aliases *aliases_of(const struct aliases *aliases, uint64_t port_guid);
/* 0 if there is none. */
uint64_t aliases_get(const struct aliases *aliases, uint64_t port_guid, unsigned index);
/* The GUID of the port that has this alias, or 0. */
uint64_t aliases_owner(const struct aliases *aliases, uint64_t alias);
/* Sets or, with 0, removes an entry. `index` is from 1 and below MAX_GUIDS, and `alias` unused. */
void aliases_set(struct aliases *aliases, uint64_t port_guid, unsigned index, uint64_t alias);
