/*
 * What hosts have told the SA, as rows for the store and for standbys: a list of changes, in the
 * order in which they were made. The SA gives the bytes their meaning, and the store keeps them by
 * kind, port and name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These numbers are stored. Rows come back in this order, so each may rest on earlier kinds. */
enum row_kind { ROW_ALIAS = 1, ROW_GROUP, ROW_MEMBER, ROW_SERVICE, ROW_SUBSCRIPTION };

struct row {
	uint64_t port_guid; /* 0 for a group. */
	const uint8_t *name, *value;
	uint32_t age_s; /* Of a row that was read: the time since it was written. */
	uint8_t kind, name_size;
	uint8_t value_size; /* 0 deletes the row. */
};

/* Starts zeroed. */
struct journal {
	uint8_t *bytes;
	size_t size, capacity;
	bool is_whole; /* It replaces all rows before it. */
	bool is_muted; /* It takes no rows. */
};

/* Leaves it as if zeroed. */
void journal_release(struct journal *journal);
/* Copies the row, with its name and value. Accepts a NULL journal. */
void journal_add(struct journal *journal, const struct row *row);
/*
 * Steps through the rows from `*at` = 0. Each borrows from the journal, whose bytes may be any.
 * False after the last that is whole.
 */
bool journal_next(const struct journal *journal, size_t *at, struct row *row);

static inline bool journal_has_news(const struct journal *journal)
{
	return journal->size || journal->is_whole;
}
