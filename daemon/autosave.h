/*
 * Keeps the store's copy of one thing up to date. One write is under way at a time, and all that
 * changes meanwhile goes into the next. A write that fails is a problem, and is tried again.
 */
#pragma once

#include "daemon/store_problems.h"
#include "store/store.h"
#include "util/problems.h"

/* A member of its owner, who sets the first group of fields and zeroes the rest. */
struct autosave {
	struct sm_io *io;
	struct store *store; /* NULL if nothing is kept. */
	struct problems *problems;
	enum store_subject subject;
	const char *what; /* Completes "... are not being saved". */
	struct store_write *(*collect)(struct autosave *autosave);
	/* A write has ended, and `is_failing` says how. May be NULL. */
	void (*ended)(struct autosave *autosave);

	bool is_due; /* The owner sets it after a change. */
	bool is_writing, is_failing;
	struct error failure;
	uint64_t retry_us;
};

/* Begins a write if one is due. Returns when to call it again. */
uint64_t autosave_run(struct autosave *autosave);
/* For a stop: begins a write that is due, even one that was to be tried again later. */
void autosave_flush(struct autosave *autosave);

enum autosave_state { AUTOSAVE_STORED, AUTOSAVE_PENDING, AUTOSAVE_FAILING };

/* What has become of the latest change. Without a store, it counts as stored. */
static inline enum autosave_state autosave_state(const struct autosave *autosave)
{
	if (autosave->is_failing)
		return AUTOSAVE_FAILING;
	return autosave->store && (autosave->is_due || autosave->is_writing) ? AUTOSAVE_PENDING
									     : AUTOSAVE_STORED;
}
