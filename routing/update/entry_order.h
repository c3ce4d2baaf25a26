/*
 * Works out in which order the switches may change their LFT entry for one LID, so that old and new
 * entries together never make a loop. It works on a column: that LID's old and new entry in every
 * switch. waves.c then turns the rules for single entries into writes of whole blocks.
 */
#pragma once

#include "routing/verify/credit_loops.h"

enum version { OLD, NEW };

struct column_entry {
	uint16_t lanes[2]; /* By version: the VLs on which packets may leave for the next switch. */
	bool changes;

	/* The rules for an entry that changes. `after` and `before` are switches, or NO_INDEX. */
	/* The old entry must be set to NO_ROUTE before any new entry is written anywhere. */
	bool withdraw;
	uint32_t after; /* The new entry here waits for the new entry of switch `after`. */
	/* The new entry of switch `before` waits until the old entry here is gone. */
	uint32_t before;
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
	/* A bit set of the switches whose turns must be examined; see column_settle(). */
	uint64_t *involved;
	bool all_involved;
	/* By switch and version; filled in only if `all_involved`. */
	struct column_exit (*exits)[2];
	uint64_t budget; /* For channels_admit(). */
	/* The dependencies that would close a cycle, laid out as the graph's `next`; or NULL. */
	uint64_t *refused;
};

/* Borrows `channels` and `rows`. The column starts with no LID. */
void column_init(struct column *column, struct channels *channels, const struct row_pair *rows);
void column_release(struct column *column);

/*
 * To load a LID, call column_start(), then column_change() for each switch whose entry changes, and
 * then column_settle().
 */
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
/* Admits the same dependencies one by one, and withdraws each entry that would close a cycle. */
void column_admit_old(struct column *column);
/* Sets `after` and `before`, so that old and new entries meet only where that is admitted. */
void column_order(struct column *column);
