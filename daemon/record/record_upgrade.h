/* Makes a record of the documents in which release 0.1.0 kept its partitions and drains. */
#pragma once

#include "store/record.h"
#include "store/store.h"

/*
 * From the state directory; `record` stays empty if there are none. Returns 0, or a negative errno
 * for a document that cannot be used.
 */
int record_upgrade_load(struct store *store, struct record *record, bool *overrides_file,
			struct error *err);
/* Once there is a record, renames the documents, so that they are never read again. */
void record_upgrade_retire(struct store *store);
/* From the texts that a master of that release has sent. Either may be empty. */
int record_upgrade_decode(const char *partitions, const char *drains, struct record *record,
			  struct error *err);
