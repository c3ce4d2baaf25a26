/*
 * The jobs that a scheduler has announced. A job is a list of hosts in rank order, and a host is a
 * list of adapter ports, of which the k-th is on "rail" k. Ports are held by GUID, so a job means
 * the same to every manager, whatever its hosts are called later.
 *
 * Jobs and lists of jobs are immutable once built, and reference-counted. Any thread may hold them.
 */
#pragma once

#include <stdatomic.h>

#include "fabric/fabric.h"
#include "util/error.h"

enum {
	JOB_MAX_ID_LENGTH = 64,
	MAX_JOBS = 1 << 14,
	/* Over all jobs. A host that is in several jobs counts once for each. */
	JOBS_MAX_PORTS = 1 << 17,
};

/* Stands in `guids` for a rail that a host skips. A host that was not found has only this. */
#define JOB_NO_PORT UINT64_C(0)

struct job {
	atomic_uint references;
	char id[JOB_MAX_ID_LENGTH + 1];
	uint64_t digest; /* Of the ID and the ports. Jobs with the same digest are the same job. */
	uint32_t host_count, port_count;
	uint32_t *first; /* By rank, and one more: where the host's ports start in `guids`. */
	uint64_t *guids;
	char *hosts; /* The names by which they were announced, as a printable hostlist. */
};

struct job_list {
	atomic_uint references;
	/*
	 * The first `count` are running, in the order in which they started. `ended_count` more
	 * follow that have ended, but whose routes may still be in the switches.
	 */
	struct job **jobs;
	uint32_t count, ended_count;
	size_t capacity;
	size_t port_count; /* Of the running jobs. */
};

/* Returns 0, or -EINVAL if the text cannot be a job's ID. */
int job_check_id(const char *id, struct error *err);
/* A digest of the ID, which ends at the first blank. */
uint64_t job_id_key(const char *id);
/* Takes over both arrays, and gives the caller one reference. */
struct job *job_create(const char *id, uint32_t host_count, uint32_t *first, uint64_t *guids);
/* Takes over the text. Call it before the job is shared. */
void job_name_hosts(struct job *job, char *hosts);
/* The get and put functions accept NULL. */
struct job *job_get(struct job *job);
void job_put(struct job *job);

/*
 * Returns the job as one line of printable ASCII, which starts with its ID and a space. The caller
 * frees it.
 */
char *job_encode(const struct job *job);
/* Returns NULL if the text is not from job_encode(). */
struct job *job_decode(const char *text);

struct job_list *job_list_create(void);
/* Takes its own reference to the job. Running jobs must be added before ended ones. */
void job_list_add(struct job_list *list, struct job *job, bool has_ended);
struct job_list *job_list_get(struct job_list *list);
void job_list_put(struct job_list *list);
/* Returns 0, or -E2BIG if too many jobs or ports are running. */
int job_list_check_limits(const struct job_list *list, struct error *err);
/* The index of the running job with that ID, or NO_INDEX. Accepts NULL. */
uint32_t job_list_find(const struct job_list *list, const char *id);

/* The number of running jobs. Accepts NULL. */
static inline uint32_t job_list_count(const struct job_list *list)
{
	return list ? list->count : 0;
}

static inline bool job_has_found(const struct job *job, uint32_t rank)
{
	return job->guids[job->first[rank + 1] - 1] != JOB_NO_PORT;
}

static inline uint32_t job_rails(const struct job *job, uint32_t rank)
{
	return job->first[rank + 1] - job->first[rank];
}
