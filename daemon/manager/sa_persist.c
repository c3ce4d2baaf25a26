#include "daemon/manager/sa_persist.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/autosave.h"
#include "daemon/manager/answer_gate.h"
#include "sa/sync/restore.h"
#include "util/alloc.h"
#include "util/log.h"

/* For one batch. An answer waits for two at most, and impatient clients for a second. */
#define PATIENCE_US MILLISECONDS(500)

/* Changes that wait behind a stuck batch. Past this they give way to one whole rewrite. */
enum { MAX_WAITING_BYTES = 64 << 20 };

enum duty {
	AWAITING_THE_SUBNET, /* The rows are an earlier run's, and the tables empty. */
	RECORDING, /* The rows follow the tables. */
	STANDING_BY, /* Another master's word counts, so there are no rows. */
};

struct sa_persist {
	struct answer_gate gate;
	struct autosave autosave;
	struct guid2lid *guid2lid;
	struct sweep *sweep;
	struct sa *sa;

	enum duty duty;
	struct journal stored; /* The earlier run's rows, until they are used. */
	bool is_on_trust; /* Hosts were not asked to reregister, and that is yet to be checked. */
	struct journal journal; /* The next batch. */
	uint64_t finished, begun_us; /* A write that is under way is batch `finished` + 1. */
	bool has_lost_changes; /* The next batch must replace all rows. */
};

static uint64_t now_us(struct sa_persist *archive)
{
	return archive->gate.wire->now_us(archive->gate.wire);
}

static uint64_t awaited_batch(struct answer_gate *gate)
{
	const struct sa_persist *archive = CONTAINER_OF(gate, struct sa_persist, gate);
	unsigned unfinished = archive->autosave.is_writing + journal_has_news(&archive->journal);

	return unfinished && !archive->autosave.is_failing ? archive->finished + unfinished : 0;
}

static void rewrite(struct sa_persist *archive)
{
	journal_release(&archive->journal);
	archive->journal.is_whole = true;
	archive->journal.is_muted = archive->duty != RECORDING;
	archive->has_lost_changes = false;
	sa_write_all(archive->sa);
}

static void lose_changes(struct sa_persist *archive)
{
	journal_release(&archive->journal);
	archive->journal.is_muted = true;
	archive->has_lost_changes = true;
}

static struct store_write *collect_batch(struct autosave *autosave)
{
	struct sa_persist *archive = CONTAINER_OF(autosave, struct sa_persist, autosave);

	if (archive->has_lost_changes)
		rewrite(archive);

	struct store_write *write = store_rows(&archive->journal);

	archive->begun_us = now_us(archive);
	archive->journal.is_muted = archive->duty != RECORDING;
	return write;
}

static void end_batch(struct autosave *autosave)
{
	struct sa_persist *archive = CONTAINER_OF(autosave, struct sa_persist, autosave);

	archive->finished++;
	archive->gate.is_forced = false;
	if (!autosave->is_failing)
		return;
	lose_changes(archive);
	archive->guid2lid->changed = true; /* The file may have to be made anew. */
}

struct sa_persist *sa_persist_create(struct store *store, struct guid2lid *guid2lid,
				     struct sm_io *io, struct problems *problems)
{
	struct sa_persist *archive = xcalloc(1, sizeof(*archive));

	*archive = (struct sa_persist){ .autosave = { io, store, problems, UNSAVED_ROWS,
						      "memberships and services", collect_batch,
						      .ended = end_batch },
					.guid2lid = guid2lid,
					.stored = store_take_rows(store),
					.is_on_trust = store_clean_stop(store),
					.journal = { .is_muted = true } };
	answer_gate_init(&archive->gate, io, awaited_batch);
	return archive;
}

struct sm_io *sa_persist_io(struct sa_persist *archive)
{
	return &archive->gate.io;
}

void sa_persist_attach(struct sa_persist *archive, struct sweep *sweep, struct sa *sa)
{
	archive->sweep = sweep;
	archive->sa = sa;
	sa_set_journal(sa, &archive->journal);
}

static void start_over(struct sa_persist *archive, enum duty duty)
{
	if (archive->stored.size && duty != archive->duty)
		log_info("another manager has had the subnet, so the stored SA records are stale");
	journal_release(&archive->stored);
	archive->duty = duty;
	archive->is_on_trust = false;
	rewrite(archive);
}

