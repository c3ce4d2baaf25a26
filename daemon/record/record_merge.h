/*
 * Merges two records that were edited independently, as after a split of the fabric.
 * doc/failover.md has the rules. The inputs are not changed.
 */
#pragma once

#include "store/record.h"
#include "util/error.h"

/* Starts zeroed. */
struct conflicts {
	size_t count;
	struct error first; /* Describes the item of the first conflict. */
};

/*
 * Returns a record, stamped by `writer`, that includes the edits of both. Where two edits conflict,
 * the one that grants less access wins.
 */
struct record record_merge(const struct record *ours, const struct record *theirs, uint64_t writer,
			   struct conflicts *conflicts);
