/*
 * What outlasts a restart, in SQLite under the state directory. All calls come from one thread;
 * the store writes on a thread of its own, so a slow disk never holds the loop up.
 */
#pragma once

#include "fabric/journal.h"
#include "fabric/lid_book.h"
#include "util/error.h"

struct store;

/*
 * Creates the directory and the database if need be, and fills `book`, which must be empty.
 * NULL, with `err` filled in, if the directory is unusable, in use, or from a newer release.
 */
struct store *store_open(const char *directory, struct lid_book *book, struct error *err);
/* Finishes what is queued. Accepts NULL. */
void store_close(struct store *store);

/* Why a corrupt database was set aside at the opening, and where; or "". */
const char *store_loss(const struct store *store);

/* Queues a copy of the book, and returns at once. */
void store_save_lids(struct store *store, const struct lid_book *book);
/* The routing engine that was chosen, in at most 63 bytes; "" if none was. */
const char *store_choice(const struct store *store);
/* It is written with the next store_save_lids(). */
void store_set_choice(struct store *store, const char *choice);
/* Whether the latest write failed, and why. The store keeps trying by itself. */
bool store_is_failing(struct store *store, struct error *err);

/* The SA's rows as the last run left them, for the caller to own. Only the first call has any. */
struct journal store_take_rows(struct store *store);
/* The digest that the last run gave store_mark_clean_stop(), or 0. Opening removes the mark. */
uint64_t store_clean_stop(const struct store *store);
/* Has store_close() leave the mark, if everything is on the disk by then. `digest` is not 0. */
void store_mark_clean_stop(struct store *store, uint64_t digest);

/* Where the document of that name lies, for messages. The caller frees it. */
char *store_path(const struct store *store, const char *name);
/* As document_read(). For the start: it waits for the disk. */
int store_read(const struct store *store, const char *name, char **text, struct error *err);

/* A write whose outcome somebody awaits. They are done in order, and none is tried twice. */
struct commit;

/* Queues a document, and takes `text` over. Each commit must be finished before store_close(). */
struct commit *store_write(struct store *store, const char *name, char *text);
/* Queues one transaction, and empties `changes`. After any failure only a whole journal succeeds.
 */
struct commit *store_write_rows(struct store *store, struct journal *changes);
bool commit_is_done(struct commit *commit);
/* Waits until it is done, and frees it. Returns 0 if it is on the disk, or a negative errno. */
int commit_finish(struct commit *commit, struct error *err);
