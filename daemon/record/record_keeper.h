/*
 * This manager's record: it loads it, takes every change to it, and keeps it in the store. Those
 * who act on the record look at `serial` to see whether it has changed.
 */
#pragma once

#include "daemon/autosave.h"
#include "store/record.h"

#define RECORD_CONFLICT "edits-conflict"

/* Past this, removals are forgotten even if an absent manager has yet to hear of them. */
enum { MAX_REMOVALS = 1 << 16 };

/* Others only read it, but for the last group of fields. It must not move. */
struct record_keeper {
	struct autosave autosave;
	struct record record;
	uint64_t serial;
	bool overrides_file; /* The partitions in force are not those of our configuration. */
	char *text; /* The record as other managers get it. */
	size_t length;
	uint64_t digest; /* Of the text. */

	uint64_t writer; /* For changes that apply at once; proposals use the next number. */
	uint64_t shown[2]; /* The edits of those two that another manager may have seen. */
	struct record proposal;
	bool is_proposing, proposal_overrides_file;
	store_done *done;
	void *owner;
	/* Copies of records in conflict that are still on their way to the disk. */
	unsigned unwritten_copies;

	uint64_t own_guid; /* Of our port, once that is known. */
	uint64_t shared_serial; /* The last that every known manager has stored. */
};

/*
 * Borrows all three; `store` is NULL if nothing is kept. Waits for the disk. Returns 0, or a
 * negative errno if what is stored cannot be used. Release it in either case.
 */
int record_keeper_load(struct record_keeper *keeper, struct sm_io *io, struct store *store,
		       struct problems *problems, struct error *err);
void record_keeper_release(struct record_keeper *keeper);

/* Changes that are in force at once, and stored as soon as may be. */

struct record record_keeper_begin(struct record_keeper *keeper);
/* Takes the draft over. */
void record_keeper_apply(struct record_keeper *keeper, struct record *draft);
void record_keeper_set_overrides_file(struct record_keeper *keeper, bool overrides_file);
/* Takes another manager's record over, in place of ours. */
void record_keeper_replace(struct record_keeper *keeper, struct record *theirs);
/* Takes another manager's record over, and adds to ours whatever is new in it. */
void record_keeper_merge(struct record_keeper *keeper, struct record *theirs);
/* As master: gives the items that release 0.1.0 left a version, and makes it ours. */
void record_keeper_claim(struct record_keeper *keeper);

/* Changes that are in force only once they are stored. One is made at a time. */

bool record_keeper_is_busy(const struct record_keeper *keeper);
struct record record_keeper_propose(struct record_keeper *keeper);
/* Takes the draft over. `done` may be called before this returns. */
void record_keeper_commit(struct record_keeper *keeper, struct record *draft, bool overrides_file,
			  store_done *done, void *owner);

/* Another manager is about to read the record. */
void record_keeper_show(struct record_keeper *keeper);
/* Whether this run has made that edit. */
bool record_keeper_is_ours(const struct record_keeper *keeper, struct stamp stamp);
/* Whether that edit is ours, and no other manager can have seen it. */
bool record_keeper_is_private(const struct record_keeper *keeper, struct stamp stamp);
/* Whether the record names any manager but us. */
bool record_keeper_knows_others(const struct record_keeper *keeper);
