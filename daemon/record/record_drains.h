/* The record's drains, as a list for the sweep. */
#pragma once

#include "daemon/record/record_keeper.h"
#include "fabric/drains.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for the two that it borrows. `sweep` may come after the first follow. */
struct record_drains {
	struct record_keeper *keeper;
	struct sweep *sweep;

	struct drains drains;
	uint64_t serial; /* Of the record that they are from. */
};

/* Catches up with the record, and asks for a sweep if the drains have changed. */
void record_drains_follow(struct record_drains *drain_items);
void record_drains_release(struct record_drains *drain_items);

/* Each is in force at once. */
void record_drains_add(struct record_drains *drain_items, const struct drain *drain);
void record_drains_remove(struct record_drains *drain_items, size_t index);
