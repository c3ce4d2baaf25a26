/* The commands by which a scheduler announces jobs: `job start`, `job end` and `job sync`. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "config/quote.h"
#include "daemon/commands/handlers.h"
#include "daemon/record/record_jobs.h"
#include "fabric/job_hosts.h"
#include "routing/jobs/job_json.h"
#include "sweep/jobs.h"
#include "util/alloc.h"
#include "util/hostlist.h"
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

/* Names the hosts that have a link on fewer rails than the job has. */
static void warn_of_rails(json_t *answer, const struct view *view, const struct job *job)
{
	struct job_port *ports = traffic_locate(job, view->fabric, view->plan->lid_count);
	struct hostlist names = { 0 }, lacking = { 0 };
	uint32_t rails = 0;
	struct error err;

	hostlist_expand(&names, job->hosts, &err);
	for (uint32_t rank = 0; rank < job->host_count; rank++)
		rails = MAX(rails, job_rails(job, rank));
	for (uint32_t rank = 0; rank < MIN(job->host_count, names.count); rank++) {
		uint32_t links = 0;

		for (uint32_t i = job->first[rank]; i < job->first[rank + 1]; i++)
			links += ports[i].mbps > 0;
		if (links < rails && job_has_found(job, rank))
			hostlist_add(&lacking, names.names[rank]);
	}

	char *list = hostlist_compress(&lacking);

	if (lacking.count)
		warn(answer,
		     json_sprintf("%s %s no link%s", list, lacking.count > 1 ? "have" : "has",
				  rails > 1 ? " on at least one of the job's rails" : ""));
	free(list);
	hostlist_release(&lacking);
	hostlist_release(&names);
	free(ports);
}

static void describe_start(struct call *call, const struct view *view)
{
	struct job_call *state = call->state;

	json_object_update_new(state->answer, job_json_summary(view, state->job));
	json_object_set_new(
		state->answer, "ring_shared_with",
		job_json_ring_sharers(view->fabric, view->plan, jobs_of(call), state->job));
	if (view->plan)
		warn_of_rails(state->answer, view, state->job);
}

