/*
 * Converts a record to and from text. The same format is stored on the disk, sent to other managers
 * and used for backups. Equal records give equal text. doc/state.md describes the format.
 */
#pragma once

#include "fabric/guid2lid.h"
#include "store/record.h"
#include "util/error.h"

#define RECORD_FILE "record"

/* Data that is stored together with a record, but is not part of it. Starts zeroed. */
struct record_extras {
	/*
	 * Only in a state directory: the record's partitions are in force in place of those in this
	 * manager's configuration.
	 */
	bool overrides_file;
	struct guid2lid *guid2lid; /* Only in a backup. NULL leaves the LIDs out. */
};

/* `extras` may be NULL. The caller frees the text. */
char *record_encode(const struct record *record, const struct record_extras *extras);
/*
 * Accepts untrusted bytes. Fills in `record`, and `extras` unless that is NULL. Returns 0, or
 * -EBADMSG with a clause in `err` that says what is wrong.
 */
int record_decode(const char *text, size_t length, struct record *record,
		  struct record_extras *extras, struct error *err);
/*
 * Adds a backup's LIDs to `guid2lid`, skipping ports that already have a LID and LIDs that are
 * taken. Returns how many ports were added.
 */
size_t record_restore_lids(struct guid2lid *guid2lid, const struct guid2lid *backup);
