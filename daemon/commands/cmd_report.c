/*
 * The request `report`, which supplies the data for `weftctl report`. Routes are counted on a
 * worker, and the nodes are streamed.
 */
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/standby_call.h"
#include "daemon/control/side_job.h"
#include "routing/jobs/job_quality.h"
#include "routing/quality/quality.h"
#include "routing/quality/topology_json.h"
#include "util/alloc.h"

struct report_job {
	struct side_job side;
	struct view *view;
	struct job *only; /* The job whose routes alone are counted, or NULL. */
	uint64_t *routes;
};

static void work(struct sm_job *base)
{
	struct report_job *job = CONTAINER_OF(base, struct report_job, side.job);

	/*
	 * Skip the count if the client has gone, so that clients who ask and hang up cannot keep
	 * the worker busy.
	 */
	if (!job->view->plan || job->side.is_released)
		return;
	job->routes =
		job->only ? job_quality_count_routes(job->view->fabric, job->view->plan, job->only)
			  : quality_count_routes(job->view->fabric, job->view->plan);
}

static void destroy(struct side_job *side)
{
	struct report_job *job = CONTAINER_OF(side, struct report_job, side);

	view_put(job->view);
	job_put(job->only);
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

/* Gives the job's ID, and the GUIDs of its adapters. */
static json_t *describe_job(const struct fabric *fabric, const struct job *job)
{
	json_t *nodes = json_array();

	for (uint32_t i = 0; i < job->port_count; i++) {
		uint32_t port = fabric_port_by_guid(fabric, job->guids[i]);

		if (port != NO_INDEX)
			json_array_append_new(nodes,
					      reply_guid(fabric_node_of(fabric, port)->guid));
	}
	return reply_pack("{s:s, s:o}", "id", job->id, "nodes", nodes);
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
	if (job->only)
		json_object_set_new(call->reply.head, "job",
				    describe_job(job->view->fabric, job->only));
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
	const char *id = call_text(call, "job");
	const struct job *only =
		!id || call_refuse_unless_routed(call) ? NULL : call_find_job(call, "job");

	if (id && !only)
		return;
	if (call_is_on_standby(call)) {
		call_await_reading(call, &on_standby);
		return;
	}

	struct report_job *job = xcalloc(1, sizeof(*job));

	job->side = (struct side_job){ .job.work = work, .destroy = destroy };
	job->view = view_get(manager_view(call->host->manager));
	job->only = job_get((struct job *)only);
	call->state = job;
	call->finish = finish_report;
	call->cancel = cancel_report;
	side_job_start(&job->side, call->host);
}
