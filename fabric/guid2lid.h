/*
 * Which port GUID has, or last had, which LIDs: the counterpart of OpenSM's guid2lid file. LID
 * assignment edits it, and the store keeps it across restarts. No two leases overlap. Only the
 * loop's thread uses it.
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
	/* 0 while the port is on the fabric; else a serial number that orders the departures. */
	uint64_t left;
	uint32_t lid;
	uint8_t lmc;
	struct host_place place; /* Where the host was last seen. */
};

/* Starts zeroed. */
struct guid2lid {
	struct lid_lease *leases; /* In no order. */
	size_t count;
	bool changed; /* The leases need storing. Whoever stores them resets this. */
	bool places_changed; /* The same for the places, which are stored separately. */
	/*
	 * A hash of the fabric as lids_assign() last left it, so that the next call can skip an
	 * unchanged fabric. Changing a lease resets it to 0.
	 */
	uint64_t agreed;

	size_t capacity;
	struct guid_map by_guid;
};

/* NULL if the port has no lease. The pointer is valid until the next edit. */
const struct lid_lease *guid2lid_find(const struct guid2lid *guid2lid, uint64_t port_guid);
/* Adds or replaces the port's lease. The lease's place stays as it was. */
void guid2lid_set(struct guid2lid *guid2lid, const struct lid_lease *lease);
/* Does nothing for a port without a lease. */
void guid2lid_set_place(struct guid2lid *guid2lid, uint64_t port_guid, struct host_place place);
void guid2lid_remove(struct guid2lid *guid2lid, uint64_t port_guid);
void guid2lid_release(struct guid2lid *guid2lid);
