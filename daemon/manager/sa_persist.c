#include "daemon/manager/sa_persist.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/autosave.h"
#include "daemon/manager/answer_gate.h"
#include "sa/sync/restore.h"
#include "util/alloc.h"
#include "util/log.h"

/*
 * How long responses wait for one batch. A response waits for at most two batches, and some clients
 * give up after a second.
 */
#define PATIENCE_US MILLISECONDS(500)

/*
 * Limits the changes that queue up behind a write that hangs. Beyond this size they are dropped,
 * and the next batch rewrites all rows.
 */
enum { MAX_WAITING_BYTES = 64 << 20 };

enum mode {
	/* The stored rows are from an earlier run, and the SA's tables are still empty. */
	AWAITING_THE_SUBNET,
	RECORDING, /* We are master, and every change to the SA's tables is stored. */
	STANDING_BY, /* Another SM is master, so no rows are stored. */
};

struct sa_persist {
	struct answer_gate gate;
	struct autosave autosave;
	struct guid2lid *guid2lid;
	struct sweep *sweep;
	struct sa *sa;

	enum mode mode;
	struct journal stored; /* The earlier run's rows, until they are restored or discarded. */
	/*
	 * After a clean stop we send no ClientReregister. This is set until we have checked that
	 * none was needed.
	 */
	bool skipped_reregistration;
	struct journal journal; /* The next batch. */
	/* The number of finished batches, and when the write of batch `finished` + 1 began. */
	uint64_t finished, begun_us;
	bool has_lost_changes; /* The next batch must replace all rows. */
};

static uint64_t now_us(struct sa_persist *persist)
{
	return persist->gate.wire->now_us(persist->gate.wire);
}

static uint64_t awaited_batch(struct answer_gate *gate)
{
	const struct sa_persist *persist = CONTAINER_OF(gate, struct sa_persist, gate);
	unsigned unfinished = persist->autosave.is_writing + journal_has_changes(&persist->journal);

	return unfinished && !persist->autosave.is_failing ? persist->finished + unfinished : 0;
}

static void rewrite(struct sa_persist *persist)
{
	journal_release(&persist->journal);
	persist->journal.is_whole = true;
	persist->journal.is_muted = persist->mode != RECORDING;
	persist->has_lost_changes = false;
	sa_write_all(persist->sa);
}

static void lose_changes(struct sa_persist *persist)
{
	journal_release(&persist->journal);
	persist->journal.is_muted = true;
	persist->has_lost_changes = true;
}

static struct store_write *collect_batch(struct autosave *autosave)
{
	struct sa_persist *persist = CONTAINER_OF(autosave, struct sa_persist, autosave);

	if (persist->has_lost_changes)
		rewrite(persist);

	struct store_write *write = store_rows(&persist->journal);

	persist->begun_us = now_us(persist);
	persist->journal.is_muted = persist->mode != RECORDING;
	return write;
}

static void end_batch(struct autosave *autosave)
{
	struct sa_persist *persist = CONTAINER_OF(autosave, struct sa_persist, autosave);

	persist->finished++;
	persist->gate.is_forced = false;
	if (!autosave->is_failing)
		return;
	lose_changes(persist);
	/* The database may have to be created again, so the LIDs are written too. */
	persist->guid2lid->changed = true;
}

struct sa_persist *sa_persist_create(struct store *store, struct guid2lid *guid2lid,
				     struct sm_io *io, struct problems *problems)
{
	struct sa_persist *persist = xcalloc(1, sizeof(*persist));

	*persist = (struct sa_persist){ .autosave = { io, store, problems, UNSAVED_ROWS,
						      "memberships and services", collect_batch,
						      .ended = end_batch },
					.guid2lid = guid2lid,
					.stored = store_take_rows(store),
					.skipped_reregistration = store_clean_stop(store),
					.journal = { .is_muted = true } };
	answer_gate_init(&persist->gate, io, awaited_batch);
	return persist;
}

struct sm_io *sa_persist_io(struct sa_persist *persist)
{
	return &persist->gate.io;
}

void sa_persist_attach(struct sa_persist *persist, struct sweep *sweep, struct sa *sa)
{
	persist->sweep = sweep;
	persist->sa = sa;
	sa_set_journal(sa, &persist->journal);
}

static void start_over(struct sa_persist *persist, enum mode mode)
{
	if (persist->stored.size && mode != persist->mode)
		log_info("another manager has had the subnet, so the stored SA records are stale");
	journal_release(&persist->stored);
	persist->mode = mode;
	persist->skipped_reregistration = false;
	rewrite(persist);
}

