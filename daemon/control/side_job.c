#include "daemon/control/side_job.h"

#include "util/alloc.h"

static void on_done(struct sm_job *job)
{
	struct side_job *side = CONTAINER_OF(job, struct side_job, job);

	side->is_done = true;
	if (side->is_released)
		side->destroy(side);
}

void side_job_start(struct side_job *side, struct control_host *host)
{
	side->job.done = on_done;
	host->offload(host, &side->job);
}

void side_job_release(struct side_job *side)
{
	side->is_released = true;
	if (side->is_done)
		side->destroy(side);
}
