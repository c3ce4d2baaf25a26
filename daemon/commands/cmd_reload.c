/* The command `reload`, and its dry run. */

#include <stdlib.h>

#include "daemon/commands/engine_trial.h"
#include "daemon/commands/handlers.h"
#include "daemon/commands/reload_preview.h"
#include "daemon/commands/topology_trial.h"
#include "util/alloc.h"

struct reload_call {
	uint64_t awaited; /* The value of `reloads_ended` once the reload is over. */
	/* The fabric and two of the settings, as they were when the command came. */
	struct view *view;
	unsigned lmc;
	char *routing;

	json_t *answer; /* It waits for the trial. */
	struct engine_trial *trial;
	struct topology_trial *topology; /* Only in a dry run. */
};

static void cancel_reload(struct call *call)
{
	struct reload_call *state = call->state;

	view_put(state->view);
	free(state->routing);
	json_decref(state->answer);
	if (state->trial)
		side_job_release(&state->trial->side);
	if (state->topology)
		side_job_release(&state->topology->side);
}

static void refuse_dry_run(struct call *call, const struct error *err)
{
	reply_refuse(&call->reply, ERROR_RELOAD_REFUSED, "a reload would be refused: %s",
		     err->text);
}

static bool finish_trial(struct call *call)
{
	struct reload_call *state = call->state;
	json_t *warnings = json_object_get(state->answer, "warnings");

	if ((state->trial && !state->trial->side.is_done) ||
	    (state->topology && !state->topology->side.is_done))
		return false;
	if (state->topology && *state->topology->refusal.text) {
		refuse_dry_run(call, &state->topology->refusal);
		return true;
	}
	if (state->topology && *state->topology->warning.text)
		json_array_append_new(warnings, reply_text(state->topology->warning.text));
	if (state->trial && *state->trial->warning.text)
		json_array_append_new(warnings, reply_text(state->trial->warning.text));
	call->reply.head = json_incref(state->answer);
	if (call_flag(call, "dry-run"))
		return true;
	if (!json_array_size(warnings))
		json_object_del(call->reply.head, "warnings");
	if (manager_status(call->host->manager)->state == SM_MASTER)
		call_warn_of_standbys(call);
	return true;
}

/* Takes ownership of `answer`, and gives it once the engine of `config` has been tried. */
static bool answer_after_trial(struct call *call, json_t *answer, const struct config *config)
{
	struct reload_call *state = call->state;

	state->answer = answer;
	state->trial = engine_trial_start(call->host, state->view, state->routing, config);
	if (finish_trial(call))
		return true;
	call->finish = finish_trial;
	return false;
}

static void run_dry_reload(struct call *call)
{
	struct reload_call *state = call->state;
	struct error err;
	struct config *config = call->host->read_config(call->host, &err);
	json_t *answer = config ? reload_preview(call->host, config, &err) : NULL;

	if (answer) {
		state->topology = topology_trial_start(call->host, config);
		answer_after_trial(call, answer, config);
	} else {
		refuse_dry_run(call, &err);
	}
	config_destroy(config);
}

/* A reload that has been confirmed must outlast a takeover, so this also waits for the standbys. */
static bool finish_reload(struct call *call)
{
	const struct reload_call *state = call->state;

	if (call->host->reloads_ended < state->awaited)
		return false;
	if (*call->host->reload_refusal.text) {
		reply_refuse(&call->reply, ERROR_RELOAD_REFUSED,
			     "reload refused, the old configuration stays: %s",
			     call->host->reload_refusal.text);
		return true;
	}
	if (manager_standby_lags(call->host->manager))
		return false;
	return answer_after_trial(call, reload_outcome(call->host, state->view, state->lmc),
				  partition_mgr_config(call->host->partition_mgr));
}

void cmd_reload(struct call *call)
{
	const struct config *config = partition_mgr_config(call->host->partition_mgr);
	struct reload_call *state = call->state = xcalloc(1, sizeof(*state));

	call->cancel = cancel_reload;
	state->view = view_get(manager_view(call->host->manager));
	state->lmc = config->lmc;
	state->routing = xstrdup(config->routing);
	if (call_flag(call, "dry-run")) {
		run_dry_reload(call);
		return;
	}
	state->awaited = call->host->reload(call->host);
	if (!finish_reload(call))
		call->finish = call->finish ?: finish_reload;
	call->host->wake(call->host);
}
