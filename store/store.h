/*
 * What outlasts a restart, under the state directory. All calls come from the loop's thread. Writes
 * are jobs for sm_io's disk workers, so a slow disk never holds the loop up.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/guid2lid.h"
#include "fabric/journal.h"
#include "mad/io.h"
#include "util/error.h"

struct store;

/*
 * Creates the directory and the database if need be, and fills `guid2lid`, which must be empty.
 * NULL, with `err` filled in, if the directory is unusable, in use, or from a newer release.
 * Borrows `io`, which only store_put() uses.
 */
struct store *store_open(const char *directory, struct sm_io *io, struct guid2lid *guid2lid,
			 struct error *err);
/* No write may be unfinished. Accepts NULL. */
void store_close(struct store *store);

/* What the last run left. These are for the start, and may wait for the disk. */

/* Why a corrupt database was set aside at the opening, and where; or "". */
const char *store_loss(const struct store *store);
/* The routing engine that was chosen; "" if none was. */
const char *store_choice(const struct store *store);
/* The SA's rows, for the caller to own. Only the first call has any. */
struct journal store_take_rows(struct store *store);
/* The digest that the last run gave store_mark_clean_stop(), or 0. Opening removes the mark. */
uint64_t store_clean_stop(const struct store *store);
/* As document_read(). */
int store_read(const struct store *store, const char *name, char **text, struct error *err);
/* Where the document of that name lies, for messages. The caller frees it. */
char *store_path(const struct store *store, const char *name);

/* Writing */

/* What one write puts on the disk, wholly or not at all. Each must go to a store_put*(). */
struct store_write;

/* Replaces the document of that name. Takes `text` over. */
struct store_write *store_document(const char *name, char *text);
/* Empties `changes`. After any failure of the database, only a whole journal succeeds. */
struct store_write *store_rows(struct journal *changes);
/* Copies the book, and the name of the routing engine that was chosen, of at most 63 bytes. */
struct store_write *store_lids(const struct guid2lid *guid2lid, const char *choice);
/* Takes `records` over. Being large and not urgent, this write does not delay the others. */
struct store_write *store_counters(struct counter_record *records, size_t count);

/* `failure` is NULL if the write is on the disk. */
typedef void store_done(void *owner, const struct error *failure);

/* Writes are made in order, once each. `done`, which may be NULL, is called on the loop, later. */
void store_put(struct store *store, struct store_write *write, store_done *done, void *owner);
/* For before the loop begins: waits for the disk. Returns 0 or a negative errno. */
int store_put_now(struct store *store, struct store_write *write, struct error *err);
/* Has store_close() leave the mark, if all rows are on the disk by then. `digest` is not 0. */
void store_mark_clean_stop(struct store *store, uint64_t digest);
