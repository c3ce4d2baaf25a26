#include "daemon/record/record_jobs.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sweep/jobs.h"
#include "util/alloc.h"
#include "util/rng.h"

/* The longest that a slow disk or standby holds up a job's routes. */
#define STORING_PATIENCE_US SECONDS(1)
/* Ended jobs leave the record in batches, which saves an edit for each. */
#define ENDING_PAUSE_US SECONDS(1)

enum { JOB_RUNNING, JOB_ENDED }; /* An item's level. */
enum { MAX_MENTIONS = 4 * MAX_JOBS };

static uint64_t now(const struct record_jobs *jobs)
{
	return jobs->sync->io->now_us(jobs->sync->io);
}

static void assign(const struct record_jobs *jobs, struct numbered_jobs *to, struct job_list *list,
		   uint64_t change)
{
	struct job_list *old = to->list;

	*to = (struct numbered_jobs){ job_list_get(list), change, now(jobs) };
	job_list_put(old);
}

void record_jobs_release(struct record_jobs *jobs)
{
	job_list_put(jobs->latest.list);
	job_list_put(jobs->recorded.list);
	job_list_put(jobs->given.list);
	job_list_put(jobs->ending.list);
	free(jobs->mentions.ring);
}

static uint32_t total_of(const struct job_list *list)
{
	return list ? list->count + list->ended_count : 0;
}

/* Maps each job's digest to its index. */
static struct guid_map index_jobs(const struct job_list *list)
{
	struct guid_map map = { 0 };

	for (uint32_t i = 0; i < total_of(list); i++)
		guid_map_set(&map, list->jobs[i]->digest, i);
	return map;
}

/* Reading and writing the record */

static uint64_t digest_of(const struct record *record)
{
	uint64_t digest = 1;

	RECORD_FOREACH (at, record, ITEM_JOB, ANY_SCOPE)
		digest = rng_mix(digest ^ record->items[at].guid) + record->items[at].level;
	return digest;
}

/* Jobs that `known` has are not decoded again. */
static struct job_list *jobs_in(const struct record *record, const struct job_list *known)
{
	struct job_list *list = job_list_create();
	struct guid_map index = index_jobs(known);
	struct item_list items = { 0 };

	RECORD_FOREACH (at, record, ITEM_JOB, ANY_SCOPE)
		item_list_add(&items, &record->items[at]);
	item_list_sort(&items);
	for (unsigned level = JOB_RUNNING; level <= JOB_ENDED; level++) {
		for (size_t i = 0; i < items.count; i++) {
			const struct record_item *item = items.items[i];
			uint32_t at = guid_map_get(&index, item->guid);
			struct job *job = item->level != level ? NULL
					  : at != NO_INDEX     ? job_get(known->jobs[at])
							       : job_decode(item->text ?: "");

			if (job && job->digest == item->guid)
				job_list_add(list, job, level == JOB_ENDED);
			job_put(job);
		}
	}
	free(items.items);
	guid_map_clear(&index);
	return list;
}

static void put_job(struct record *draft, const struct job *job, bool has_ended, uint32_t position)
{
	struct record_item item = { ITEM_JOB, .guid = job->digest,
				    .level = has_ended ? JOB_ENDED : JOB_RUNNING,
				    .position = position, .text = job_encode(job) };

	record_put(draft, &item);
	free(item.text);
}

/* Enters what has changed since the last time. Jobs that a merge has brought in stay. */
static void enter_changes(struct record_jobs *jobs)
{
	const struct job_list *then = jobs->recorded.list, *latest = jobs->latest.list;
	struct guid_map index = index_jobs(then);
	struct record draft = record_keeper_begin(jobs->keeper);
	uint32_t position = 0;

	RECORD_FOREACH (at, &draft, ITEM_JOB, ANY_SCOPE)
		position = MAX(position, draft.items[at].position + 1);
	for (uint32_t i = 0; i < total_of(latest); i++) {
		uint32_t at = guid_map_get(&index, latest->jobs[i]->digest);

		if (at == NO_INDEX || (at >= then->count) != (i >= latest->count))
			put_job(&draft, latest->jobs[i], i >= latest->count, position++);
		guid_map_remove(&index, latest->jobs[i]->digest);
	}
	/* A merge can tell that these were dropped, without tombstones that would pile up. */
	RECORD_FOREACH (at, &draft, ITEM_JOB, ANY_SCOPE)
		if (guid_map_get(&index, draft.items[at].guid) != NO_INDEX)
			record_drop_item(&draft, &draft.items[at]);
	guid_map_clear(&index);
	record_keeper_apply(jobs->keeper, &draft);
	assign(jobs, &jobs->recorded, jobs->latest.list, jobs->latest.change);
	jobs->serial = jobs->keeper->serial;
	jobs->digest = digest_of(&jobs->keeper->record);
}

void record_jobs_flush(struct record_jobs *jobs)
{
	if (jobs->latest.list != jobs->recorded.list)
		enter_changes(jobs);
}

static void give_to_sweep(struct record_jobs *jobs)
{
	assign(jobs, &jobs->given, jobs->recorded.list, jobs->recorded.change);
	sweep_set_jobs(jobs->sweep, jobs->given.list, jobs->given.change);
}

