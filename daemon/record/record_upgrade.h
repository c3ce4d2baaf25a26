/* Converts release 0.1.0's partitions.json and drains.json into a record. */
#pragma once

#include "store/record.h"
#include "store/store.h"

/* Returns whether the state directory has such files, as after an upgrade or a rollback. */
bool record_upgrade_is_due(struct store *store);
/*
 * Takes the files into `record`, which is the stored record or empty. A stored record gets the
 * edits that were made in the files since they were last converted, as an edit by `writer`. Returns
 * 0, or a negative errno if a file cannot be used.
 */
int record_upgrade_load(struct store *store, struct record *record, uint64_t writer,
			bool *overrides_file, struct error *err);
/*
 * Call once the record is stored. Notes what the old files hold, and renames them. Blocks on the
 * disk. Returns false if it must be called again.
 */
bool record_upgrade_retire(struct store *store);
/* Converts the same two texts as sent by a master that runs release 0.1.0. Either may be empty. */
int record_upgrade_decode(const char *partitions, const char *drains, struct record *record,
			  struct error *err);