static void restore(struct sa_persist *persist)
{
	persist->mode = RECORDING;
	persist->journal.is_muted = false;
	if (!sa_restore(persist->sa, &persist->stored) && persist->skipped_reregistration) {
		persist->skipped_reregistration = false;
		sweep_request_reregistration(persist->sweep);
	}
	journal_release(&persist->stored);
}

void sa_persist_follow(struct sa_persist *persist, const struct view *view)
{
	const struct sweep_status *status = sweep_status(persist->sweep);

	if (status->state == SM_STANDBY || status->state == SM_NOT_ACTIVE) {
		if (persist->mode != STANDING_BY)
			start_over(persist, STANDING_BY);
	} else if (view->plan && persist->mode != RECORDING) {
		if (persist->stored.size && !status->succeeds_another)
			restore(persist);
		else
			start_over(persist, RECORDING);
	}
}

/*
 * An SM that ran on our own port while we were stopped leaves no trace in PortInfo. But the MFTs
 * may then deliver to ports that are not stored members, in which case the sweep keeps those MLIDs
 * reserved.
 */
static void check_for_unknown_members(struct sa_persist *persist, const struct groups *groups)
{
	if (!sweep_status(persist->sweep)->subnet_up || groups->any_stale)
		return;
	persist->skipped_reregistration = false;
	if (bitset_next(groups->reserved, FABRIC_MAX_MLIDS, 0) >= FABRIC_MAX_MLIDS)
		return;
	log_info("the switches have multicast receivers that we do not know of, so hosts are asked "
		 "to register again");
	sweep_request_reregistration(persist->sweep);
}

static void note_changes(struct sa_persist *persist)
{
	persist->autosave.is_due |=
		journal_has_changes(&persist->journal) || persist->has_lost_changes;
}

/*
 * Sends the responses that may go. Returns the time at which the remaining ones will have waited
 * too long.
 */
static uint64_t release_answers(struct sa_persist *persist)
{
	const struct autosave *autosave = &persist->autosave;
	struct answer_gate *gate = &persist->gate;
	uint64_t overdue_us = persist->begun_us + PATIENCE_US;

	gate->is_forced |= autosave->is_writing && gate->count && now_us(persist) >= overdue_us;
	answer_gate_run(gate, autosave->is_failing ? UINT64_MAX : persist->finished);
	if (gate->is_forced && !autosave->is_failing)
		problems_raise(autosave->problems, STORE_PROBLEM, UNSAVED_ROWS,
			       "the disk is too slow, so hosts are answered before their "
			       "memberships and services are saved");
	return autosave->is_writing && gate->count ? overdue_us : NO_DEADLINE;
}

uint64_t sa_persist_run(struct sa_persist *persist, const struct groups *groups)
{
	bool had_skipped = persist->skipped_reregistration;

	if (persist->skipped_reregistration)
		check_for_unknown_members(persist, groups);
	if (persist->autosave.is_writing && persist->journal.size > MAX_WAITING_BYTES &&
	    !persist->journal.is_whole)
		lose_changes(persist);
	note_changes(persist);

	uint64_t retry_us = autosave_run(&persist->autosave);
	uint64_t overdue_us = release_answers(persist);

	/*
	 * The sweep may now have to send ClientReregister, so the manager must run again at once.
	 */
	if (had_skipped && !persist->skipped_reregistration)
		return now_us(persist);
	return MIN(retry_us, overdue_us);
}

void sa_persist_flush(struct sa_persist *persist)
{
	note_changes(persist);
	autosave_flush(&persist->autosave);
}

/*
 * Returns whether the stored rows will still be valid at the next start. They will not if another
 * SM is running, because it becomes master when we stop.
 */
static bool leaves_subnet_as_stored(struct sa_persist *persist)
{
	const struct sweep_status *status = sweep_status(persist->sweep);

	return persist->mode == RECORDING && !persist->autosave.is_due &&
	       !persist->skipped_reregistration && status->state == SM_MASTER &&
	       status->subnet_up && status->settings_digest && !status->handing_over &&
	       !status->manager_count;
}

void sa_persist_destroy(struct sa_persist *persist)
{
	if (!persist)
		return;
	note_changes(persist);
	if (leaves_subnet_as_stored(persist))
		store_mark_clean_stop(persist->autosave.store,
				      sweep_status(persist->sweep)->settings_digest);
	sa_set_journal(persist->sa, NULL);
	answer_gate_release(&persist->gate);
	journal_release(&persist->journal);
	journal_release(&persist->stored);
	free(persist);
}
