#include "daemon/record/record_keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/record/record_merge.h"
#include "daemon/record/record_policy.h"
#include "daemon/record/record_upgrade.h"
#include "store/record_file.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/rng.h"

static void note_change(struct record_keeper *keeper)
{
	const struct record_item *conflict =
		record_get(&keeper->record, &(struct record_item){ .kind = ITEM_CONFLICT });

	keeper->serial++;
	free(keeper->text);
	keeper->text = record_encode(&keeper->record, NULL);
	keeper->length = strlen(keeper->text);
	keeper->digest = rng_digest(keeper->text, keeper->length);

	struct problems *problems = keeper->autosave.problems;
	const struct problem *shown = problems_find(problems, RECORD_CONFLICT, 0);

	/* A further conflict is a new problem, so that it is logged too. */
	if (shown && (!conflict || strcmp(shown->message, conflict->text ?: "") != 0))
		problems_clear(problems, RECORD_CONFLICT, 0);
	if (conflict)
		problems_raise(problems, RECORD_CONFLICT, 0, "%s", conflict->text ?: "");
}

/*
 * Makes up a writer ID. It is unique because no two runs have both the same port and the same
 * microsecond for their first edit.
 */
static uint64_t writer_of(struct record_keeper *keeper)
{
	struct sm_io *io = keeper->autosave.io;

	if (!keeper->writer)
		keeper->writer =
			(rng_mix(io->now_us(io) ^ rng_mix(keeper->own_guid ^ keeper->digest)) |
			 UINT64_C(1) << 63) &
			~UINT64_C(1);
	return keeper->writer;
}

static void take(struct record_keeper *keeper, struct record *record)
{
	record_release(&keeper->record);
	keeper->record = *record;
	*record = (struct record){ 0 };
	note_change(keeper);
}

/* Storing and loading */

static struct store_write *collect(struct autosave *autosave)
{
	const struct record_keeper *keeper = CONTAINER_OF(autosave, struct record_keeper, autosave);
	struct record_extras extras = { .overrides_file = keeper->is_proposing
								  ? keeper->proposal_overrides_file
								  : keeper->overrides_file };

	if (keeper->text && !keeper->is_proposing && !extras.overrides_file)
		return store_document(RECORD_FILE, xstrdup(keeper->text));
	return store_document(
		RECORD_FILE,
		record_encode(keeper->is_proposing ? &keeper->proposal : &keeper->record, &extras));
}

/* A new change is written at once, even if an earlier write failed and is waiting for its retry. */
static void save_soon(struct record_keeper *keeper)
{
	keeper->autosave.is_due = true;
	keeper->autosave.is_failing = false;
	keeper->autosave.retry_us = 0;
}

static void end_write(struct autosave *autosave)
{
	struct record_keeper *keeper = CONTAINER_OF(autosave, struct record_keeper, autosave);

	if (keeper->has_old_files && !autosave->is_failing)
		keeper->has_old_files = !record_upgrade_retire(autosave->store);
	if (!keeper->is_proposing)
		return;
	keeper->is_proposing = false;
	if (autosave->is_failing) {
		record_release(&keeper->proposal);
		keeper->done(keeper->owner, &autosave->failure);
		return;
	}
	keeper->overrides_file = keeper->proposal_overrides_file;
	/* The record may have changed while the proposal was being written. */
	if (record_order(&keeper->proposal, &keeper->record) != RECORD_NEWER)
		record_keeper_merge(keeper, &keeper->proposal);
	else
		take(keeper, &keeper->proposal);
	keeper->done(keeper->owner, NULL);
}

static int read_record(struct record_keeper *keeper, struct error *err)
{
	struct store *store = keeper->autosave.store;
	struct record_extras extras = { 0 };
	char *text;
	int rc = store_read(store, RECORD_FILE, &text, err);

	if (rc == 0 && !text)
		return 0;
	rc = rc ?: record_decode(text, strlen(text), &keeper->record, &extras, err);
	free(text);
	keeper->overrides_file = extras.overrides_file;

	struct policy *policy = rc ? NULL : record_policy(&keeper->record, err);

	if (policy) {
		policy_put(policy);
		return 0;
	}

	char *path = store_path(store, RECORD_FILE);

	/* We refuse to start, because any guess could open a partition or cut off its jobs. */
	error_format(err,
		     "cannot read the partitions and drains that were last enforced, so the fabric "
		     "is left as it is: %s. Restore %s, or move it away to go on with only what is "
		     "configured",
		     err->text, path);
	free(path);
	return -EBADMSG;
}

