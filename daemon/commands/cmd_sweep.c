/* The commands that ask for a sweep and answer when it is over: sweep, rebalance and verify. */
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/control/side_job.h"
#include "daemon/loop.h"
#include "routing/quality/quality.h"
#include "routing/quality/quality_json.h"
#include "util/alloc.h"

struct sweep_call {
	/* The wait ends when sweep_status.full_sweeps, or .rebalances, reaches this. */
	uint64_t awaited;
	uint64_t began_us;
	uint64_t route_withdrawals; /* sweep_status.route_withdrawals when the call began. */
	struct verify_job *verify_job;
};

static struct sweep_call *state_of(const struct call *call)
{
	return call->state;
}

static bool refuse_sweep(struct call *call)
{
	enum sm_state state = manager_status(call->host->manager)->state;

	if (!*call->host->port_name(call->host))
		call_refuse_with_reason(call, ERROR_NOT_READY, "cannot sweep without a port");
	else if (state == SM_STANDBY)
		call_refuse_with_reason(call, ERROR_NOT_MASTER, "cannot sweep while standing by");
	else if (state == SM_NOT_ACTIVE)
		call_refuse_with_reason(call, ERROR_NOT_MASTER, "cannot sweep");
	else
		return false;
	return true;
}

static bool answer_when(struct call *call, uint64_t served)
{
	if (refuse_sweep(call))
		return true;
	if (served < state_of(call)->awaited)
		return false;
	cmd_status(call);
	json_object_set_new(call->reply.head, "took_us",
			    json_integer((json_int_t)(manager_evidence(call->host->manager).now_us -
						      state_of(call)->began_us)));
	return true;
}

static bool finish_sweep(struct call *call)
{
	return answer_when(call, manager_status(call->host->manager)->full_sweeps);
}

static bool finish_rebalance(struct call *call)
{
	const struct sweep_status *status = manager_status(call->host->manager);

	if (!answer_when(call, status->rebalances))
		return false;
	if (status->rebalances >= state_of(call)->awaited)
		json_object_set_new(call->reply.head, "lossless",
				    json_boolean(status->route_withdrawals ==
						 state_of(call)->route_withdrawals));
	return true;
}

static void await_sweep(struct call *call, uint64_t (*request)(struct manager *manager),
			bool (*finish)(struct call *call))
{
	if (refuse_sweep(call))
		return;
	call->state = xcalloc(1, sizeof(struct sweep_call));
	state_of(call)->route_withdrawals = manager_status(call->host->manager)->route_withdrawals;
	state_of(call)->awaited = request(call->host->manager);
	state_of(call)->began_us = manager_evidence(call->host->manager).now_us;
	call_wait(call, finish);
}

void cmd_sweep(struct call *call)
{
	await_sweep(call, manager_request_sweep, finish_sweep);
}

void cmd_rebalance(struct call *call)
{
	await_sweep(call, manager_request_rebalance, finish_rebalance);
}

/* Verifies and measures, on a worker, the tables that a sweep has read back from the switches. */
struct verify_job {
	struct side_job side;
	struct view *readback;
	struct plan *planned;
	json_t *report;
};

static void work(struct sm_job *job)
{
	struct verify_job *verify_job = CONTAINER_OF(job, struct verify_job, side.job);
	const struct plan *read = verify_job->readback->plan;
	const struct plan *planned = verify_job->planned ?: read;
	uint64_t start_us = loop_now_us();
	json_t *report = quality_json_create(verify_job->readback->fabric, read);

	json_object_update_new(report,
			       reply_pack("{s:s?, s:s?, s:I, s:I}", "reason", planned->reason,
					  "refusal", planned->refusal, "differing_blocks",
					  (json_int_t)quality_count_changed_blocks(planned, read),
					  "check_us", (json_int_t)(loop_now_us() - start_us)));
	verify_job->report = report;
	view_put(verify_job->readback);
	plan_put(verify_job->planned);
}

static void destroy(struct side_job *side)
{
	struct verify_job *verify_job = CONTAINER_OF(side, struct verify_job, side);

	json_decref(verify_job->report);
	free(verify_job);
}

/*
 * Takes ownership of `readback`, and compares it with the plan that is published now, if there is
 * one.
 */
static struct verify_job *verify_job_start(struct control_host *host, struct view *readback)
{
	struct verify_job *verify_job = xcalloc(1, sizeof(*verify_job));

	verify_job->side = (struct side_job){ .job.work = work, .destroy = destroy };
	verify_job->readback = readback;
	verify_job->planned = plan_get(manager_view(host->manager)->plan);
	side_job_start(&verify_job->side, host);
	return verify_job;
}

static bool finish_verify_job(struct call *call)
{
	const struct verify_job *job = state_of(call)->verify_job;

	if (job->side.is_done)
		call->reply.head = json_incref(job->report);
	return job->side.is_done;
}

static void cancel_verify_job(struct call *call)
{
	side_job_release(&state_of(call)->verify_job->side);
}

static bool finish_readback(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct error err;

	if (refuse_sweep(call))
		return true;
	if (manager_status(manager)->full_sweeps < state_of(call)->awaited)
		return false;

	struct view *readback = manager_readback(manager, &err);

	if (!readback) {
		reply_refuse(&call->reply, ERROR_FAILED,
			     "not verified, as no tables were read back: %s", err.text);
		return true;
	}
	state_of(call)->verify_job = verify_job_start(call->host, readback);
	call->finish = finish_verify_job;
	call->cancel = cancel_verify_job;
	return false;
}

void cmd_verify(struct call *call)
{
	await_sweep(call, manager_request_sweep, finish_readback);
}
