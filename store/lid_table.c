#include "store/lid_table.h"

#include "fabric/fabric.h"
#include "util/bitset.h"

enum { LMC_MAX = 7 };
enum { COLUMN_GUID, COLUMN_LID, COLUMN_LMC, COLUMN_LEFT, COLUMN_COUNT };

/* SQLite's integers are signed: a GUID with its top bit set is stored as a negative number. */
int lid_table_create(sqlite3 *db)
{
	return sqlite3_exec(
		db,
		"CREATE TABLE lid_leases (port_guid INTEGER PRIMARY KEY, "
		"lid INTEGER NOT NULL, lmc INTEGER NOT NULL, left_order INTEGER NOT NULL)",
		NULL, NULL, NULL);
}

static struct lid_lease read_lease(sqlite3_stmt *row)
{
	bool is_numeric = true;

	for (int column = 0; column < COLUMN_COUNT; column++)
		is_numeric &= sqlite3_column_type(row, column) == SQLITE_INTEGER;

	uint64_t guid = sqlite3_column_int64(row, COLUMN_GUID);
	int64_t lid = sqlite3_column_int64(row, COLUMN_LID);
	int64_t lmc = sqlite3_column_int64(row, COLUMN_LMC);
	int64_t left = sqlite3_column_int64(row, COLUMN_LEFT);

	/*
	 * The unicast LID space ends on a multiple of every 2^LMC, so an aligned range that starts
	 * in it also ends in it.
	 */
	if (!is_numeric || !guid || lid < 1 || lid > MAX_UNICAST_LID || lmc < 0 || lmc > LMC_MAX ||
	    lid % (1 << lmc) || left < 0)
		return (struct lid_lease){ .port_guid = guid };
	return (struct lid_lease){ .port_guid = guid, .lid = lid, .lmc = lmc, .left = left };
}

/* If two rows claim the same LID, we cannot tell which is right, so both are discarded. */
static void discard_overlaps(struct guid2lid *rows)
{
	uint64_t claimed[BITSET_WORDS(MAX_UNICAST_LID + 1)] = { 0 };
	uint64_t contested[BITSET_WORDS(MAX_UNICAST_LID + 1)] = { 0 };

	for (size_t i = 0; i < rows->count; i++) {
		const struct lid_lease *lease = &rows->leases[i];

		for (uint32_t lid = lease->lid; lid < lease->lid + (1U << lease->lmc); lid++)
			bitset_add(bitset_has(claimed, lid) ? contested : claimed, lid);
	}
	for (size_t i = 0; i < rows->count; i++) {
		struct lid_lease *lease = &rows->leases[i];
		size_t end = lease->lid + (1U << lease->lmc);

		if (bitset_next(contested, end, lease->lid) < end)
			lease->lid = 0;
	}
}

int lid_table_read(sqlite3 *db, struct guid2lid *rows)
{
	sqlite3_stmt *query;
	int rc = sqlite3_prepare_v2(db, "SELECT port_guid, lid, lmc, left_order FROM lid_leases",
				    -1, &query, NULL);

	if (rc != SQLITE_OK)
		return rc;
	while (sqlite3_step(query) == SQLITE_ROW) {
		struct lid_lease lease = read_lease(query);

		guid2lid_set(rows, &lease);
	}
	discard_overlaps(rows);
	return sqlite3_finalize(query);
}

static int delete_departed(sqlite3 *db, const struct guid2lid *rows, const struct guid2lid *next)
{
	sqlite3_stmt *statement;
	int rc = sqlite3_prepare_v2(db, "DELETE FROM lid_leases WHERE port_guid = ?", -1,
				    &statement, NULL);

	for (size_t i = 0; rc == SQLITE_OK && i < rows->count; i++) {
		if (guid2lid_find(next, rows->leases[i].port_guid))
			continue;
		sqlite3_bind_int64(statement, 1, (int64_t)rows->leases[i].port_guid);
		sqlite3_step(statement);
		rc = sqlite3_reset(statement);
	}
	sqlite3_finalize(statement);
	return rc;
}

static int write_changed(sqlite3 *db, const struct guid2lid *rows, const struct guid2lid *next)
{
	sqlite3_stmt *statement;
	int rc = sqlite3_prepare_v2(db, "REPLACE INTO lid_leases VALUES (?, ?, ?, ?)", -1,
				    &statement, NULL);

	for (size_t i = 0; rc == SQLITE_OK && i < next->count; i++) {
		const struct lid_lease *lease = &next->leases[i];
		const struct lid_lease *row = guid2lid_find(rows, lease->port_guid);

		if (row && row->lid == lease->lid && row->lmc == lease->lmc &&
		    row->left == lease->left)
			continue;
		sqlite3_bind_int64(statement, 1 + COLUMN_GUID, (int64_t)lease->port_guid);
		sqlite3_bind_int64(statement, 1 + COLUMN_LID, lease->lid);
		sqlite3_bind_int64(statement, 1 + COLUMN_LMC, lease->lmc);
		sqlite3_bind_int64(statement, 1 + COLUMN_LEFT, (int64_t)lease->left);
		sqlite3_step(statement);
		rc = sqlite3_reset(statement);
	}
	sqlite3_finalize(statement);
	return rc;
}

int lid_table_update(sqlite3 *db, const struct guid2lid *rows, const struct guid2lid *next)
{
	int rc = delete_departed(db, rows, next);

	return rc == SQLITE_OK ? write_changed(db, rows, next) : rc;
}
