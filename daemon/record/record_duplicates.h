/*
 * Keeps the sweep's duplicates in the record. Once the rightful holder of a GUID has gone, the
 * fabric no longer shows which node is the duplicate, so a restart or a new master must be told.
 */
#pragma once

#include "daemon/record/record_keeper.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for the two that it borrows. */
struct record_duplicates {
	struct record_keeper *keeper;
	struct sweep *sweep;

	struct duplicates recorded; /* As the sweep was last given them. */
	uint64_t serial; /* Of the record that they are from. */
	uint64_t changes; /* Of the sweep's list, as far as the record has them. */
};

/* As master, records what the sweep has found. Returns whether the sweep has been given news. */
bool record_duplicates_follow(struct record_duplicates *duplicate_items);
void record_duplicates_release(struct record_duplicates *duplicate_items);
