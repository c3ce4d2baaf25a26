/*
 * Work that a command runs on a worker thread. The client may hang up while the worker is still
 * busy, so the job is freed only when it is both done and released.
 */
#pragma once

#include <stdatomic.h>

#include "daemon/control/control_host.h"

/* Embed this in the job's own struct. Set `job.work` and `destroy`, and zero the rest. */
struct side_job {
	struct sm_job job;
	/* Called on the loop's thread, once both flags below are set. */
	void (*destroy)(struct side_job *side);
	bool is_done;
	atomic_bool is_released;
};

void side_job_start(struct side_job *side, struct control_host *host);
/* Gives up the result. This may be called while the worker is still running the job. */
void side_job_release(struct side_job *side);
