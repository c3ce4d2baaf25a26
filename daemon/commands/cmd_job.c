/* The commands by which a scheduler announces jobs: `job start`, `job end` and `job sync`. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/quote.h"
#include "daemon/commands/handlers.h"
#include "daemon/record/record_jobs.h"
#include "fabric/job_hosts.h"
#include "routing/jobs/job_json.h"
#include "sweep/jobs.h"
#include "util/alloc.h"
#include "util/rng.h"

struct job_call {
	uint64_t change; /* The change of the jobs that the answer waits for. */
	uint64_t began_us;
	bool is_a_change; /* The jobs were otherwise before. */
	struct job *job; /* The job that is starting, or NULL. */
	json_t *answer;
};

static const struct job_list *jobs_of(const struct call *call)
{
	return manager_record_jobs(call->host->manager)->latest.list;
}

/* Waiting for the tables */

static void warn(json_t *answer, json_t *text)
{
	if (!json_object_get(answer, "warnings"))
		json_object_set_new(answer, "warnings", json_array());
	json_array_append_new(json_object_get(answer, "warnings"), text);
}

static void describe_outcome(struct call *call, uint64_t blocks)
{
	struct job_call *state = call->state;
	struct evidence evidence = manager_evidence(call->host->manager);
	uint32_t lagging = evidence.status->lagging_switches[0];

	if (state->job)
		json_object_update_new(state->answer,
				       job_json_summary(evidence.view->plan, state->job));
	json_object_update_new(state->answer,
			       reply_pack("{s:I, s:I}", "blocks", (json_int_t)blocks, "took_us",
					  (json_int_t)(evidence.now_us - state->began_us)));
	if (lagging < evidence.view->fabric->switch_count)
		warn(state->answer,
		     json_sprintf("%s has not taken its table",
				  node_label(evidence.view->fabric,
					     evidence.view->fabric->switches[lagging].node)
					  .text));
}

static bool finish_change(struct call *call)
{
	struct job_call *state = call->state;
	struct manager *manager = call->host->manager;
	struct jobs_progress progress = sweep_jobs_progress(manager_sweep(manager));

	if (call_refuse_unless_master(call))
		return true;
	if (progress.change < state->change) {
		if (!manager_status(manager)->routing_failed)
			return false;
		reply_refuse(&call->reply, ERROR_FAILED,
			     "the change is noted, but no routes can be written: see the status");
		return true;
	}
	describe_outcome(call, state->is_a_change ? progress.blocks : 0);
	call->reply.head = json_incref(state->answer);
	return true;
}

static void release_change(struct call *call)
{
	struct job_call *state = call->state;

	job_put(state->job);
	json_decref(state->answer);
}

/* Lists the IDs of the running jobs of `these` that are not running in `those`. */
static json_t *list_difference(const struct job_list *these, const struct job_list *those)
{
	struct guid_map others = { 0 };
	json_t *ids = json_array();

	for (uint32_t i = 0; i < those->count; i++)
		guid_map_set(&others, those->jobs[i]->digest, i);
	for (uint32_t i = 0; i < these->count; i++)
		if (guid_map_get(&others, these->jobs[i]->digest) == NO_INDEX)
			json_array_append_new(ids, json_string(these->jobs[i]->id));
	guid_map_clear(&others);
	return ids;
}

/*
 * Makes the list's jobs the running ones, and answers when their routes are written. The change
 * stands even if the client does not wait. Returns the answer so far, or NULL after a refusal.
 */
static json_t *change_jobs(struct call *call, const struct job_list *running, struct job *starting)
{
	struct manager *manager = call->host->manager;
	struct error err;

	if (job_list_check_limits(running, &err) < 0) {
		reply_refuse(&call->reply, ERROR_LIMIT, "%s", err.text);
		return NULL;
	}

	struct job_call *state = call->state = xcalloc(1, sizeof(*state));
	json_t *started = list_difference(running, jobs_of(call));
	json_t *ended = list_difference(jobs_of(call), running);

	state->is_a_change = json_array_size(started) || json_array_size(ended);
	state->answer = reply_pack("{s:o, s:o}", "started", started, "ended", ended);
	state->job = job_get(starting);
	state->began_us = manager_evidence(manager).now_us;
	state->change = record_jobs_set(manager_record_jobs(manager), running);
	call->cancel = release_change;
	call_wait(call, finish_change);
	return state->answer;
}

/* The commands */

static bool refuse_unless_ready(struct call *call)
{
	return call_refuse_unless_master(call) || call_refuse_unless_routed(call);
}

static bool has_any_port(const struct job *job, const struct guid_map *ports)
{
	for (uint32_t i = 0; i < job->port_count; i++)
		if (guid_map_get(ports, job->guids[i]) != NO_INDEX)
			return true;
	return false;
}

/* Returns the running jobs with `job` among them. Those that it replaces are left out. */
static struct job_list *with_job(const struct job_list *jobs, struct job *job, bool replaces)
{
	struct job_list *running = job_list_create();
	struct guid_map ports = { 0 };

	for (uint32_t i = 0; replaces && i < job->port_count; i++)
		guid_map_set(&ports, job->guids[i], i);
	for (uint32_t i = 0; i < jobs->count; i++)
		if (strcmp(jobs->jobs[i]->id, job->id) != 0 && !has_any_port(jobs->jobs[i], &ports))
			job_list_add(running, jobs->jobs[i], false);
	job_list_add(running, job, false);
	guid_map_clear(&ports);
	return running;
}

