/*
 * Stores in the record where the sweep has found duplicate GUIDs. Once the original holder of a
 * GUID has left, the fabric no longer shows which node is the duplicate. A restarted or new master
 * must learn that from the record.
 */
#pragma once

#include "daemon/record/record_keeper.h"
#include "sweep/sweep.h"

/* The owner sets the two borrowed pointers, and zeroes the rest. */
struct record_duplicates {
	struct record_keeper *keeper;
	struct sweep *sweep;

	struct duplicates recorded; /* The record's duplicates, as last given to the sweep. */
	uint64_t serial; /* The serial of the record from which `recorded` was made. */
	/* The change count of the sweep's list when it last matched the record. */
	uint64_t changes;
};

/*
 * On a master, enters the sweep's duplicates into the record. On any manager, passes the record's
 * duplicates to the sweep, and returns whether they have changed.
 */
bool record_duplicates_follow(struct record_duplicates *duplicate_items);
void record_duplicates_release(struct record_duplicates *duplicate_items);
