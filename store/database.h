/*
 * The SQLite file weft.db, which holds the LIDs and the SA's tables. This module opens the file,
 * checks its version and integrity, and runs the transactions. Only one thread at a time may use a
 * database.
 */
#pragma once

#include "fabric/guid2lid.h"
#include "fabric/journal.h"
#include "util/error.h"

#define DATABASE_FILE "weft.db"

enum { DATABASE_CHOICE_SIZE = 64 };

struct database;

/*
 * Reads the file in `directory`, which the caller has locked. A corrupt file is renamed, and a new
 * one begun. Returns NULL, with `err` filled in, if the file is unusable or from a newer release.
 */
struct database *database_open(const char *directory, struct error *err);
/* Accepts NULL. */
void database_close(struct database *database);

/*
 * Returns false if the file in `directory` is missing or holds no LID, and true otherwise, even if
 * the file cannot be read. Needs no lock, and changes nothing.
 */
bool database_has_lids(const char *directory);

/*
 * If database_open() renamed a corrupt file, says what was wrong and gives the new name. Otherwise
 * returns "".
 */
const char *database_loss(const struct database *database);

/* Adds the valid stored LIDs to `guid2lid`, and logs how many are invalid. */
void database_get_lids(const struct database *database, struct guid2lid *guid2lid);
/*
 * Stores all of the leases or none. Returns 0 or a negative errno. After a failure, the caller must
 * close the database.
 */
int database_put_lids(struct database *database, const struct lid_lease *leases, size_t count,
		      struct error *err);
/* Returns the routing engine that `auto` chose, or "". The string is valid until the next write. */
const char *database_get_choice(const struct database *database);
/*
 * Call this only after database_put_lids() has succeeded, because that creates the tables. Fails in
 * the same way.
 */
int database_put_choice(struct database *database, const char *choice, struct error *err);

/*
 * Hands the SA's rows, as read at the opening, over to the caller. Call it before the first
 * database_put_rows().
 */
struct journal database_take_rows(struct database *database);
/* Makes all of the changes or none, and fails as database_put_lids() does. */
int database_put_rows(struct database *database, const struct journal *changes, struct error *err);
/*
 * Returns a random number that changes with every database_put_rows(), or 0 before the first. The
 * clean-stop marker uses it to identify the database's content.
 */
uint64_t database_generation(const struct database *database);