static void describe_outcome(struct call *call, uint64_t blocks)
{
	struct job_call *state = call->state;
	struct evidence evidence = manager_evidence(call->host->manager);
	uint32_t lagging = evidence.status->lagging_switches[0];

	json_object_update_new(state->answer,
			       reply_pack("{s:I, s:I}", "blocks", (json_int_t)blocks, "took_us",
					  (json_int_t)(evidence.now_us - state->began_us)));
	if (state->job)
		describe_start(call, evidence.view);
	else if (lagging < evidence.view->fabric->switch_count)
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

/* A job keeps this when it takes in an adapter, which changes its digest. */
static uint64_t announcement_of(const struct job *job)
{
	return rng_mix(job_id_key(job->id)) ^ rng_digest(job->hosts, strlen(job->hosts));
}

/* Lists and mentions the IDs of the running jobs of `these` that are not running in `those`. */
static json_t *note_difference(struct record_jobs *record, const struct job_list *these,
			       const struct job_list *those)
{
	struct guid_map others = { 0 };
	json_t *ids = json_array();

	for (uint32_t i = 0; i < those->count; i++) {
		guid_map_set(&others, those->jobs[i]->digest, i);
		guid_map_set(&others, announcement_of(those->jobs[i]), i);
	}
	for (uint32_t i = 0; i < these->count; i++) {
		const struct job *job = these->jobs[i];

		if (guid_map_get(&others, job->digest) != NO_INDEX ||
		    guid_map_get(&others, announcement_of(job)) != NO_INDEX)
			continue;
		json_array_append_new(ids, json_string(job->id));
		record_jobs_mention(record, job->id);
	}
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
	struct record_jobs *record = manager_record_jobs(manager);
	json_t *started = note_difference(record, running, jobs_of(call));
	json_t *ended = note_difference(record, jobs_of(call), running);
	uint64_t last_change = record->latest.change;

	state->answer = reply_pack("{s:o, s:o}", "started", started, "ended", ended);
	state->job = job_get(starting);
	state->began_us = manager_evidence(manager).now_us;
	state->change = record_jobs_set(record, running);
	state->is_a_change = state->change != last_change;
	call->cancel = release_change;
	call_wait(call, finish_change);
	return state->answer;
}

/* The commands */

static bool refuse_unless_ready(struct call *call)
{
	return call_refuse_unless_master(call) || call_refuse_unless_routed(call);
}

static struct guid_map ports_of(const struct job *job)
{
	struct guid_map ports = { 0 };

	for (uint32_t i = 0; i < job->port_count; i++)
		guid_map_set(&ports, job->guids[i], i);
	return ports;
}

/* Whether the job has a port that is among `ports`, or one that is not. */
static bool has_port(const struct job *job, const struct guid_map *ports, bool is_among)
{
	for (uint32_t i = 0; i < job->port_count; i++)
		if (job->guids[i] != JOB_NO_PORT &&
		    (guid_map_get(ports, job->guids[i]) != NO_INDEX) == is_among)
			return true;
	return false;
}

static bool has_same_hosts(const struct job *a, const struct job *b)
{
	return a->digest == b->digest || !strcmp(a->hosts, b->hosts);
}

/*
 * Chooses between a running job and a later announcement of the same hosts. The job takes in an
 * adapter that has appeared, but is not disturbed for a host that cannot be found just now.
 */
static struct job *fuller_of(struct job *running, struct job *later)
{
	struct guid_map ports = ports_of(running);
	bool has_more = has_port(later, &ports, false);

	guid_map_clear(&ports);
	return has_more ? later : running;
}

/* Returns the running jobs with `job` among them. Those that it replaces are left out. */
static struct job_list *with_job(const struct job_list *jobs, struct job *job, bool replaces)
{
	struct job_list *running = job_list_create();
	struct guid_map ports = replaces ? ports_of(job) : (struct guid_map){ 0 };

	for (uint32_t i = 0; i < jobs->count; i++)
		if (strcmp(jobs->jobs[i]->id, job->id) != 0 &&
		    !has_port(jobs->jobs[i], &ports, true))
			job_list_add(running, jobs->jobs[i], false);
	job_list_add(running, job, false);
	guid_map_clear(&ports);
	return running;
}

static struct host_finder finder_for(const struct call *call)
{
	struct evidence evidence = manager_evidence(call->host->manager);

	return host_finder_create(evidence.view->fabric, evidence.known_cabling);
}

/* Returns as job_from_hostlists() does, and has refused the call if there is no job. */
static int read_job(struct call *call, struct job **job, struct error *err)
{
	const json_t *list = call_list(call, "hosts");
	const char **words = xcalloc(json_array_size(list), sizeof(*words));
	struct host_finder finder = finder_for(call);

	for (size_t i = 0; i < json_array_size(list); i++)
		words[i] = json_string_value(json_array_get(list, i));

	int rc = job_from_hostlists(job, call_text(call, "id"), words, json_array_size(list),
				    &finder, err);

	if (rc == -EINVAL || rc == -E2BIG)
		reply_refuse(&call->reply, rc == -E2BIG ? ERROR_LIMIT : ERROR_USAGE, "%s",
			     err->text);
	else if (rc < 0)
		call_refuse_lookup(call, rc, err);
	host_finder_release(&finder);
	free(words);
	return rc;
}

/* Returns as change_jobs() does. */
static json_t *start_job(struct call *call, struct job *job)
{
	const struct job_list *jobs = jobs_of(call);
	uint32_t namesake = job_list_find(jobs, job->id);
	bool replaces = call_flag(call, "replace");

	if (namesake != NO_INDEX && has_same_hosts(jobs->jobs[namesake], job)) {
		job = fuller_of(jobs->jobs[namesake], job);
	} else if (namesake != NO_INDEX && !replaces) {
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "job %s is running on other hosts: end it, or give --replace",
			     job->id);
		return NULL;
	}

	struct job_list *running = with_job(jobs, job, replaces);
	json_t *answer = change_jobs(call, running, job);

	record_jobs_mention(manager_record_jobs(call->host->manager), job->id);
	job_list_put(running);
	return answer;
}

void cmd_job_start(struct call *call)
{
	if (refuse_unless_ready(call))
		return;

	struct job *job;
	struct error err;
	int unknown = read_job(call, &job, &err);
	json_t *answer = job ? start_job(call, job) : NULL;

	if (answer && unknown)
		warn(answer, reply_text(err.text));
	job_put(job);
}

