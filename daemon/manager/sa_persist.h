/*
 * Keeps what hosts have told the SA in the store, and brings it back when we become master. One
 * batch is written at a time, and all that changes meanwhile makes the next.
 */
#pragma once

#include "mad/io.h"
#include "sa/sa.h"
#include "store/store.h"
#include "sweep/sweep.h"

struct archive;

/* Borrows all four. */
struct archive *archive_create(struct store *store, struct lid_book *book, struct sm_io *io,
			       struct problems *problems);
/* What the SA must send through, so that its answers wait for the disk. */
struct sm_io *archive_io(struct archive *archive);
/* Borrows both. The calls below come after this one. */
void archive_attach(struct archive *archive, struct sweep *sweep, struct sa *sa);
/* Before the sweep and the SA go. Marks a clean stop, if all is stored. Accepts NULL. */
void archive_destroy(struct archive *archive);

/* After the SA has been given the view. */
void archive_follow(struct archive *archive, const struct view *view);
/* After the SA and the sweep have run. Returns when to call it again. */
uint64_t archive_run(struct archive *archive, const struct groups *groups);
/* As autosave_flush(). */
void archive_flush(struct archive *archive);
