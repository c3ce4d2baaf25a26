#include "daemon/archive.h"

#include <stdlib.h>

#include "daemon/answer_gate.h"
#include "daemon/store_problems.h"
#include "sa/restore.h"
#include "util/alloc.h"
#include "util/log.h"

#define POLL_US MILLISECONDS(1)
#define SLOW_POLL_US MILLISECONDS(100)
/* For one batch. An answer waits for two at most, and impatient clients for a second. */
#define PATIENCE_US MILLISECONDS(500)
/* A retry writes every row, so it is not made often. */
#define RETRY_US SECONDS(5)

/* Changes that wait behind a stuck batch. Past this they give way to one whole rewrite. */
enum { MAX_WAITING_BYTES = 64 << 20 };

enum duty {
	AWAITING_THE_SUBNET, /* The rows are an earlier run's, and the tables empty. */
	RECORDING, /* The rows follow the tables. */
	STANDING_BY, /* Another master's word counts, so there are no rows. */
};

struct archive {
	struct answer_gate gate;
	struct store *store;
	struct lid_book *book;
	struct problems *problems;
	struct sweep *sweep;
	struct sa *sa;

	enum duty duty;
	struct journal stored; /* The earlier run's rows, until they are used. */
	bool is_on_trust; /* Hosts were not asked to reregister, and that is yet to be checked. */
	struct journal journal; /* The next batch. */
	struct commit *commit; /* Batch `finished` + 1, or NULL. */
	uint64_t finished, begun_us;
	bool is_failing; /* The last batch was not written. */
	uint64_t rewrite_us; /* When to make up for lost changes, or NO_DEADLINE. */
};

static uint64_t now_us(struct archive *archive)
{
	return archive->gate.wire->now_us(archive->gate.wire);
}

static uint64_t awaited_batch(struct answer_gate *gate)
{
	const struct archive *archive = CONTAINER_OF(gate, struct archive, gate);
	unsigned unfinished = !!archive->commit + journal_has_news(&archive->journal);

	return unfinished && !archive->is_failing ? archive->finished + unfinished : 0;
}

struct archive *archive_create(struct store *store, struct lid_book *book, struct sm_io *io,
			       struct problems *problems)
{
	struct archive *archive = xcalloc(1, sizeof(*archive));

	*archive = (struct archive){ .store = store,
				     .book = book,
				     .problems = problems,
				     .stored = store_take_rows(store),
				     .is_on_trust = store_clean_stop(store),
				     .journal = { .is_muted = true },
				     .rewrite_us = NO_DEADLINE };
	answer_gate_init(&archive->gate, io, awaited_batch);
	return archive;
}

struct sm_io *archive_io(struct archive *archive)
{
	return &archive->gate.io;
}

void archive_attach(struct archive *archive, struct sweep *sweep, struct sa *sa)
{
	archive->sweep = sweep;
	archive->sa = sa;
	sa_set_journal(sa, &archive->journal);
}

static void rewrite(struct archive *archive)
{
	journal_release(&archive->journal);
	archive->journal.is_whole = true;
	archive->journal.is_muted = archive->duty != RECORDING;
	archive->rewrite_us = NO_DEADLINE;
	sa_write_all(archive->sa);
}

static void lose_changes(struct archive *archive, uint64_t rewrite_us)
{
	journal_release(&archive->journal);
	archive->journal.is_muted = true;
	archive->rewrite_us = rewrite_us;
}

static void start_over(struct archive *archive, enum duty duty)
{
	if (archive->stored.size && duty != archive->duty)
		log_info("another manager has had the subnet, so the stored SA records are stale");
	journal_release(&archive->stored);
	archive->duty = duty;
	archive->is_on_trust = false;
	rewrite(archive);
}

static void restore(struct archive *archive)
{
	archive->duty = RECORDING;
	archive->journal.is_muted = false;
	if (!sa_restore(archive->sa, &archive->stored) && archive->is_on_trust) {
		archive->is_on_trust = false;
		sweep_request_reregistration(archive->sweep);
	}
	journal_release(&archive->stored);
}

