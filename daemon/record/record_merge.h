/* Joins two records that have both been edited. Pure. doc/failover.md has the rules. */
#pragma once

#include "store/record.h"
#include "util/error.h"

/* Starts zeroed. */
struct conflicts {
	size_t count;
	struct error first; /* What it was about, in words. */
};

/*
 * A record, edited by `writer`, that has seen all that both have. It holds the edits of both; where
 * two conflict, the one that grants less.
 */
struct record record_merge(const struct record *ours, const struct record *theirs, uint64_t writer,
			   struct conflicts *conflicts);
