/* The commands `handover`, which gives the subnet to a standby, and `resume`. */
#include "daemon/commands/handlers.h"

static bool has_other_sm_in(const struct sweep_status *status, enum sm_state state)
{
	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].state == state)
			return true;
	return false;
}

static bool has_only_locked_out_standbys(const struct sweep_status *status)
{
	bool has_locked_out = false;

	for (size_t i = 0; i < status->manager_count; i++) {
		if (status->managers[i].keyless_us)
			has_locked_out = true;
		else if (status->managers[i].state != SM_NOT_ACTIVE)
			return false;
	}
	return has_locked_out;
}

/*
 * A standby may accept HANDOVER and still fail to take over. The new master is known to be at work
 * only once it has written its own LID to our port's MasterSMLID.
 */
static bool has_successor(struct manager *manager)
{
	const struct sweep_status *status = manager_status(manager);
	const struct fabric *fabric = manager_view(manager)->fabric;

	return status->state != SM_MASTER && has_other_sm_in(status, SM_MASTER) &&
	       status->master_lid &&
	       status->master_lid != fabric_endpoint_of(fabric, fabric->own_port)->found_lid;
}

static bool finish_handover(struct call *call)
{
	struct manager *manager = call->host->manager;
	const struct sweep_status *status = manager_status(manager);

	if (has_successor(manager)) {
		cmd_status(call);
	} else if (status->state == SM_MASTER && !status->handing_over) {
		reply_refuse(&call->reply, ERROR_FAILED,
			     "no standby has taken the subnet, so this manager stays master; one "
			     "that has handed over, or is standby_only, needs `weftctl resume`");
	} else if (status->state == SM_DISCOVERING && !status->master_lid) {
		call_refuse_with_reason(call, ERROR_FAILED,
					"lost sight of the fabric during the handover");
	} else {
		return false;
	}
	return true;
}

/*
 * If the handover failed or was abandoned, this manager takes its own priority back. A manager that
 * has already stepped down goes on yielding until `weftctl resume`.
 */
static void cancel_handover(struct call *call)
{
	struct manager *manager = call->host->manager;
	enum sm_state state = manager_status(manager)->state;

	if (state == SM_MASTER || state == SM_DISCOVERING) {
		manager_set_yielding(manager, false);
		call->host->wake(call->host);
	}
}

/*
 * If no standby is known but an SM was last seen in DISCOVERING, this waits, since that SM is about
 * to become a standby or has done so already.
 */
static bool begin_handover(struct call *call)
{
	const struct sweep_status *status = manager_status(call->host->manager);

	if (status->state != SM_MASTER) {
		call_refuse_with_reason(call, ERROR_NOT_MASTER,
					"cannot hand over, since this manager is not master");
	} else if (has_only_locked_out_standbys(status)) {
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "cannot hand over: the standby lacks the M_Key in "
			     "force; give it this manager's `m_key`, and reload it");
	} else if (!has_other_sm_in(status, SM_STANDBY)) {
		if (has_other_sm_in(status, SM_DISCOVERING))
			return false;
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "cannot hand over: there is no standby%s",
			     has_other_sm_in(status, SM_NOT_ACTIVE)
				     ? "; a manager that is not active may need `weftctl resume`"
				     : "");
	} else {
		call->finish = finish_handover;
		call->cancel = status->yielding ? NULL : cancel_handover;
		manager_set_yielding(call->host->manager, true);
		call->host->wake(call->host);
		return false;
	}
	return true;
}

void cmd_handover(struct call *call)
{
	call->finish = begin_handover;
	if (begin_handover(call))
		call->finish = NULL;
}

void cmd_resume(struct call *call)
{
	manager_set_yielding(call->host->manager, false);
	call->host->wake(call->host);
	cmd_status(call);
}
