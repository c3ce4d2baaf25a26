/*
 * Which port has, or last had, which LIDs. Numbering edits the book, and the store keeps it
 * across restarts. No two leases overlap. Only the loop's thread uses a book.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/guid_map.h"

/* The switch port that a host is cabled to. All zero if that is not known. */
struct host_place {
	uint64_t switch_guid;
	uint8_t number;
};

struct lid_lease {
	uint64_t port_guid;
	uint64_t left; /* 0 while on the fabric; otherwise larger for ports that left later. */
	uint32_t lid;
	uint8_t lmc;
	struct host_place place; /* Where it was last seen. */
};

/* Starts zeroed. */
struct guid2lid {
	struct lid_lease *leases; /* In no order. */
	size_t count;
	bool changed; /* Edits set it; whoever saves the book clears it. */
	bool places_changed; /* The same for the places, which are saved apart. */
	uint64_t agreed; /* Numbering's digest of a fabric that the book agrees with. Edits zero it.
			  */

	size_t capacity;
	struct guid_map by_guid;
};

/* NULL if there is none. The pointer is good until the next edit. */
const struct lid_lease *guid2lid_find(const struct guid2lid *guid2lid, uint64_t port_guid);
/* Adds or replaces that port's lease, all but its place. */
void guid2lid_set(struct guid2lid *guid2lid, const struct lid_lease *lease);
/* Does nothing for a port without a lease. */
void guid2lid_set_place(struct guid2lid *guid2lid, uint64_t port_guid, struct host_place place);
void guid2lid_remove(struct guid2lid *guid2lid, uint64_t port_guid);
void guid2lid_release(struct guid2lid *guid2lid);
