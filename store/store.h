/*
 * The manager's interface to the state directory. All calls come from the event loop's thread. Each
 * write is a job for one of sm_io's disk workers, so a slow disk never blocks the loop.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/guid2lid.h"
#include "fabric/journal.h"
#include "mad/io.h"
#include "util/error.h"

struct store;

/*
 * Creates the directory and the database if necessary, and loads the LIDs into `guid2lid`, which
 * must be empty. Returns NULL, with `err` filled in, if the directory is unusable, in use, or from
 * a newer release. Borrows `io`, which only store_put() uses.
 */
struct store *store_open(const char *directory, struct sm_io *io, struct guid2lid *guid2lid,
			 struct error *err);
/* All writes must have finished. Accepts NULL. */
void store_close(struct store *store);

/* Reading what the last run stored. These functions are for start-up, and may block on the disk. */

/*
 * If store_open() renamed a corrupt database, says why and gives the new name. Otherwise returns
 * "".
 */
const char *store_loss(const struct store *store);
/* Returns the routing engine that `auto` chose, or "". */
const char *store_choice(const struct store *store);
/* Hands the SA's stored rows over to the caller. A second call returns none. */
struct journal store_take_rows(struct store *store);
/*
 * Returns the digest that the last run passed to store_mark_clean_stop(), or 0 if it did not stop
 * cleanly. store_open() has already removed the marker.
 */
uint64_t store_clean_stop(const struct store *store);
/* Reads the document of that name, as document_read() does. */
int store_read(const struct store *store, const char *name, char **text, struct error *err);
/* Returns the path of the document of that name. The caller frees it. */
char *store_path(const struct store *store, const char *name);

/* Writing */

/* One atomic write. Each must be passed to store_put() or store_put_now(), which frees it. */
struct store_write;

/* Replaces the document of that name. Takes ownership of `text`. */
struct store_write *store_document(const char *name, char *text);
/*
 * Writes changes to the SA's rows, and empties `changes`. After any database failure, the write
 * succeeds only if `changes` replaces all rows.
 */
struct store_write *store_rows(struct journal *changes);
/*
 * Writes the LIDs, and the name of the engine that `auto` chose, which may have up to 63 bytes.
 * Copies both.
 */
struct store_write *store_lids(const struct guid2lid *guid2lid, const char *choice);
/*
 * Takes ownership of `records`. This write is large and not urgent, so it uses another worker and
 * does not delay the other writes.
 */
struct store_write *store_counters(struct stored_counters *records, size_t count);

/* `failure` is NULL if the write is on the disk. */
typedef void store_done(void *owner, const struct error *failure);

/*
 * Starts the write. Writes are made in order, apart from those of counters, and are not retried.
 * `done` may be NULL, and is called later, on the loop.
 */
void store_put(struct store *store, struct store_write *write, store_done *done, void *owner);
/*
 * Writes at once and blocks, so use it only before the loop starts. Returns 0 or a negative errno.
 */
int store_put_now(struct store *store, struct store_write *write, struct error *err);
/*
 * Makes store_close() write the clean-stop marker, if all rows are on the disk by then. `digest`
 * must not be 0.
 */
void store_mark_clean_stop(struct store *store, uint64_t digest);
