/*
 * Keeps the sweep's duplicates in the record. Once the rightful holder of a GUID has gone, the
 * fabric no longer shows which node is the duplicate, so a restart or a new master must be told.
 */
#pragma once

#include "daemon/record/record_keeper.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for the two that it borrows. */
struct duplicate_book {
	struct record_keeper *keeper;
	struct sweep *sweep;

	struct duplicates recorded; /* As the sweep was last given them. */
	uint64_t serial; /* Of the record that they are from. */
	uint64_t changes; /* Of the sweep's list, as far as the record has them. */
};

/* As master, records what the sweep has found. Returns whether the sweep has been given news. */
bool duplicate_book_follow(struct duplicate_book *book);
void duplicate_book_release(struct duplicate_book *book);
