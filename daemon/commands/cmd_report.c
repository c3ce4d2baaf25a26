/*
 * The request `report`, which supplies the data for `weftctl report`. Routes are counted on a
 * worker, and the nodes are streamed.
 */
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/control/side_job.h"
#include "routing/quality/quality.h"
#include "routing/quality/topology_json.h"
#include "util/alloc.h"

struct report_job {
	struct side_job side;
	struct view *view;
	uint64_t *routes;
};

static void work(struct sm_job *base)
{
	struct report_job *job = CONTAINER_OF(base, struct report_job, side.job);

	/*
	 * Skip the count if the client has gone, so that clients who ask and hang up cannot keep
	 * the worker busy.
	 */
	if (job->view->plan && !job->side.is_released)
		job->routes = quality_count_routes(job->view->fabric, job->view->plan);
}

static void destroy(struct side_job *side)
{
	struct report_job *job = CONTAINER_OF(side, struct report_job, side);

	view_put(job->view);
	free(job->routes);
	free(job);
}

static json_t *node_item(const struct reply *reply, uint32_t index)
{
	return topology_json_node(reply->copy, index);
}

static void release_topology_json(void *copy)
{
	struct topology_json *topology_json = copy;

	free((uint64_t *)topology_json->routes);
	free(topology_json->counters.ports);
}

static bool finish_report(struct call *call)
{
	struct report_job *job = call->state;

	if (!job->side.is_done)
		return false;

	const struct counters *counters = manager_counters(call->host->manager);
	const struct plan *plan = job->view->plan;
	struct topology_json topology_json = { job->view->fabric, job->routes, .is_live = true };

	if (counters->count)
		topology_json.counters = (struct counters){
			xmemdup(counters->ports, counters->count, sizeof(*counters->ports)),
			counters->count,
		};
	job->routes = NULL;
	call->reply = (struct reply){
		.head = reply_pack("{s:o}", "engine",
				   plan ? reply_text(plan->engine) : json_null()),
		.list = "nodes",
		.item = node_item,
		.end = job->view->fabric->node_count,
		.view = view_get(job->view),
		.copy = xmemdup(&topology_json, 1, sizeof(topology_json)),
		.release_copy = release_topology_json,
	};
	return true;
}

/* The worker may still be using the job, so the job frees itself and the call must not. */
static void cancel_report(struct call *call)
{
	struct report_job *job = call->state;

	call->state = NULL;
	side_job_release(&job->side);
}

void cmd_report(struct call *call)
{
	struct report_job *job = xcalloc(1, sizeof(*job));

	job->side = (struct side_job){ .job.work = work, .destroy = destroy };
	job->view = view_get(manager_view(call->host->manager));
	call->state = job;
	call->finish = finish_report;
	call->cancel = cancel_report;
	side_job_start(&job->side, call->host);
}
