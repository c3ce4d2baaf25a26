#include "fabric/jobs.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/rng.h"

#define ID_PUNCTUATION "._-+:@/"

enum { GUID_DIGITS = 16 };

int job_check_id(const char *id, struct error *err)
{
	size_t length = 0;

	while (isalnum((unsigned char)id[length]) ||
	       (length && id[length] && strchr(ID_PUNCTUATION, id[length])))
		length++;
	if (length && length <= JOB_MAX_ID_LENGTH && !id[length])
		return 0;
	return error_set(err, -EINVAL,
			 "a job's ID is a letter or a digit, and then up to %d more of those or of "
			 "\"" ID_PUNCTUATION "\"",
			 JOB_MAX_ID_LENGTH - 1);
}

uint64_t job_id_key(const char *id)
{
	return rng_digest(id, strcspn(id, " \t"));
}

struct job *job_create(const char *id, uint32_t host_count, uint32_t *first, uint64_t *guids)
{
	struct job *job = xcalloc(1, sizeof(*job));

	job->references = 1;
	snprintf(job->id, sizeof(job->id), "%s", id);
	job->host_count = host_count;
	job->port_count = first[host_count];
	job->first = first;
	job->guids = guids;
	job->hosts = xstrdup("");
	job->digest = rng_digest(id, strlen(id));
	for (uint32_t rank = 0; rank < host_count; rank++)
		for (uint32_t i = first[rank]; i < first[rank + 1]; i++)
			job->digest = rng_mix(rng_mix(job->digest + rank) ^ guids[i]);
	return job;
}

void job_name_hosts(struct job *job, char *hosts)
{
	free(job->hosts);
	job->hosts = hosts;
}

struct job *job_get(struct job *job)
{
	if (job)
		job->references++;
	return job;
}

void job_put(struct job *job)
{
	if (!job || --job->references)
		return;
	free(job->first);
	free(job->guids);
	free(job->hosts);
	free(job);
}

/*
 * A space starts a host, and a comma starts a further port. Each GUID is written as its exclusive
 * or with the one before, which leaves out the digits that adapters of one make have in common.
 * The hosts' names follow a semicolon.
 */
char *job_encode(const struct job *job)
{
	char *text = xcalloc(sizeof(job->id) + (size_t)job->port_count * (GUID_DIGITS + 1) +
				     strlen(job->hosts) + 1,
			     1);
	char *at = stpcpy(text, job->id);

	for (uint32_t rank = 0; rank < job->host_count; rank++)
		for (uint32_t i = job->first[rank]; i < job->first[rank + 1]; i++)
			at += snprintf(at, GUID_DIGITS + 2, "%c%" PRIx64,
				       i == job->first[rank] ? ' ' : ',',
				       job->guids[i] ^ (i ? job->guids[i - 1] : 0));
	stpcpy(stpcpy(at, ";"), job->hosts);
	return text;
}

struct job *job_decode(const char *text)
{
	char id[JOB_MAX_ID_LENGTH + 2];
	size_t most = 0;
	struct error err;

	snprintf(id, sizeof(id), "%.*s", (int)strcspn(text, " "), text);
	text += strlen(id);
	for (const char *at = text; *at && *at != ';'; at++)
		most += *at == ' ' || *at == ',';
	if (job_check_id(id, &err) || !most || most > JOBS_MAX_PORTS)
		return NULL;

	uint32_t *first = xcalloc(most + 1, sizeof(*first)), hosts = 0, count = 0;
	uint64_t *guids = xcalloc(most, sizeof(*guids)), guid = 0;

	for (char *end; (*text == ' ' || *text == ',') && isxdigit((unsigned char)text[1]);
	     text = end) {
		hosts += *text == ' ';
		guid ^= strtoull(text + 1, &end, 16);
		guids[count++] = guid;
		first[hosts] = count;
	}
	if (*text == ';') {
		struct job *job = job_create(id, hosts, first, guids);

		job_name_hosts(job, xstrdup(text + 1));
		return job;
	}
	free(first);
	free(guids);
	return NULL;
}

struct job_list *job_list_create(void)
{
	struct job_list *list = xcalloc(1, sizeof(*list));

	list->references = 1;
	return list;
}

void job_list_add(struct job_list *list, struct job *job, bool has_ended)
{
	uint32_t index = list->count + list->ended_count;

	assert(has_ended || !list->ended_count);
	list->jobs = xgrow(list->jobs, &list->capacity, index + 1, sizeof(void *));
	list->jobs[index] = job_get(job);
	list->count += !has_ended;
	list->ended_count += has_ended;
	list->port_count += has_ended ? 0 : job->port_count;
}

struct job_list *job_list_get(struct job_list *list)
{
	if (list)
		list->references++;
	return list;
}

void job_list_put(struct job_list *list)
{
	if (!list || --list->references)
		return;
	for (uint32_t i = 0; i < list->count + list->ended_count; i++)
		job_put(list->jobs[i]);
	free(list->jobs);
	free(list);
}

int job_list_check_limits(const struct job_list *list, struct error *err)
{
	if (list->count <= MAX_JOBS && list->port_count <= JOBS_MAX_PORTS)
		return 0;
	return error_set(err, -E2BIG, "at most %d jobs can run, with %d ports in all", MAX_JOBS,
			 JOBS_MAX_PORTS);
}

uint32_t job_list_find(const struct job_list *list, const char *id)
{
	for (uint32_t i = 0; i < job_list_count(list); i++)
		if (!strcmp(list->jobs[i]->id, id))
			return i;
	return NO_INDEX;
}
