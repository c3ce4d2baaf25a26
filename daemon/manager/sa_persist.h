/*
 * Saves what hosts have registered with the SA: multicast memberships, ServiceRecords,
 * subscriptions and alias GUIDs. Restores it when we become master after a restart. Changes are
 * written in batches, one at a time, and changes made meanwhile form the next batch.
 */
#pragma once

#include "mad/io.h"
#include "sa/sa.h"
#include "store/store.h"
#include "sweep/sweep.h"

struct sa_persist;

/* Borrows all four. */
struct sa_persist *sa_persist_create(struct store *store, struct guid2lid *guid2lid,
				     struct sm_io *io, struct problems *problems);
/* Returns the sm_io through which the SA must send, so that its responses wait for the disk. */
struct sm_io *sa_persist_io(struct sa_persist *persist);
/* Borrows the sweep and the SA. Call this before any of the functions below. */
void sa_persist_attach(struct sa_persist *persist, struct sweep *sweep, struct sa *sa);
/*
 * Call before the sweep and the SA are destroyed. Marks the stop as clean if everything is stored.
 * Accepts NULL.
 */
void sa_persist_destroy(struct sa_persist *persist);

/* Call after sa_publish(), with the same view. */
void sa_persist_follow(struct sa_persist *persist, const struct view *view);
/* Call after sa_run() and sweep_run(). Returns the time at which to call it again. */
uint64_t sa_persist_run(struct sa_persist *persist, const struct groups *groups);
/* For shutdown: starts writing the remaining changes. */
void sa_persist_flush(struct sa_persist *persist);
