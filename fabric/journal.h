/*
 * A list of changes to the SA's registrations, in the order in which they were made, for the store
 * and for standbys. Each change is a row. Only the SA knows what a row's bytes mean; the store just
 * keeps the latest value for each kind, port and name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * These numbers are stored. Rows are restored in this order, so later kinds may refer to earlier.
 */
enum row_kind { ROW_ALIAS = 1, ROW_GROUP, ROW_MEMBER, ROW_SERVICE, ROW_SUBSCRIPTION };

struct row {
	uint64_t port_guid; /* 0 for a group. */
	const uint8_t *name, *value;
	uint32_t age_s; /* In a row that was read from the store: the time since it was written. */
	uint8_t kind, name_size;
	uint8_t value_size; /* 0 deletes the row. */
};

/* Starts zeroed. */
struct journal {
	uint8_t *bytes;
	size_t size, capacity;
	bool is_whole; /* The journal is a full dump, which replaces all earlier rows. */
	bool is_muted; /* journal_add() ignores rows. */
};

/* Frees the rows and zeroes the journal. */
void journal_release(struct journal *journal);
/* Copies the row, with its name and value. Accepts a NULL journal. */
void journal_add(struct journal *journal, const struct row *row);
/*
 * Steps through the rows, starting with `*at` = 0. Each row points into the journal, whose bytes
 * may be malformed. Returns false after the last complete row.
 */
bool journal_next(const struct journal *journal, size_t *at, struct row *row);

static inline bool journal_has_changes(const struct journal *journal)
{
	return journal->size || journal->is_whole;
}