static struct job *read_job(struct call *call)
{
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	const json_t *list = call_list(call, "hosts");
	const char **words = xcalloc(json_array_size(list), sizeof(*words));
	struct name_index *index = name_index_create(fabric);
	struct error err;
	struct job *job;

	for (size_t i = 0; i < json_array_size(list); i++)
		words[i] = json_string_value(json_array_get(list, i));

	int rc = job_from_hostlists(&job, call_text(call, "id"), words, json_array_size(list),
				    fabric, index, &err);

	if (rc == -EINVAL || rc == -E2BIG)
		reply_refuse(&call->reply, rc == -E2BIG ? ERROR_LIMIT : ERROR_USAGE, "%s",
			     err.text);
	else if (rc < 0)
		call_refuse_lookup(call, rc, &err);
	name_index_destroy(index);
	free(words);
	return job;
}

void cmd_job_start(struct call *call)
{
	struct job *job = refuse_unless_ready(call) ? NULL : read_job(call);

	if (!job)
		return;

	const struct job_list *jobs = jobs_of(call);
	uint32_t namesake = job_list_find(jobs, job->id);
	bool replaces = call_flag(call, "replace");

	if (namesake != NO_INDEX && jobs->jobs[namesake]->digest != job->digest && !replaces) {
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "job %s is running, on other hosts or adapters: end it, or give "
			     "--replace",
			     job->id);
	} else {
		struct job_list *running = with_job(jobs, job, replaces);

		change_jobs(call, running, job);
		job_list_put(running);
	}
	job_put(job);
}

void cmd_job_end(struct call *call)
{
	const struct job *job = refuse_unless_ready(call) ? NULL : call_find_job(call, "id");

	if (!job)
		return;

	const struct job_list *jobs = jobs_of(call);
	struct job_list *running = job_list_create();

	for (uint32_t i = 0; i < jobs->count; i++)
		if (strcmp(jobs->jobs[i]->id, job->id) != 0)
			job_list_add(running, jobs->jobs[i], false);
	change_jobs(call, running, NULL);
	job_list_put(running);
}

/* Whether the two have the same hosts, of which some may have lost or gained an adapter's link. */
static bool has_same_hosts(const struct job *a, const struct job *b)
{
	bool is_same = a->host_count == b->host_count;

	for (uint32_t rank = 0; is_same && rank < a->host_count; rank++) {
		is_same = false;
		for (uint32_t i = a->first[rank]; !is_same && i < a->first[rank + 1]; i++)
			for (uint32_t k = b->first[rank]; k < b->first[rank + 1]; k++)
				is_same |= a->guids[i] == b->guids[k];
	}
	return is_same;
}

struct sync {
	const struct fabric *fabric;
	struct name_index *index;
	const struct job_list *old;
	struct guid_map old_ids, ids; /* By the digest of an ID. */
	struct job_list *running;
	json_t *warnings;
};

static uint64_t key_of(const char *id)
{
	return rng_digest(id, strcspn(id, " \t"));
}

/*
 * A job that is running stays as it is, even if one of its hosts cannot be found just now. Such a
 * host in a new job costs only that job its routes. Returns 0, or the error of a malformed line.
 */
static int sync_line(struct sync *sync, const char *text, struct error *err)
{
	char *line = xstrdup(text += strspn(text, " \t"));
	uint32_t known = guid_map_get(&sync->old_ids, key_of(text));
	struct job *job, *old = known == NO_INDEX ? NULL : sync->old->jobs[known];
	int rc = job_from_line(&job, line, sync->fabric, sync->index, err);

	if (guid_map_count(&sync->ids, key_of(text), 1) > 1)
		rc = error_set(err, -EINVAL, "the job is listed twice");
	if (rc < 0)
		error_format(err, "job %s: %s", quote(line).text, err->text);
	if (rc == -ENOENT || rc == -ENOTUNIQ) {
		json_array_append_new(sync->warnings, reply_text(err->text));
		rc = 0;
	}
	if (old && (!job || has_same_hosts(old, job)))
		job_list_add(sync->running, old, false);
	else if (job)
		job_list_add(sync->running, job, false);
	job_put(job);
	free(line);
	return rc ?: job_list_check_limits(sync->running, err);
}

void cmd_job_sync(struct call *call)
{
	if (refuse_unless_ready(call))
		return;

	const json_t *lines = call_list(call, "jobs");
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	struct sync sync = { fabric, name_index_create(fabric), jobs_of(call),
			     .running = job_list_create(), .warnings = json_array() };
	json_t *answer = NULL;
	struct error err;
	int rc = 0;

	for (uint32_t i = 0; i < sync.old->count; i++)
		guid_map_set(&sync.old_ids, key_of(sync.old->jobs[i]->id), i);
	for (size_t i = 0; !rc && i < json_array_size(lines); i++)
		rc = sync_line(&sync, json_string_value(json_array_get(lines, i)), &err);
	if (rc < 0)
		reply_refuse(&call->reply, rc == -E2BIG ? ERROR_LIMIT : ERROR_USAGE, "%s",
			     err.text);
	else
		answer = change_jobs(call, sync.running, NULL);
	if (answer && json_array_size(sync.warnings))
		json_object_set(answer, "warnings", sync.warnings);
	json_decref(sync.warnings);
	job_list_put(sync.running);
	guid_map_clear(&sync.old_ids);
	guid_map_clear(&sync.ids);
	name_index_destroy(sync.index);
}
