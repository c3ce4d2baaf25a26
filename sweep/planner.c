#include "sweep/planner.h"

#include <stdlib.h>

#include "routing/lids.h"
#include "routing/router.h"
#include "sweep/links.h"
#include "util/alloc.h"

void planner_release(struct planner *planner)
{
	view_put(planner->planned);
}

static void route(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct route_request request = {
		.fabric = planner->snapshot,
		.engine = planner->engine,
		.previous = planner->planned ? planner->planned->plan : NULL,
	};
	struct plan *plan = router_plan(&request, &planner->error);

	planner->result = view_create(planner->snapshot, plan);
	plan_put(plan);
}

static void take_result(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct problems *problems = planner->survey->problems;

	planner->busy = false;
	planner->failed = !planner->result->plan;
	free(planner->engine);
	if (planner->failed) {
		problems_raise(problems, "routing-failed", 0,
			       "no safe routes were found, so the switches keep what they have: %s",
			       planner->error.text);
		view_put(planner->result);
		return;
	}
	problems_clear(problems, "routing-failed", 0);
	view_put(planner->planned);
	planner->planned = planner->result;
}

/* A port whose LID, or whose manager's LID, has changed must be written again. */
static void number(struct planner *planner)
{
	struct survey *survey = planner->survey;
	struct fabric *fabric = survey->fabric;
	uint32_t own_lid = fabric->ports[fabric->own_port].lid;

	planner->unnumbered = lids_assign(fabric, planner->book, survey->config->lmc);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].lid != fabric->ports[port].found_lid ||
		    own_lid != fabric->ports[fabric->own_port].lid)
			survey->ports[port].checked = false;
	if (planner->unnumbered)
		problems_raise(
			survey->problems, "lid-space", 0,
			"%u ports stay out of service: the switches hold LIDs only up to %u, "
			"and LMC is %u",
			planner->unnumbered, fabric_max_lid(fabric), survey->config->lmc);
	else
		problems_clear(survey->problems, "lid-space", 0);
}

void planner_start(struct planner *planner)
{
	struct survey *survey = planner->survey;

	links_keep_connected(survey);
	number(planner);
	survey->changed = false;
	planner->busy = true;
	planner->snapshot = fabric_copy(survey->fabric);
	planner->engine = xstrdup(survey->config->routing);
	planner->job = (struct sm_job){ route, take_result };
	survey->io->offload(survey->io, &planner->job);
}
