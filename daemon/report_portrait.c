#include "daemon/report_portrait.h"

#include <stdlib.h>

#include "routing/portrait.h"
#include "routing/quality.h"
#include "util/alloc.h"

struct portrait_job {
	struct sm_job job;
	struct view *view;
	uint64_t *routes;
	bool is_done; /* The loop's. It is freed when both are true. */
	atomic_bool is_released;
};

static void work(struct sm_job *base)
{
	struct portrait_job *job = CONTAINER_OF(base, struct portrait_job, job);

	/* Clients that ask and hang up must not keep the worker busy. */
	if (job->view->plan && !job->is_released)
		job->routes = quality_count_routes(job->view->fabric, job->view->plan);
}

static void free_if_unwanted(struct portrait_job *job)
{
	if (!job->is_done || !job->is_released)
		return;
	view_put(job->view);
	free(job->routes);
	free(job);
}

static void done(struct sm_job *base)
{
	struct portrait_job *job = CONTAINER_OF(base, struct portrait_job, job);

	job->is_done = true;
	free_if_unwanted(job);
}

struct portrait_job *portrait_job_start(struct control_host *host)
{
	struct portrait_job *job = xcalloc(1, sizeof(*job));

	job->job = (struct sm_job){ work, .done = done };
	job->view = view_get(manager_view(host->manager));
	host->offload(host, &job->job);
	return job;
}

static json_t *node_item(const struct reply *reply, uint32_t index)
{
	return portrait_node(reply->copy, index);
}

static void release_portrait(void *copy)
{
	struct portrait *portrait = copy;

	free((uint64_t *)portrait->routes);
	free(portrait->counters.ports);
}

bool portrait_job_finish(struct portrait_job *job, struct manager *manager, struct reply *reply)
{
	if (!job->is_done)
		return false;

	const struct counters *counters = manager_counters(manager);
	const struct plan *plan = job->view->plan;
	struct portrait portrait = { job->view->fabric, job->routes, .is_live = true };

	if (counters->count)
		portrait.counters = (struct counters){
			xmemdup(counters->ports, counters->count, sizeof(*counters->ports)),
			counters->count,
		};
	job->routes = NULL;
	*reply = (struct reply){
		.head = reply_pack("{s:o}", "engine",
				   plan ? reply_text(plan->engine) : json_null()),
		.list = "nodes",
		.item = node_item,
		.end = job->view->fabric->node_count,
		.view = view_get(job->view),
		.copy = xmemdup(&portrait, 1, sizeof(portrait)),
		.release_copy = release_portrait,
	};
	return true;
}

void portrait_job_release(struct portrait_job *job)
{
	if (!job)
		return;
	job->is_released = true;
	free_if_unwanted(job);
}
