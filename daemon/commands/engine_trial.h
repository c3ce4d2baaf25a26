/* Routes the fabric on a worker with the engine that a reload names, to learn whether it can. */
#pragma once

#include "daemon/control/side_job.h"

struct engine_trial {
	struct side_job side;
	struct view *view;
	char *routing, *routing_file;
	/* Once the job is done: a warning, which is empty if the engine's routes have verified. */
	struct error warning;
};

/*
 * Returns NULL if there is nothing to try: the view has no plan, or the engine was `former` already
 * and reads no file. The caller ends a trial with side_job_release().
 */
struct engine_trial *engine_trial_start(struct control_host *host, struct view *view,
					const char *former, const struct config *config);
