/*
 * Keeps the stored copy of one piece of state, such as the LIDs, up to date. One write runs at a
 * time, and changes made meanwhile go into the next write. A failed write raises a problem, and is
 * retried.
 */
#pragma once

#include "daemon/store_problems.h"
#include "fabric/problems.h"
#include "store/store.h"

/* Embedded in its owner's struct. The owner sets the first group of fields, and zeroes the rest. */
struct autosave {
	struct sm_io *io;
	struct store *store; /* NULL if the manager has no state directory. */
	struct problems *problems;
	enum store_subject subject;
	const char *what; /* Completes "... are not being saved". */
	struct store_write *(*collect)(struct autosave *autosave);
	/* Called after each write, once `is_failing` shows its outcome. May be NULL. */
	void (*ended)(struct autosave *autosave);

	bool is_due; /* The owner sets this after each change. */
	bool is_writing, is_failing;
	struct error failure;
	uint64_t retry_us;
};

/* Starts a write if one is due. Returns the time at which to call it again. */
uint64_t autosave_run(struct autosave *autosave);
/* For shutdown: starts a write that is due, without waiting for the time of a retry. */
void autosave_flush(struct autosave *autosave);

enum autosave_state { AUTOSAVE_STORED, AUTOSAVE_PENDING, AUTOSAVE_FAILING };

/* Returns whether the latest change has reached the disk. Without a store, it counts as stored. */
static inline enum autosave_state autosave_state(const struct autosave *autosave)
{
	if (autosave->is_failing)
		return AUTOSAVE_FAILING;
	return autosave->store && (autosave->is_due || autosave->is_writing) ? AUTOSAVE_PENDING
									     : AUTOSAVE_STORED;
}
