/*
 * Keeps the list of jobs, in the record and for the sweep. The next master must know every job that
 * has routes in the switches, or it would take those routes for the general solution. So a job goes
 * into the record before its routes are written, and leaves it only after they have been undone.
 *
 * Changes that arrive while the record is being stored are entered together afterwards.
 */
#pragma once

#include "daemon/record/record_sync.h"
#include "fabric/jobs.h"

/* A list of jobs as it was after a change. Changes are numbered from 1. */
struct numbered_jobs {
	struct job_list *list;
	uint64_t change;
	uint64_t since_us;
};

/* The latest starts and ends, by which a scheduler's list can be seen to be out of date. */
struct job_mentions {
	struct job_mention {
		uint64_t key, at_us;
	} * ring;
	uint64_t count;
	uint64_t complete_since_us;
};

/* The owner sets the three borrowed pointers, and zeroes the rest. */
struct record_jobs {
	struct record_keeper *keeper;
	struct record_sync *sync;
	struct sweep *sweep;

	/* What has been announced. Its list is never NULL after the first record_jobs_follow(). */
	struct numbered_jobs latest;
	struct numbered_jobs recorded, given; /* What the record has, and what the sweep has. */
	/* Its ended jobs leave the record, once this change has been written. */
	struct numbered_jobs ending;
	uint64_t serial, digest; /* Of the record, and of its jobs, when they were last read. */
	struct job_mentions mentions;
};

void record_jobs_release(struct record_jobs *jobs);
/* Takes in the jobs of a record that was loaded, or that came from another manager. */
void record_jobs_follow(struct record_jobs *jobs);
/* Returns the time at which to call it again. That is now, if the sweep has been given work. */
uint64_t record_jobs_run(struct record_jobs *jobs);
/* Enters all changes into the record at once. */
void record_jobs_flush(struct record_jobs *jobs);

/*
 * Makes the list's jobs the running ones, and ends all others. Jobs that were running already keep
 * their order, ahead of the new ones. Returns the change to wait for with sweep_jobs_progress().
 */
uint64_t record_jobs_set(struct record_jobs *jobs, const struct job_list *running);

/* Notes that the ID has been started or ended now, whether or not that has changed anything. */
void record_jobs_mention(struct record_jobs *jobs, const char *id);
/*
 * Adds to `keys` the job_id_key() of each ID that has been mentioned in the last `age_us`. Returns
 * false if this manager cannot tell for so long a time.
 */
bool record_jobs_mentioned(const struct record_jobs *jobs, uint64_t age_us, struct guid_map *keys);
