/*
 * The drains in force. It keeps them in the state directory, and hands them to the sweep and,
 * through the SA, to standbys.
 */
#pragma once

#include "daemon/autosave.h"
#include "fabric/drains.h"
#include "sa/sa.h"
#include "store/store.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for the five that it borrows. `store` is NULL if nothing is kept. */
struct drain_book {
	struct sm_io *io;
	struct store *store;
	struct problems *problems;
	struct sweep *sweep;
	struct sa *sa;

	struct drains drains;
	char *text; /* The same as a document. */
	bool is_failing;
	struct error failure;
	struct autosave autosave;
};

/* Needs only the store. Returns 0, or a negative errno for a document that cannot be used. */
int drain_book_load(struct drain_book *book, struct error *err);
/* Once the sweep and the SA are there. */
void drain_book_announce(struct drain_book *book);
void drain_book_release(struct drain_book *book);

/* Each is in force at once, and saved by drain_book_run(). */
void drain_book_add(struct drain_book *book, const struct drain *drain);
void drain_book_remove(struct drain_book *book, size_t index);
/* Takes the master's document, which may be any bytes, in place of ours. */
void drain_book_inherit(struct drain_book *book, const uint8_t *bytes, size_t length);

/* Returns when to call it again. */
uint64_t drain_book_run(struct drain_book *book);
/* Whether the latest change has yet to reach the disk, or to fail. */
bool drain_book_is_saving(const struct drain_book *book);
