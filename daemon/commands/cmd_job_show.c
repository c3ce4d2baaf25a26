/* The commands that describe jobs: `job list`, and `job show`, which measures on a worker. */
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/control/side_job.h"
#include "daemon/record/record_jobs.h"
#include "routing/jobs/job_json.h"
#include "util/alloc.h"

static json_t *describe_job(const struct view *view, const struct job *job)
{
	json_t *summary = job_json_summary(view, job);

	json_object_set_new(summary, "hosts", reply_text(job->hosts));
	return summary;
}

static json_t *job_item(const struct reply *reply, uint32_t index)
{
	return describe_job(reply->view, (*(struct job_list **)reply->copy)->jobs[index]);
}

static void release_jobs(void *copy)
{
	job_list_put(*(struct job_list **)copy);
}

void cmd_job_list(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct job_list *jobs = job_list_get(manager_record_jobs(manager)->latest.list);

	call->reply = (struct reply){ .list = "jobs",
				      .item = job_item,
				      .end = jobs->count,
				      .view = view_get(manager_view(manager)),
				      .copy = xmemdup(&jobs, 1, sizeof(void *)),
				      .release_copy = release_jobs };
}

struct measurement {
	struct side_job side;
	struct view *view;
	struct job_list *jobs;
	uint32_t index;
	json_t *answer;
};

static json_t *measure_bandwidth(const struct measurement *m, const struct plan *plan)
{
	struct job_quality *qualities = job_quality_measure(m->view->fabric, plan, m->jobs);
	json_t *bandwidth = job_json_bandwidth(&qualities[m->index]);

	free(qualities);
	return bandwidth;
}

/* Returns a new plan with the LFTs that the switches hold. */
static struct plan *held_plan(const struct view *view)
{
	struct plan *plan = plan_copy(view->plan, view->fabric);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		if (!view_held_lft(view, sw))
			continue;
		lft_put(plan->lft[sw]);
		plan->lft[sw] = lft_get(view->held[sw].row);
	}
	return plan;
}

static bool knows_tables(const json_t *summary)
{
	const json_t *lagging = json_object_get(summary, "lagging");

	for (size_t i = 0; i < json_array_size(lagging); i++)
		if (json_is_false(json_object_get(json_array_get(lagging, i), "table_known")))
			return false;
	return true;
}

static void measure(struct sm_job *base)
{
	struct measurement *m = CONTAINER_OF(base, struct measurement, side.job);
	const struct job *job = m->jobs->jobs[m->index];
	const struct plan *plan = m->view->plan;

	if (m->side.is_released)
		return;
	m->answer = describe_job(m->view, job);
	/* The general solution too follows a table that cannot be written, so it is in doubt as
	 * well. */
	if (knows_tables(m->answer)) {
		struct plan *held = held_plan(m->view);

		json_object_set_new(m->answer, "bandwidth", measure_bandwidth(m, held));
		json_object_set_new(m->answer, "general_bandwidth",
				    measure_bandwidth(m, plan_general(plan)));
		plan_put(held);
	}
	json_object_set_new(m->answer, "worst_links",
			    json_is_true(json_object_get(m->answer, "placed"))
				    ? job_json_worst_links(m->view->fabric, plan, m->jobs, job)
				    : json_array());
}

static void destroy_measurement(struct side_job *side)
{
	struct measurement *m = CONTAINER_OF(side, struct measurement, side);

	view_put(m->view);
	job_list_put(m->jobs);
	json_decref(m->answer);
	free(m);
}

static bool finish_show(struct call *call)
{
	struct measurement *m = call->state;

	if (m->side.is_done)
		call->reply.head = json_incref(m->answer);
	return m->side.is_done;
}

/* The worker may still be using the measurement, so it frees itself and the call must not. */
static void cancel_show(struct call *call)
{
	struct measurement *m = call->state;

	call->state = NULL;
	side_job_release(&m->side);
}

void cmd_job_show(struct call *call)
{
	const struct job *job = call_refuse_unless_routed(call) ? NULL : call_find_job(call, "id");

	if (!job)
		return;

	struct manager *manager = call->host->manager;
	struct measurement *m = call->state = xcalloc(1, sizeof(*m));

	m->side = (struct side_job){ .job.work = measure, .destroy = destroy_measurement };
	m->view = view_get(manager_view(manager));
	m->jobs = job_list_get(manager_record_jobs(manager)->latest.list);
	m->index = job_list_find(m->jobs, job->id);
	call->finish = finish_show;
	call->cancel = cancel_show;
	side_job_start(&m->side, call->host);
}
