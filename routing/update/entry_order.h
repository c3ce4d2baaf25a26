/* One LID's old and new entries in every switch, and the rules for going from one to the other. */
#pragma once

#include "routing/verify/credit_loops.h"

enum version { OLD, NEW };

struct column_entry {
	uint16_t lanes[2]; /* By version: the VLs on which it may leave for a switch. */
	bool changes;

	/* The rules, for an entry that changes. Both name a switch, or are NO_INDEX. */
	bool withdraw; /* The old entry must be gone before anything new is written anywhere. */
	uint32_t after; /* The new entry waits for this one's. */
	uint32_t before; /* This one's new entry waits until the old entry here is gone. */
};

/* A switch's old and new table; both NULL if it is absent. */
struct row_pair {
	const uint8_t *ports[2];
};

/* Where an entry leads. Both are NO_INDEX unless that is a switch. */
struct column_exit {
	uint32_t trunk, far_switch;
};

struct column {
	struct channels *channels;
	const struct row_pair *rows; /* By switch. */
	uint32_t count, lid;
	struct column_entry *entries; /* By switch. */
	uint32_t *changing, changing_count; /* Switches whose entry changes. */
	uint64_t *involved; /* Switches whose hop the new plan's proof may not cover. */
	bool all_involved;
	struct column_exit (*exits)[2]; /* By switch and version, looked up once if all are. */
	uint64_t budget; /* For channels_admit(). */
	uint64_t *refused; /* Laid out as the graph's `next`: these would close a cycle. Or NULL. */
};

/* Borrows both. The column is released by its owner, and starts with no LID. */
void column_init(struct column *column, struct channels *channels, const struct row_pair *rows);
void column_release(struct column *column);

/* Takes a LID in hand. Then each entry that changes is named, and then the column is settled. */
void column_start(struct column *column, uint32_t lid);
void column_change(struct column *column, uint32_t sw, bool withdraw);
void column_settle(struct column *column);

static inline struct column_exit column_exit(const struct column *column, uint32_t sw,
					     enum version version)
{
	if (column->all_involved)
		return column->exits[sw][version];

	const uint8_t *row = column->rows[sw].ports[version];
	uint32_t trunk = row ? channels_trunk_at(column->channels, sw, row[column->lid]) : NO_INDEX;

	return (struct column_exit){ trunk, trunk == NO_INDEX
						    ? NO_INDEX
						    : column->channels->far_switch[trunk] };
}

/* The port by which an entry leaves for a switch, or NO_INDEX. */
static inline uint32_t column_trunk(const struct column *column, uint32_t sw, enum version version)
{
	return column_exit(column, sw, version).trunk;
}

/* Adds the dependencies that the old entries cause, unchecked. Returns whether any was new. */
bool column_add_old(struct column *column);
/* Admits those dependencies, and withdraws the entries of those that would close a cycle. */
void column_admit_old(struct column *column);
/* Sets `after` and `before`, so that old and new entries meet only where that is admitted. */
void column_order(struct column *column);
