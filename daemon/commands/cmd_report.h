/* The data of `weftctl report`. Routes are counted off the loop, and the nodes are streamed. */
#pragma once

#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"

struct topology_json_job;

/* For the view that is published now. */
struct topology_json_job *topology_json_job_start(struct control_host *host);
/* Returns false until the routes are counted. Then it fills in a blank reply, once. */
bool topology_json_job_finish(struct topology_json_job *job, struct manager *manager,
			      struct reply *reply);
/* May be called before it is ready. Accepts NULL. */
void topology_json_job_release(struct topology_json_job *job);
