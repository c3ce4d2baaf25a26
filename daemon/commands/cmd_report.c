/*
 * The request `report`, which supplies the data for `weftctl report`. Routes are counted on a
 * worker, and the nodes are streamed.
 */
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/standby_call.h"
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

/* Takes ownership of the routes and counters in `topology_json`. */
static void list_nodes(struct reply *reply, struct view *view,
		       const struct topology_json *topology_json)
{
	*reply = (struct reply){
		.head = reply_pack("{s:o}", "engine",
				   view->plan ? reply_text(view->plan->engine) : json_null()),
		.list = "nodes",
		.item = node_item,
		.end = view->fabric->node_count,
		.view = view_get(view),
		.copy = xmemdup(topology_json, 1, sizeof(*topology_json)),
		.release_copy = release_topology_json,
	};
}

static bool finish_report(struct call *call)
{
	struct report_job *job = call->state;

	if (!job->side.is_done)
		return false;

	const struct counters *counters = manager_counters(call->host->manager);
	struct topology_json topology_json = { job->view->fabric, job->routes, .is_live = true };

	if (counters->count)
		topology_json.counters = (struct counters){
			xmemdup(counters->ports, counters->count, sizeof(*counters->ports)),
			counters->count,
		};
	job->routes = NULL;
	list_nodes(&call->reply, job->view, &topology_json);
	return true;
}

/* The worker may still be using the job, so the job frees itself and the call must not. */
static void cancel_report(struct call *call)
{
	struct report_job *job = call->state;

	call->state = NULL;
	side_job_release(&job->side);
}

static void list_read_nodes(struct call *call, const struct fabric_reading *reading)
{
	list_nodes(&call->reply, reading->cabling,
		   &(struct topology_json){ reading->cabling->fabric, .is_live = true });
	json_object_set_new(call->reply.head, "on_standby", json_true());
	call_warn_of_gap(call, reading);
}

void cmd_report(struct call *call)
{
	static const struct standby_command on_standby = { .answer = list_read_nodes };

	if (call_is_on_standby(call)) {
		call_await_reading(call, &on_standby);
		return;
	}

	struct report_job *job = xcalloc(1, sizeof(*job));

	job->side = (struct side_job){ .job.work = work, .destroy = destroy };
	job->view = view_get(manager_view(call->host->manager));
	call->state = job;
	call->finish = finish_report;
	call->cancel = cancel_report;
	side_job_start(&job->side, call->host);
}