/*
 * Takes release 0.1.0's files into the record. Those are renamed only once the record is stored,
 * because the disk may be full.
 */
static int upgrade(struct record_keeper *keeper, struct error *err)
{
	struct store *store = keeper->autosave.store;
	int rc = record_upgrade_load(store, &keeper->record, writer_of(keeper),
				     &keeper->overrides_file, err);
	struct error failure;

	/* Those edits were made by an earlier run, so this run's edits get another writer ID. */
	keeper->writer = 0;
	if (rc < 0)
		return rc;
	keeper->has_old_files = store_put_now(store, collect(&keeper->autosave), &failure) < 0 ||
				!record_upgrade_retire(store);
	if (keeper->has_old_files)
		save_soon(keeper);
	return 0;
}

int record_keeper_load(struct record_keeper *keeper, struct sm_io *io, struct store *store,
		       struct problems *problems, struct error *err)
{
	*keeper = (struct record_keeper){ .autosave = { io, store, problems, UNSAVED_RECORD,
							"the partitions and drains", collect,
							.ended = end_write } };

	int rc = store ? read_record(keeper, err) : 0;

	if (rc == 0 && store && record_upgrade_is_due(store))
		rc = upgrade(keeper, err);
	note_change(keeper);
	return rc;
}

void record_keeper_release(struct record_keeper *keeper)
{
	record_release(&keeper->record);
	record_release(&keeper->proposal);
	free(keeper->text);
}

/* Edits */

/*
 * A partition's tombstone is never dropped, because a port that has been away may still hold the
 * P_Key.
 */
static bool is_forgettable(const struct record *draft, const struct record_item *item)
{
	return item->is_removed && item->kind != ITEM_PARTITION &&
	       (item->stamp.writer != draft->edit.writer || item->stamp.count != draft->edit.count);
}

/*
 * Drops tombstones once every known manager has stored them. A tombstone is needed only to merge
 * with a manager that has not seen the removal.
 */
static void forget_removals(const struct record_keeper *keeper, struct record *draft)
{
	size_t count = 0;

	for (size_t i = 0; i < draft->count; i++)
		count += is_forgettable(draft, &draft->items[i]);
	if (count <= MAX_REMOVALS && keeper->shared_serial != keeper->serial)
		return;
	for (size_t i = 0; i < draft->count; i++)
		if (is_forgettable(draft, &draft->items[i]))
			record_drop_item(draft, &draft->items[i]);
	record_end(draft);
}

struct record record_keeper_begin(struct record_keeper *keeper)
{
	return record_begin(&keeper->record, writer_of(keeper));
}

void record_keeper_apply(struct record_keeper *keeper, struct record *draft)
{
	if (record_end(draft)) {
		forget_removals(keeper, draft);
		take(keeper, draft);
		save_soon(keeper);
	}
	record_release(draft);
}

void record_keeper_set_overrides_file(struct record_keeper *keeper, bool overrides_file)
{
	if (overrides_file != keeper->overrides_file)
		save_soon(keeper);
	keeper->overrides_file = overrides_file;
}

void record_keeper_claim(struct record_keeper *keeper)
{
	const struct record *record = &keeper->record;
	size_t at = 0;

	while (at < record->count && record->items[at].stamp.writer != WRITER_UNVERSIONED)
		at++;
	if (at == record->count)
		return;

	struct record draft = record_keeper_begin(keeper);

	for (; at < draft.count; at++)
		if (draft.items[at].stamp.writer == WRITER_UNVERSIONED)
			record_put(&draft, &draft.items[at]);
	record_keeper_apply(keeper, &draft);
}

bool record_keeper_is_busy(const struct record_keeper *keeper)
{
	return keeper->autosave.is_writing;
}

struct record record_keeper_propose(struct record_keeper *keeper)
{
	return record_begin(&keeper->record, writer_of(keeper) + 1);
}

void record_keeper_commit(struct record_keeper *keeper, struct record *draft, bool overrides_file,
			  store_done *done, void *owner)
{
	/* An edit that changes nothing needs no write, so it succeeds even on a full disk. */
	if (!record_end(draft)) {
		record_release(draft);
		record_keeper_set_overrides_file(keeper, overrides_file);
		done(owner, NULL);
		return;
	}
	forget_removals(keeper, draft);
	keeper->proposal = *draft;
	keeper->proposal_overrides_file = overrides_file;
	keeper->is_proposing = true;
	keeper->done = done;
	keeper->owner = owner;
	save_soon(keeper);
	if (keeper->autosave.store)
		autosave_run(&keeper->autosave);
	else
		end_write(&keeper->autosave);
}

