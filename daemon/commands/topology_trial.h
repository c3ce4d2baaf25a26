/* Reads `expected_topology` on a worker for a dry run, and compares it with the known cabling. */
#pragma once

#include "daemon/control/side_job.h"

struct topology_trial {
	struct side_job side;
	char *path;
	struct fabric *known; /* NULL if we know no cables. */
	/* Once the job is done: why a reload would be refused, and a warning. Each may be empty. */
	struct error refusal, warning;
};

/* Returns NULL if the setting is empty. The caller ends a trial with side_job_release(). */
struct topology_trial *topology_trial_start(struct control_host *host, const struct config *config);
