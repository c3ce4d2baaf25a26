#include "daemon/commands/standby_call.h"

#include <stdlib.h>

#include "sa/sync/image_rows.h"
#include "sweep/standby_reader.h"
#include "sweep/sweep.h"
#include "util/alloc.h"

struct standby_call {
	struct reading_request request;
	struct call *call;
	const struct standby_command *command;
};

bool call_is_on_standby(const struct call *call)
{
	enum sm_state state = manager_status(call->host->manager)->state;

	return state == SM_STANDBY || state == SM_NOT_ACTIVE;
}

static struct standby_reader *reader_of(const struct call *call)
{
	return sweep_standby_reader(manager_sweep(call->host->manager));
}

static size_t list_ends(struct reading_request *request, const struct fabric *fabric,
			uint32_t *ends)
{
	struct standby_call *state = CONTAINER_OF(request, struct standby_call, request);

	return state->command->list_ends(state->call, fabric, ends);
}

static void withdraw_request(struct call *call)
{
	standby_reader_withdraw(reader_of(call), &((struct standby_call *)call->state)->request);
}

static bool finish_reading(struct call *call)
{
	struct standby_call *state = call->state;

	if (state->request.stage != REQUEST_DONE)
		return false;
	call->state = NULL;
	call->finish = NULL;
	call->cancel = NULL;
	if (state->request.reading)
		state->command->answer(call, state->request.reading);
	else if (call_is_on_standby(call))
		reply_refuse(&call->reply, ERROR_FAILED, "this standby cannot read the fabric: %s",
			     state->request.failure.text);
	else
		call_refuse_with_reason(call, ERROR_NOT_READY,
					"ask again, since this manager has ceased to stand by");
	standby_reader_withdraw(reader_of(call), &state->request);
	free(state);
	return !call->finish;
}

void call_await_reading(struct call *call, const struct standby_command *command)
{
	struct standby_call *state = xcalloc(1, sizeof(*state));

	state->request.needs_tables = command->needs_tables;
	state->request.list_ends = command->list_ends ? list_ends : NULL;
	state->call = call;
	state->command = command;
	standby_reader_add(reader_of(call), &state->request);
	call->state = state;
	call->cancel = withdraw_request;
	call_wait(call, finish_reading);
}

void call_warn_of_gap(struct call *call, const struct fabric_reading *reading)
{
	if (*reading->gap.text)
		call_warn(call, "this standby could not read all of the fabric: %s",
			  reading->gap.text);
}

struct groups *call_copy_masters_groups(const struct call *call, const struct view *view,
					struct aliases *aliases)
{
	struct manager *manager = call->host->manager;
	const struct master_tables *copy = manager_evidence(manager).master_tables;

	return copy ? image_groups(copy, view, manager_config(manager), manager_groups(manager),
				   aliases)
		    : NULL;
}
