/* One LID's old and new entries in every switch, and the rules for going from one to the other. */
#pragma once

#include "routing/channels.h"

enum version { OLD, NEW };

struct column_entry {
	uint32_t trunk[2]; /* By version: the port by which it leaves for a switch, or NO_INDEX. */
	uint16_t lanes[2]; /* The VLs on which it may do so. */
	bool changes;

	/* The rules, for an entry that changes. Both name a switch, or are NO_INDEX. */
	bool withdraw; /* The old entry must be gone before anything new is written anywhere. */
	uint32_t after; /* The new entry waits for this one's. */
	uint32_t before; /* This one's new entry waits until the old entry here is gone. */
};

struct column {
	struct channels *channels;
	struct column_entry *entries; /* By switch. */
	uint32_t count;
	uint64_t budget; /* For channels_admit(). */
};

/* Adds the dependencies that the old entries cause, unchecked. Returns whether any was new. */
bool column_add_old(struct column *column);
/* Admits those dependencies, and withdraws the entries of those that would close a cycle. */
void column_admit_old(struct column *column);
/* Sets `after` and `before`, so that old and new entries meet only where that is admitted. */
void column_order(struct column *column);