/* Other managers */

void record_keeper_replace(struct record_keeper *keeper, struct record *theirs)
{
	/*
	 * The new record may lack some of our edits. We then need a new writer ID, or we would
	 * reuse their stamps.
	 */
	if (record_order(theirs, &keeper->record) != RECORD_NEWER)
		keeper->writer = keeper->shown[0] = keeper->shown[1] = 0;
	take(keeper, theirs);
	save_soon(keeper);
}

static void on_copy_written(void *owner, const struct error *failure)
{
	struct record_keeper *keeper = owner;

	keeper->unwritten_copies--;
	if (failure)
		log_warning("cannot keep a copy of a record in conflict: %s", failure->text);
}

/*
 * Saves both records for the administrator, and adds an item that raises the problem on every
 * manager.
 */
static void enter_conflict(struct record_keeper *keeper, struct record *merged,
			   const struct record *theirs, const struct conflicts *conflicts)
{
	const struct record *sides[] = { &keeper->record, theirs };
	const struct record_item *self =
		record_get(merged, &(struct record_item){ ITEM_MANAGER, .guid = keeper->own_guid });
	struct store *store = keeper->autosave.store;
	char *stem = xasprintf("conflict-%08" PRIx32, (uint32_t)keeper->digest);

	for (size_t i = 0; store && i < ARRAY_SIZE(sides); i++) {
		char *name = xasprintf("%s-%zu", stem, i + 1);

		keeper->unwritten_copies++;
		store_put(store, store_document(name, record_encode(sides[i], NULL)),
			  on_copy_written, keeper);
		free(name);
	}

	char *text = xasprintf(
		"two managers were given edits that conflict, over %s%s, and what grants less is "
		"in "
		"force. Each side's record is kept in the state directory on %s, as %s-1 and -2",
		conflicts->first.text, conflicts->count > 1 ? " and more" : "",
		self && self->text ? self->text : "the master", stem);

	record_put(merged, &(struct record_item){ ITEM_CONFLICT, .text = text });
	record_end(merged);
	free(text);
	free(stem);
}

static void merge_diverged(struct record_keeper *keeper, const struct record *theirs)
{
	struct conflicts conflicts = { 0 };
	struct record merged = record_merge(&keeper->record, theirs, writer_of(keeper), &conflicts);
	struct policy *policy = record_policy(&merged, &conflicts.first);

	/* The merged partitions would exceed a limit, so our own are kept. */
	if (!policy) {
		record_release(&merged);
		merged = record_keeper_begin(keeper);
		for (size_t i = 0; i < theirs->writer_count; i++)
			record_see(&merged, theirs->version[i]);
		error_format(&conflicts.first, "a limit (%s)", conflicts.first.text);
		conflicts.count = 1;
	}
	policy_put(policy);
	if (conflicts.count)
		enter_conflict(keeper, &merged, theirs, &conflicts);
	take(keeper, &merged);
	save_soon(keeper);
}

void record_keeper_merge(struct record_keeper *keeper, struct record *theirs)
{
	enum record_order order = record_order(theirs, &keeper->record);

	if (order == RECORD_NEWER)
		record_keeper_replace(keeper, theirs);
	else if (order == RECORD_DIVERGED)
		merge_diverged(keeper, theirs);
	record_release(theirs);
}

void record_keeper_show(struct record_keeper *keeper)
{
	for (size_t i = 0; keeper->writer && i < ARRAY_SIZE(keeper->shown); i++)
		keeper->shown[i] = record_edits_seen(&keeper->record, keeper->writer + i);
}

bool record_keeper_is_ours(const struct record_keeper *keeper, struct stamp stamp)
{
	return keeper->writer && stamp.writer - keeper->writer < ARRAY_SIZE(keeper->shown);
}

bool record_keeper_is_private(const struct record_keeper *keeper, struct stamp stamp)
{
	return record_keeper_is_ours(keeper, stamp) &&
	       stamp.count > keeper->shown[stamp.writer - keeper->writer];
}

bool record_keeper_knows_others(const struct record_keeper *keeper)
{
	RECORD_FOREACH (at, &keeper->record, ITEM_MANAGER, ANY_SCOPE)
		if (keeper->record.items[at].guid != keeper->own_guid)
			return true;
	return false;
}