void record_jobs_follow(struct record_jobs *jobs)
{
	const struct record *record = &jobs->keeper->record;

	if (jobs->serial == jobs->keeper->serial)
		return;
	jobs->serial = jobs->keeper->serial;
	if (jobs->digest == digest_of(record))
		return;
	record_jobs_flush(jobs);

	struct job_list *list = jobs_in(record, jobs->latest.list);
	uint64_t change = jobs->latest.change + (total_of(list) || total_of(jobs->latest.list));

	jobs->digest = digest_of(record);
	/* The record does not say when its jobs started and ended. */
	jobs->mentions.complete_since_us = now(jobs);
	assign(jobs, &jobs->latest, list, change);
	assign(jobs, &jobs->recorded, list, change);
	assign(jobs, &jobs->ending, NULL, 0);
	give_to_sweep(jobs);
	job_list_put(list);
}

/* Changes */

uint64_t record_jobs_set(struct record_jobs *jobs, const struct job_list *running)
{
	const struct job_list *old = jobs->latest.list;
	struct guid_map wanted = index_jobs(running), had = index_jobs(old);
	struct job_list *list = job_list_create();

	for (uint32_t i = 0; i < old->count; i++)
		if (guid_map_get(&wanted, old->jobs[i]->digest) != NO_INDEX)
			job_list_add(list, old->jobs[i], false);

	bool is_same = list->count == old->count && list->count == running->count;

	for (uint32_t i = 0; i < running->count; i++)
		if (guid_map_get(&had, running->jobs[i]->digest) >= old->count)
			job_list_add(list, running->jobs[i], false);
	for (uint32_t i = 0; i < total_of(old); i++)
		if (guid_map_get(&wanted, old->jobs[i]->digest) == NO_INDEX)
			job_list_add(list, old->jobs[i], true);
	if (!is_same)
		assign(jobs, &jobs->latest, list, jobs->latest.change + 1);
	job_list_put(list);
	guid_map_clear(&wanted);
	guid_map_clear(&had);
	return jobs->latest.change;
}

void record_jobs_mention(struct record_jobs *jobs, const char *id)
{
	struct job_mentions *mentions = &jobs->mentions;

	mentions->ring = mentions->ring ?: xcalloc(MAX_MENTIONS, sizeof(*mentions->ring));

	struct job_mention *oldest = &mentions->ring[mentions->count++ % MAX_MENTIONS];

	mentions->complete_since_us = MAX(mentions->complete_since_us, oldest->at_us);
	*oldest = (struct job_mention){ job_id_key(id), now(jobs) };
}

bool record_jobs_mentioned(const struct record_jobs *jobs, uint64_t age_us, struct guid_map *keys)
{
	const struct job_mentions *mentions = &jobs->mentions;
	uint64_t now_us = now(jobs);

	for (size_t i = 0; i < MIN(mentions->count, MAX_MENTIONS); i++)
		if (now_us - mentions->ring[i].at_us <= age_us)
			guid_map_set(keys, mentions->ring[i].key, 0);
	return age_us < now_us - mentions->complete_since_us;
}

/* A job that has been started again meanwhile is another object, and stays. */
static void drop_ended(struct record_jobs *jobs)
{
	const struct job_list *old = jobs->latest.list, *ending = jobs->ending.list;
	struct guid_map index = index_jobs(ending);
	struct job_list *list = job_list_create();

	for (uint32_t i = 0; i < total_of(old); i++) {
		uint32_t at = guid_map_get(&index, old->jobs[i]->digest);

		if (i < old->count || at == NO_INDEX || at < ending->count ||
		    ending->jobs[at] != old->jobs[i])
			job_list_add(list, old->jobs[i], i >= old->count);
	}
	assign(jobs, &jobs->latest, list, jobs->latest.change);
	assign(jobs, &jobs->ending, NULL, 0);
	job_list_put(list);
	guid_map_clear(&index);
}

static uint64_t tend_ended(struct record_jobs *jobs)
{
	const struct numbered_jobs *given = &jobs->given, *ending = &jobs->ending;

	if (!sweep_status(jobs->sweep)->was_brought_up)
		return NO_DEADLINE;
	if (!ending->list && given->list->ended_count && jobs->latest.list->ended_count)
		assign(jobs, &jobs->ending, given->list, given->change);
	if (!ending->list || sweep_jobs_progress(jobs->sweep).change < ending->change)
		return NO_DEADLINE;
	if (now(jobs) < ending->since_us + ENDING_PAUSE_US)
		return ending->since_us + ENDING_PAUSE_US;
	drop_ended(jobs);
	return now(jobs);
}

/*
 * One call never both ends the wait for an edit and makes the next. Other commands wait for a
 * moment at which the whole record is stored, and would otherwise see none.
 */
uint64_t record_jobs_run(struct record_jobs *jobs)
{
	uint64_t patience_ends_us = jobs->recorded.since_us + STORING_PATIENCE_US;

	if (jobs->given.list != jobs->recorded.list) {
		if (now(jobs) < patience_ends_us &&
		    (autosave_state(&jobs->keeper->autosave) == AUTOSAVE_PENDING ||
		     record_sync_lags(jobs->sync)))
			return patience_ends_us;
		give_to_sweep(jobs);
		return now(jobs);
	}

	uint64_t deadline = jobs->latest.list->ended_count ? tend_ended(jobs) : NO_DEADLINE;

	if (jobs->latest.list == jobs->recorded.list)
		return deadline;
	enter_changes(jobs);
	return now(jobs);
}
