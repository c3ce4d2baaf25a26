/*
 * A record as text: for the disk, for other managers and for backups. Equal records give equal
 * text. doc/state.md describes it.
 */
#pragma once

#include "fabric/guid2lid.h"
#include "store/record.h"
#include "util/error.h"

#define RECORD_FILE "record"

/* What may go with a record. Starts zeroed. */
struct record_extras {
	/* In a state directory: the partitions in force are not those of this manager's file. */
	bool overrides_file;
	struct guid2lid *guid2lid; /* In a backup. NULL to leave LIDs out. */
};

/* `extras` may be NULL. The caller frees the text. */
char *record_encode(const struct record *record, const struct record_extras *extras);
/*
 * Takes any bytes. Fills in `record` and `extras`, which may be NULL. Returns 0, or -EBADMSG with a
 * clause that says what is wrong.
 */
int record_decode(const char *text, size_t length, struct record *record,
		  struct record_extras *extras, struct error *err);
/* Adds a backup's leases to `guid2lid`, but for ports and LIDs that have one. Returns how many. */
size_t record_restore_lids(struct guid2lid *guid2lid, const struct guid2lid *backup);