void cmd_job_end(struct call *call)
{
	if (refuse_unless_ready(call))
		return;
	/* Even if the start was missed, an older list must not start the job now. */
	record_jobs_mention(manager_record_jobs(call->host->manager), call_text(call, "id"));

	const struct job *job = call_find_job(call, "id");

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

struct sync {
	struct host_finder finder;
	const struct job_list *old;
	/* By job_id_key(). `newer` has those that have started or ended since the list was taken.
	 */
	struct guid_map old_ids, ids, newer;
	struct job_list *running;
	json_t *warnings, *skipped;
};

/*
 * A job that is running stays, even if its hosts cannot be found just now. A new one is then
 * skipped. Returns 0, or the error of a malformed line.
 */
static int sync_line(struct sync *sync, const char *text, struct error *err)
{
	char *line = xstrdup(text += strspn(text, " \t"));
	uint64_t key = job_id_key(text);
	uint32_t known = guid_map_get(&sync->old_ids, key);
	struct job *job, *old = known == NO_INDEX ? NULL : sync->old->jobs[known];
	int rc = job_from_line(&job, line, &sync->finder, err);

	if (guid_map_count(&sync->ids, key, 1) > 1)
		rc = error_set(err, -EINVAL, "the job is listed twice");
	if (rc)
		error_format(err, "job %s: %s", quote(line).text, err->text);

	bool is_malformed = rc == -EINVAL || rc == -E2BIG;

	if (!is_malformed && guid_map_get(&sync->newer, key) == NO_INDEX) {
		if (rc)
			json_array_append_new(sync->warnings, reply_text(err->text));
		if (old && job && has_same_hosts(old, job))
			job_list_add(sync->running, fuller_of(old, job), false);
		else if (old || job)
			job_list_add(sync->running, job ?: old, false);
		else
			json_array_append_new(sync->skipped, reply_text(line));
	}
	job_put(job);
	free(line);
	return is_malformed ? rc : job_list_check_limits(sync->running, err);
}

/*
 * The list's time is given by the wall clock and not as an age, since the request may have waited
 * for any time before it is read. Returns false if it has refused the call.
 */
static bool find_newer(struct call *call, struct guid_map *newer)
{
	const char *text = call_text(call, "as-of");
	struct timespec now;
	char *end;

	if (!text)
		return true;
	clock_gettime(CLOCK_REALTIME, &now);

	double age_s = (double)now.tv_sec + (double)now.tv_nsec / 1e9 - strtod(text, &end);

	if (*end || text[strspn(text, "0123456789.")] || age_s < 0)
		reply_refuse(&call->reply, ERROR_USAGE,
			     "--as-of takes a past time in seconds since 1970, not %s",
			     quote(text).text);
	else if (!record_jobs_mentioned(manager_record_jobs(call->host->manager),
					(uint64_t)(age_s * 1e6), newer))
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "the list is older than what weftd knows of starts and ends: take it "
			     "again");
	else
		return true;
	guid_map_clear(newer);
	return false;
}

void cmd_job_sync(struct call *call)
{
	struct guid_map newer = { 0 };

	if (refuse_unless_ready(call) || !find_newer(call, &newer))
		return;

	const json_t *lines = call_list(call, "jobs");
	struct sync sync = { finder_for(call),	       jobs_of(call),
			     .newer = newer,	       .running = job_list_create(),
			     .warnings = json_array(), .skipped = json_array() };
	json_t *answer = NULL;
	struct error err;
	int rc = 0;

	for (uint32_t i = 0; i < sync.old->count; i++) {
		uint64_t key = job_id_key(sync.old->jobs[i]->id);

		guid_map_set(&sync.old_ids, key, i);
		if (guid_map_get(&sync.newer, key) != NO_INDEX)
			job_list_add(sync.running, sync.old->jobs[i], false);
	}
	for (size_t i = 0; !rc && i < json_array_size(lines); i++)
		rc = sync_line(&sync, json_string_value(json_array_get(lines, i)), &err);
	if (rc < 0)
		reply_refuse(&call->reply, rc == -E2BIG ? ERROR_LIMIT : ERROR_USAGE, "%s",
			     err.text);
	else
		answer = change_jobs(call, sync.running, NULL);
	if (answer)
		json_object_set(answer, "skipped", sync.skipped);
	if (answer && json_array_size(sync.warnings))
		json_object_set(answer, "warnings", sync.warnings);
	json_decref(sync.warnings);
	json_decref(sync.skipped);
	job_list_put(sync.running);
	guid_map_clear(&sync.old_ids);
	guid_map_clear(&sync.ids);
	guid_map_clear(&sync.newer);
	host_finder_release(&sync.finder);
}
