/* Reads and writes the SQLite file history.db. Only one thread at a time may use it. */
#pragma once

#include <sqlite3.h>

#include "store/history_event.h"
#include "util/error.h"

/*
 * Creates the file if necessary, and calls `take` for the newest `limit` events, oldest first. A
 * corrupt file is renamed, and a new one begun. Returns NULL, with `err` filled in, if the file is
 * unusable or from a newer release.
 */
sqlite3 *history_file_open(const char *path, size_t limit,
			   void (*take)(void *context, const struct history_event *event),
			   void *context, struct error *err);
/*
 * In one transaction, stores the events and deletes those with IDs below `first_id`. Returns 0 or
 * -EIO.
 */
int history_file_write(sqlite3 *db, struct history_event *const *events, size_t count,
		       uint64_t first_id, struct error *err);
