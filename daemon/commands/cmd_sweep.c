#include "daemon/commands/cmd_sweep.h"

#include "daemon/commands/listings.h"
#include "daemon/commands/verify_job.h"

static bool refuse_sweep(struct call *call)
{
	enum sm_state state = manager_status(call->host->manager)->state;

	if (!*call->host->port_name(call->host))
		call_refuse_with_reason(call, "cannot sweep without a port");
	else if (state == SM_STANDBY)
		call_refuse_with_reason(call, "cannot sweep while standing by");
	else if (state == SM_NOT_ACTIVE)
		call_refuse_with_reason(call, "cannot sweep");
	else
		return false;
	return true;
}

static bool answer_when(struct call *call, uint64_t served)
{
	if (refuse_sweep(call))
		return true;
	if (served < call->awaited)
		return false;
	cmd_status(&call->reply, call->host);
	json_object_set_new(call->reply.head, "took_us",
			    json_integer((json_int_t)(manager_evidence(call->host->manager).now_us -
						      call->began_us)));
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
	if (status->rebalances >= call->awaited)
		json_object_set_new(
			call->reply.head, "lossless",
			json_boolean(status->lossy_rewrites == call->steering.lossy_rewrites));
	return true;
}

static void await_sweep(struct call *call, uint64_t (*request)(struct manager *manager),
			bool (*finish)(struct call *call))
{
	if (refuse_sweep(call))
		return;
	call->awaited = request(call->host->manager);
	call->began_us = manager_evidence(call->host->manager).now_us;
	call->finish = finish;
	call->host->wake(call->host);
}

void cmd_sweep(struct call *call, const json_t *args)
{
	await_sweep(call, manager_request_sweep, finish_sweep);
}

void cmd_rebalance(struct call *call, const json_t *args)
{
	call->steering.lossy_rewrites = manager_status(call->host->manager)->lossy_rewrites;
	await_sweep(call, manager_request_rebalance, finish_rebalance);
}

static bool finish_verify_job(struct call *call)
{
	call->reply.head = verify_job_report(call->verify_job);
	return call->reply.head != NULL;
}

static bool finish_readback(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct error err;

	if (refuse_sweep(call))
		return true;
	if (manager_status(manager)->full_sweeps < call->awaited)
		return false;

	struct view *readback = manager_readback(manager, &err);

	if (!readback) {
		reply_refuse(&call->reply, "not verified, as no tables were read back: %s",
			     err.text);
		return true;
	}
	call->verify_job = verify_job_start(call->host, readback);
	call->finish = finish_verify_job;
	return false;
}

void cmd_verify(struct call *call, const json_t *args)
{
	await_sweep(call, manager_request_sweep, finish_readback);
}
