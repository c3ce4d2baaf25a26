#include "daemon/commands/topology_trial.h"

#include <stdlib.h>

#include "daemon/cabling/expected_cabling.h"
#include "fabric/node_name_map.h"
#include "util/alloc.h"

static void compare(struct topology_trial *trial, struct fabric *expected)
{
	size_t counts[CABLE_EXTRA + 1] = { 0 };

	fabric_set_names(expected, fabric_names(trial->known));

	struct cabling_diff diff = cabling_compare(expected, trial->known);

	for (size_t i = 0; i < diff.count; i++)
		counts[diff.list[i].kind]++;
	if (diff.count)
		error_format(
			&trial->warning,
			"the cables differ from expected_topology: %zu moved, %zu extra, and %zu "
			"never seen; `weftctl diff` with that file lists them",
			counts[CABLE_MOVED], counts[CABLE_EXTRA], counts[CABLE_MISSING]);
	cabling_diff_release(&diff);
}

static void try_topology(struct sm_job *job)
{
	struct topology_trial *trial = CONTAINER_OF(job, struct topology_trial, side.job);
	struct error err;
	struct fabric *expected = expected_topology_read(trial->path, &err);

	if (!expected)
		trial->refusal = err;
	else if (trial->known)
		compare(trial, expected);
	fabric_destroy(expected);
}

static void destroy(struct side_job *side)
{
	struct topology_trial *trial = CONTAINER_OF(side, struct topology_trial, side);

	fabric_destroy(trial->known);
	free(trial->path);
	free(trial);
}

struct topology_trial *topology_trial_start(struct control_host *host, const struct config *config)
{
	if (!*config->expected_topology)
		return NULL;

	const struct fabric *known = manager_evidence(host->manager).known_cabling;
	struct topology_trial *trial = xcalloc(1, sizeof(*trial));

	trial->side.job.work = try_topology;
	trial->side.destroy = destroy;
	trial->path = xstrdup(config->expected_topology);
	trial->known = known && known->node_count ? fabric_copy(known) : NULL;
	side_job_start(&trial->side, host);
	return trial;
}
