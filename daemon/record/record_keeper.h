/*
 * Owns this manager's copy of the record (store/record.h). It loads the record, applies every
 * change, and keeps it stored. Other modules watch `serial` to see when the record has changed.
 */
#pragma once

#include "daemon/autosave.h"
#include "store/record.h"

#define RECORD_CONFLICT "edits-conflict"

/* Beyond this many tombstones, they are dropped even if an absent manager has not seen them. */
enum { MAX_REMOVALS = 1 << 16 };

/*
 * Other modules may read this struct, but write only `own_guid` and `shared_serial`, and run
 * `autosave`. The struct must not be moved.
 */
struct record_keeper {
	struct autosave autosave;
	struct record record;
	uint64_t serial;
	/* The record's partitions are in force in place of those in our configuration. */
	bool overrides_file;
	char *text; /* The encoded record, which other managers read. */
	size_t length;
	uint64_t digest; /* A hash of `text`. */

	/* Our writer ID for changes that apply at once. Proposals use this ID plus 1. */
	uint64_t writer;
	/* For each of those two writers, the last edit that another manager may have read. */
	uint64_t shown[2];
	struct record proposal;
	bool is_proposing, proposal_overrides_file;
	store_done *done;
	void *owner;
	/* The number of `conflict-*` files that are still being written. */
	unsigned unwritten_copies;
	bool has_old_files; /* Release 0.1.0's files are still to be renamed. */

	uint64_t own_guid; /* Our port GUID, once it is known. */
	uint64_t shared_serial; /* The latest `serial` that every known manager has stored. */
};

/*
 * Borrows `io`, `store` and `problems`. `store` is NULL if there is no state directory. Blocks on
 * the disk. Returns 0, or a negative errno if the stored record cannot be used. The keeper must be
 * released in either case.
 */
int record_keeper_load(struct record_keeper *keeper, struct sm_io *io, struct store *store,
		       struct problems *problems, struct error *err);
void record_keeper_release(struct record_keeper *keeper);

/* Changes that take effect at once, and are stored afterwards. */

struct record record_keeper_begin(struct record_keeper *keeper);
/* Takes ownership of the draft. */
void record_keeper_apply(struct record_keeper *keeper, struct record *draft);
void record_keeper_set_overrides_file(struct record_keeper *keeper, bool overrides_file);
/* Replaces our record with another manager's, and takes ownership of `theirs`. */
void record_keeper_replace(struct record_keeper *keeper, struct record *theirs);
/*
 * Merges the edits that we lack from another manager's record into ours, and takes ownership of
 * `theirs`.
 */
void record_keeper_merge(struct record_keeper *keeper, struct record *theirs);
/* On a master: stamps the unversioned items from release 0.1.0 as an edit of ours. */
void record_keeper_claim(struct record_keeper *keeper);

/* Proposals: changes that take effect only once they are stored. Only one may be in progress. */

bool record_keeper_is_busy(const struct record_keeper *keeper);
struct record record_keeper_propose(struct record_keeper *keeper);
/* Takes ownership of the draft. `done` may be called before this function returns. */
void record_keeper_commit(struct record_keeper *keeper, struct record *draft, bool overrides_file,
			  store_done *done, void *owner);

/* Call before the record is sent to another manager. */
void record_keeper_show(struct record_keeper *keeper);
/* Returns whether this run of the daemon made that edit. */
bool record_keeper_is_ours(const struct record_keeper *keeper, struct stamp stamp);
/* Returns whether we made that edit, and no other manager can have seen it. */
bool record_keeper_is_private(const struct record_keeper *keeper, struct stamp stamp);
/* Returns whether the record lists any manager other than us. */
bool record_keeper_knows_others(const struct record_keeper *keeper);
