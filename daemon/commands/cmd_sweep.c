/*
 * The commands that ask for a sweep and answer when it is over: sweep, rebalance and verify. A
 * standby, which cannot sweep, verifies the master's tables from a reading.
 */
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/standby_call.h"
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
	struct error fault; /* On a standby: what its reading has found. */
	uint32_t stray_blocks;
	json_t *report;
};

static void verify_readback(struct sm_job *job)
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

static void measure_reading(struct sm_job *job)
{
	struct verify_job *verify_job = CONTAINER_OF(job, struct verify_job, side.job);
	const struct view *view = verify_job->readback;
	const char *fault = *verify_job->fault.text ? verify_job->fault.text : NULL;
	uint64_t start_us = loop_now_us();
	struct error reason = { "credit loops are judged for SL 0" };

	if (verify_job->stray_blocks)
		error_format(&reason, "%s; MFT blocks that hold no trees were left out: %u",
			     reason.text, verify_job->stray_blocks);
	verify_job->report = quality_json_describe(view->fabric, view->plan, fault);
	/* SL2VL tables are read only as far as the verdict needs them. */
	json_object_update_new(verify_job->report,
			       reply_pack("{s:n, s:s, s:I}", "lanes", "reason", reason.text,
					  "check_us", (json_int_t)(loop_now_us() - start_us)));
	view_put(verify_job->readback);
}

static void destroy(struct side_job *side)
{
	struct verify_job *verify_job = CONTAINER_OF(side, struct verify_job, side);

	json_decref(verify_job->report);
	free(verify_job);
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

/* Takes ownership of `verify_job`, in which the caller has set what `work` needs. */
static void await_verify_job(struct call *call, struct verify_job *verify_job,
			     void (*work)(struct sm_job *job))
{
	verify_job->side = (struct side_job){ .job.work = work, .destroy = destroy };
	side_job_start(&verify_job->side, call->host);
	state_of(call)->verify_job = verify_job;
	call->finish = finish_verify_job;
	call->cancel = cancel_verify_job;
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

	struct verify_job *verify_job = xcalloc(1, sizeof(*verify_job));

	verify_job->readback = readback;
	verify_job->planned = plan_get(manager_view(manager)->plan);
	await_verify_job(call, verify_job, verify_readback);
	return false;
}

static void verify_reading(struct call *call, const struct fabric_reading *reading)
{
	if (*reading->gap.text) {
		reply_refuse(&call->reply, ERROR_FAILED, "not verified, as %s. In the rest, %s",
			     reading->gap.text,
			     *reading->fault.text ? reading->fault.text
						  : "no hole or credit loop was found");
		return;
	}

	struct verify_job *verify_job = xcalloc(1, sizeof(*verify_job));

	verify_job->readback = view_get(reading->view);
	verify_job->fault = reading->fault;
	verify_job->stray_blocks = reading->stray_blocks;
	call->state = xcalloc(1, sizeof(struct sweep_call));
	await_verify_job(call, verify_job, measure_reading);
}

void cmd_verify(struct call *call)
{
	static const struct standby_command on_standby = { .needs_tables = true,
							   .answer = verify_reading };

	if (call_is_on_standby(call))
		call_await_reading(call, &on_standby);
	else
		await_sweep(call, manager_request_sweep, finish_readback);
}
