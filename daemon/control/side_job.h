/* Work that a command has done off the loop, for a client that may hang up before it is over. */
#pragma once

#include <stdatomic.h>

#include "daemon/control/control_host.h"

/* A member of its owner, who sets `job.work` and `destroy`, and zeroes the rest. */
struct side_job {
	struct sm_job job;
	void (*destroy)(struct side_job *side); /* Called on the loop, once it is both of these. */
	bool is_done;
	atomic_bool is_released;
};

void side_job_start(struct side_job *side, struct control_host *host);
/* Nobody wants the result any more. May be called before it is done. */
void side_job_release(struct side_job *side);
