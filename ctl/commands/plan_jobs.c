#include "ctl/commands/plan_jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "config/text_file.h"
#include "fabric/job_hosts.h"
#include "routing/jobs/job_json.h"
#include "routing/quality/quality.h"
#include "routing/verify/verify.h"

struct reader {
	struct host_finder finder;
	struct job_list *jobs;
};

static int read_job(void *context, char *line, size_t number, struct error *err)
{
	struct reader *reader = context;
	struct job *job;
	int rc = job_from_line(&job, line, &reader->finder, err);

	/* A capture does not change, so a host that is not found is a mistake in the file. */
	if (rc > 0)
		rc = -ENOENT;
	if (!rc && job_list_find(reader->jobs, job->id) != NO_INDEX)
		rc = error_set(err, -EINVAL, "job %s is listed twice", job->id);
	if (!rc)
		job_list_add(reader->jobs, job, false);
	job_put(job);
	return rc ?: job_list_check_limits(reader->jobs, err);
}

static json_int_t cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Starts the request's last job, and returns what that took. */
static json_t *start_job(struct route_request *request, struct plan **plan, struct error *err)
{
	json_int_t start_us = cpu_us();
	struct plan *before = *plan;

	request->previous = before;
	*plan = router_place_jobs(request, err);

	json_int_t took_us = cpu_us() - start_us;
	json_int_t blocks = (json_int_t)quality_count_changed_blocks(*plan, before);

	plan_put(before);
	return json_pack("{s:I, s:I}", "cpu_us", took_us, "blocks", blocks);
}

int plan_jobs_start(const char *path, struct route_request *request, struct plan **plan,
		    json_t *report, struct error *err)
{
	struct reader reader = { host_finder_create(request->fabric, NULL), job_list_create() };
	int rc = text_file_read_lines(path, read_job, &reader, err);
	json_t *starts = json_array();

	/* weftd has the verifier's counts from the plan in force, so these are made beforehand. */
	request->turn_counts = turn_counts_create();
	if (!rc)
		channels_destroy(verify_prove(request->fabric, *plan, request->turn_counts, err));
	request->jobs = job_list_create();
	for (uint32_t i = 0; !rc && i < reader.jobs->count; i++) {
		job_list_add(request->jobs, reader.jobs->jobs[i], false);
		json_array_append_new(starts, start_job(request, plan, err));
	}
	json_object_set_new(report, "jobs", starts);
	turn_counts_destroy(request->turn_counts);
	request->turn_counts = NULL;
	job_list_put(reader.jobs);
	host_finder_release(&reader.finder);
	return rc;
}

void plan_jobs_refine(const struct route_request *request, struct plan **plan)
{
	struct route_request again = *request;
	struct error err;

	again.previous = *plan;
	*plan = router_place_jobs(&again, &err);
	plan_put((struct plan *)again.previous);
}

void plan_jobs_measure(const struct route_request *request, const struct plan *plan, json_t *report)
{
	const struct job_list *jobs = request->jobs;
	const struct view view = { .fabric = (struct fabric *)request->fabric,
				   .plan = (struct plan *)plan };
	struct job_quality *placed = job_quality_measure(request->fabric, plan, jobs);
	struct job_quality *general =
		job_quality_measure(request->fabric, plan_general(plan), jobs);

	for (uint32_t i = 0; i < jobs->count; i++) {
		json_t *item = json_array_get(json_object_get(report, "jobs"), i);

		json_object_update_new(item, job_json_summary(&view, jobs->jobs[i]));
		json_object_set_new(item, "bandwidth", job_json_bandwidth(&placed[i]));
		json_object_set_new(item, "general_bandwidth", job_json_bandwidth(&general[i]));
	}
	json_object_set_new(report, "job_bandwidth", job_json_bandwidth(&placed[jobs->count]));
	json_object_set_new(report, "general_job_bandwidth",
			    job_json_bandwidth(&general[jobs->count]));
	free(placed);
	free(general);
}
