/*
 * The formats of the files that OpenSM and ibdmchk read. Each file is a sequence of numbered
 * entries that can be written separately, so that a large file takes many turns of the event loop.
 */
#pragma once

#include <stdio.h>

#include "daemon/commands/opensm_snapshot.h"

struct opensm_section {
	const char *file; /* Consecutive sections may make up one file. */
	size_t (*count)(const struct opensm_snapshot *snapshot);
	/* Writes one entry, in printable ASCII and newlines. It may write nothing. */
	void (*write)(FILE *out, const struct opensm_snapshot *snapshot, size_t index);
	size_t batch; /* How many entries to write in one turn of the loop. */
	/*
	 * Each entry is only the heading of a switch's LFT. The LFT itself is sent beside it in
	 * hex.
	 */
	bool heads_lft;
};

/* Ends with a section whose file is NULL. */
extern const struct opensm_section opensm_sections[];
