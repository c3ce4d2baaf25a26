/* The database file: its version, its soundness and its transactions. One thread at a time. */
#pragma once

#include "fabric/guid2lid.h"
#include "fabric/journal.h"
#include "util/error.h"

#define DATABASE_FILE "weft.db"

enum { DATABASE_CHOICE_SIZE = 64 };

struct database;

/*
 * Reads the file in `directory`, which the caller has locked. A corrupt file is set aside and
 * logged. NULL, with `err` filled in, if the file is unusable or from a newer release.
 */
struct database *database_open(const char *directory, struct error *err);
/* Accepts NULL. */
void database_close(struct database *database);

/*
 * Whether the file in `directory` holds a LID, or may: false only if there is no file or no lease.
 * Needs no lock and changes nothing.
 */
bool database_has_lids(const char *directory);

/* What was wrong with the file that was set aside at the opening, and where it is; or "". */
const char *database_loss(const struct database *database);

/* Adds the stored leases that can be trusted to `guid2lid`, and logs how many cannot. */
void database_get_lids(const struct database *database, struct guid2lid *guid2lid);
/* Stores all of the leases or none. After a failure, a negative errno, close the database. */
int database_put_lids(struct database *database, const struct lid_lease *leases, size_t count,
		      struct error *err);
/* The routing engine that was chosen, or "". Borrowed until the next write. */
const char *database_get_choice(const struct database *database);
/* Follows a successful database_put_lids(), and fails as that does. */
int database_put_choice(struct database *database, const char *choice, struct error *err);

/* The SA's rows as they were read, for the caller to own. Only before the first write of rows. */
struct journal database_take_rows(struct database *database);
/* Makes all of the changes or none, and fails as database_put_lids() does. */
int database_put_rows(struct database *database, const struct journal *changes, struct error *err);
/* Drawn anew by every database_put_rows(); 0 before the first. */
uint64_t database_generation(const struct database *database);