static void restore(struct sa_persist *archive)
{
	archive->duty = RECORDING;
	archive->journal.is_muted = false;
	if (!sa_restore(archive->sa, &archive->stored) && archive->is_on_trust) {
		archive->is_on_trust = false;
		sweep_request_reregistration(archive->sweep);
	}
	journal_release(&archive->stored);
}

void sa_persist_follow(struct sa_persist *archive, const struct view *view)
{
	const struct sweep_status *status = sweep_status(archive->sweep);

	if (status->state == SM_STANDBY || status->state == SM_NOT_ACTIVE) {
		if (archive->duty != STANDING_BY)
			start_over(archive, STANDING_BY);
	} else if (view->plan && archive->duty != RECORDING) {
		if (archive->stored.size && !status->succeeds_another)
			restore(archive);
		else
			start_over(archive, RECORDING);
	}
}

/*
 * A manager that ran on our own port while we were stopped leaves no trace in PortInfo. It shows
 * in multicast tables that deliver to ports which are not our members: their MLIDs stay reserved.
 */
static void check_trust(struct sa_persist *archive, const struct groups *groups)
{
	if (!sweep_status(archive->sweep)->subnet_up || groups->any_stale)
		return;
	archive->is_on_trust = false;
	if (bitset_next(groups->reserved, FABRIC_MAX_MLIDS, 0) >= FABRIC_MAX_MLIDS)
		return;
	log_info("the switches have multicast receivers that we do not know of, so hosts are asked "
		 "to register again");
	sweep_request_reregistration(archive->sweep);
}

static void note_news(struct sa_persist *archive)
{
	archive->autosave.is_due |=
		journal_has_news(&archive->journal) || archive->has_lost_changes;
}

/* Returns when the answers that wait will have waited too long. */
static uint64_t release_answers(struct sa_persist *archive)
{
	const struct autosave *autosave = &archive->autosave;
	struct answer_gate *gate = &archive->gate;
	uint64_t overdue_us = archive->begun_us + PATIENCE_US;

	gate->is_forced |= autosave->is_writing && gate->count && now_us(archive) >= overdue_us;
	answer_gate_run(gate, autosave->is_failing ? UINT64_MAX : archive->finished);
	if (gate->is_forced && !autosave->is_failing)
		problems_raise(autosave->problems, STORE_PROBLEM, UNSAVED_ROWS,
			       "the disk is too slow, so hosts are answered before their "
			       "memberships and services are saved");
	return autosave->is_writing && gate->count ? overdue_us : NO_DEADLINE;
}

uint64_t sa_persist_run(struct sa_persist *archive, const struct groups *groups)
{
	bool was_on_trust = archive->is_on_trust;

	if (archive->is_on_trust)
		check_trust(archive, groups);
	if (archive->autosave.is_writing && archive->journal.size > MAX_WAITING_BYTES &&
	    !archive->journal.is_whole)
		lose_changes(archive);
	note_news(archive);

	uint64_t retry_us = autosave_run(&archive->autosave);
	uint64_t overdue_us = release_answers(archive);

	/* The sweep may have been given work. */
	if (was_on_trust && !archive->is_on_trust)
		return now_us(archive);
	return MIN(retry_us, overdue_us);
}

void sa_persist_flush(struct sa_persist *archive)
{
	note_news(archive);
	autosave_flush(&archive->autosave);
}

/* Any other manager takes the subnet when we go, whether or not we have handed it over. */
static bool leaves_subnet_as_stored(struct sa_persist *archive)
{
	const struct sweep_status *status = sweep_status(archive->sweep);

	return archive->duty == RECORDING && !archive->autosave.is_due && !archive->is_on_trust &&
	       status->state == SM_MASTER && status->subnet_up && status->settings_digest &&
	       !status->handing_over && !status->manager_count;
}

void sa_persist_destroy(struct sa_persist *archive)
{
	if (!archive)
		return;
	note_news(archive);
	if (leaves_subnet_as_stored(archive))
		store_mark_clean_stop(archive->autosave.store,
				      sweep_status(archive->sweep)->settings_digest);
	sa_set_journal(archive->sa, NULL);
	answer_gate_release(&archive->gate);
	journal_release(&archive->journal);
	journal_release(&archive->stored);
	free(archive);
}
