#include "daemon/commands/engine_trial.h"

#include <stdlib.h>
#include <string.h>

#include "routing/external/loader.h"
#include "routing/router.h"
#include "util/alloc.h"

static void try_engine(struct sm_job *job)
{
	struct engine_trial *trial = CONTAINER_OF(job, struct engine_trial, side.job);
	struct route_request request = { trial->view->fabric, trial->routing,
					 .cancelled = &trial->side.is_released };
	struct error err;

	if (external_engine_load(trial->routing, trial->routing_file, &request.external, &err) <
	    0) {
		error_format(&trial->warning, "the routing file cannot be used: %s", err.text);
		return;
	}

	struct plan *plan = router_plan(&request, &err);

	if (!plan)
		error_format(&trial->warning,
			     "`routing: %s` finds no safe routes for this fabric: %s",
			     trial->routing, err.text);
	else if (plan->refusal)
		error_format(&trial->warning,
			     "`routing: %s` cannot route this fabric, and %s stands in, since %s",
			     trial->routing, plan->engine, plan->refusal);
	plan_put(plan);
	external_engine_put(request.external);
}

static void destroy(struct side_job *side)
{
	struct engine_trial *trial = CONTAINER_OF(side, struct engine_trial, side);

	view_put(trial->view);
	free(trial->routing);
	free(trial->routing_file);
	free(trial);
}

struct engine_trial *engine_trial_start(struct control_host *host, struct view *view,
					const char *former, const struct config *config)
{
	/* A plug-in is not tried, since that would run its code beside the one that routes. */
	if (!view->plan || *config->routing == '/' ||
	    (!strcmp(former, config->routing) && strcmp(former, FILE_ENGINE) != 0))
		return NULL;

	struct engine_trial *trial = xcalloc(1, sizeof(*trial));

	trial->side.job.work = try_engine;
	trial->side.destroy = destroy;
	trial->view = view_get(view);
	trial->routing = xstrdup(config->routing);
	trial->routing_file = xstrdup(config->routing_file);
	side_job_start(&trial->side, host);
	return trial;
}
