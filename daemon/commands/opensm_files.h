/* The files that OpenSM and ibdmchk read, each as numbered entries that can be written apart. */
#pragma once

#include <stdio.h>

#include "daemon/commands/opensm_snapshot.h"

struct opensm_section {
	const char *file; /* Consecutive sections may make up one file. */
	size_t (*count)(const struct opensm_snapshot *snapshot);
	/* Writes printable ASCII and newlines, or nothing. */
	void (*write)(FILE *out, const struct opensm_snapshot *snapshot, size_t index);
	size_t batch; /* How many entries are worth one turn of the loop. */
	/* An entry is only the heading of the forwarding table of the switch with that index. */
	bool heads_lft;
};

/* Ends with one whose file is NULL. */
extern const struct opensm_section opensm_sections[];