void archive_follow(struct archive *archive, const struct view *view)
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
static void check_trust(struct archive *archive, const struct groups *groups)
{
	if (!sweep_status(archive->sweep)->subnet_up || groups->any_stale)
		return;
	archive->is_on_trust = false;
	if (bitset_next(groups->reserved, GROUP_SLOTS, 0) >= GROUP_SLOTS)
		return;
	log_info("the switches have multicast receivers that we do not know of, so hosts are asked "
		 "to register again");
	sweep_request_reregistration(archive->sweep);
}

void archive_await(struct archive *archive)
{
	struct error err;

	if (!archive->commit)
		return;
	archive->is_failing = commit_finish(archive->commit, &err) < 0;
	archive->commit = NULL;
	archive->finished++;
	archive->gate.is_forced = false;
	if (!archive->is_failing) {
		problems_clear(archive->problems, STORE_PROBLEM, UNSAVED_ROWS);
		return;
	}
	problems_raise(archive->problems, STORE_PROBLEM, UNSAVED_ROWS,
		       "memberships and services are not being saved: %s", err.text);
	lose_changes(archive, now_us(archive) + RETRY_US);
	/* The file may have to be made anew. */
	store_save_lids(archive->store, archive->book);
}

static void begin_batch(struct archive *archive)
{
	if (now_us(archive) >= archive->rewrite_us)
		rewrite(archive);
	if (!journal_has_news(&archive->journal))
		return;
	archive->begun_us = now_us(archive);
	archive->commit = store_write_rows(archive->store, &archive->journal);
	archive->journal.is_muted = archive->duty != RECORDING;
}

uint64_t archive_run(struct archive *archive, const struct groups *groups)
{
	bool was_on_trust = archive->is_on_trust;

	if (archive->is_on_trust)
		check_trust(archive, groups);
	if (archive->commit && commit_is_done(archive->commit))
		archive_await(archive);
	if (archive->commit && archive->gate.count &&
	    now_us(archive) >= archive->begun_us + PATIENCE_US)
		archive->gate.is_forced = true;
	answer_gate_run(&archive->gate, archive->is_failing ? UINT64_MAX : archive->finished);
	if (!archive->commit)
		begin_batch(archive);
	else if (archive->journal.size > MAX_WAITING_BYTES && !archive->journal.is_whole)
		lose_changes(archive, 0);
	if (archive->gate.is_forced && !archive->is_failing)
		problems_raise(archive->problems, STORE_PROBLEM, UNSAVED_ROWS,
			       "the disk is too slow, so hosts are answered before their "
			       "memberships and services are saved");
	/* The sweep may have been given work. */
	if (was_on_trust && !archive->is_on_trust)
		return now_us(archive);
	if (!archive->commit)
		return archive->rewrite_us;
	return now_us(archive) + (archive->gate.is_forced ? SLOW_POLL_US : POLL_US);
}

/* Any other manager takes the subnet when we go, whether or not we have handed it over. */
static bool leaves_subnet_as_stored(struct archive *archive)
{
	const struct sweep_status *status = sweep_status(archive->sweep);

	return archive->duty == RECORDING && !archive->is_failing && !archive->is_on_trust &&
	       status->state == SM_MASTER && status->subnet_up && status->settings_digest &&
	       !status->handing_over && !status->manager_count;
}

void archive_destroy(struct archive *archive)
{
	if (!archive)
		return;
	archive_await(archive);
	if (archive->rewrite_us != NO_DEADLINE)
		rewrite(archive);
	begin_batch(archive);
	archive_await(archive);
	if (leaves_subnet_as_stored(archive))
		store_mark_clean_stop(archive->store,
				      sweep_status(archive->sweep)->settings_digest);
	sa_set_journal(archive->sa, NULL);
	answer_gate_release(&archive->gate);
	journal_release(&archive->journal);
	journal_release(&archive->stored);
	free(archive);
}
