/*
 * Keeps what hosts have told the SA in the store, and brings it back when we become master. One
 * batch is written at a time, and all that changes meanwhile makes the next.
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
/* What the SA must send through, so that its answers wait for the disk. */
struct sm_io *sa_persist_io(struct sa_persist *persist);
/* Borrows both. The calls below come after this one. */
void sa_persist_attach(struct sa_persist *persist, struct sweep *sweep, struct sa *sa);
/* Before the sweep and the SA go. Marks a clean stop, if all is stored. Accepts NULL. */
void sa_persist_destroy(struct sa_persist *persist);

/* After the SA has been given the view. */
void sa_persist_follow(struct sa_persist *persist, const struct view *view);
/* After the SA and the sweep have run. Returns when to call it again. */
uint64_t sa_persist_run(struct sa_persist *persist, const struct groups *groups);
/* As autosave_flush(). */
void sa_persist_flush(struct sa_persist *persist);
