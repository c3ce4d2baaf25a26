/* The record's drains, as a list for the sweep. */
#pragma once

#include "daemon/record/record_keeper.h"
#include "fabric/drains.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for the two that it borrows. `sweep` may come after the first follow. */
struct drain_book {
	struct record_keeper *keeper;
	struct sweep *sweep;

	struct drains drains;
	uint64_t serial; /* Of the record that they are from. */
	bool is_failing; /* The record cannot be stored, for the cause in `failure`. */
	struct error failure;
};

/* Catches up with the record, and asks for a sweep if the drains have changed. */
void drain_book_follow(struct drain_book *book);
void drain_book_release(struct drain_book *book);

/* Each is in force at once. */
void drain_book_add(struct drain_book *book, const struct drain *drain);
void drain_book_remove(struct drain_book *book, size_t index);
/* Whether the latest change has yet to reach the disk, or to fail. */
bool drain_book_is_saving(const struct drain_book *book);
