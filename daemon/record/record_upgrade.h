/* Converts release 0.1.0's partitions.json and drains.json into a record. */
#pragma once

#include "store/record.h"
#include "store/store.h"

/*
 * Reads the files in the state directory. `record` stays empty if there are none. Returns 0, or a
 * negative errno if a file cannot be used.
 */
int record_upgrade_load(struct store *store, struct record *record, bool *overrides_file,
			struct error *err);
/* Call once the record is stored. Renames the old files, so that they are never read again. */
void record_upgrade_retire(struct store *store);
/* Converts the same two texts as sent by a master that runs release 0.1.0. Either may be empty. */
int record_upgrade_decode(const char *partitions, const char *drains, struct record *record,
			  struct error *err);
