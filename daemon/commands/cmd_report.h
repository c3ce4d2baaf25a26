/* The data of `weftctl report`. Routes are counted off the loop, and the nodes are streamed. */
#pragma once

#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"

struct portrait_job;

/* For the view that is published now. */
struct portrait_job *portrait_job_start(struct control_host *host);
/* Returns false until the routes are counted. Then it fills in a blank reply, once. */
bool portrait_job_finish(struct portrait_job *job, struct manager *manager, struct reply *reply);
/* May be called before it is ready. Accepts NULL. */
void portrait_job_release(struct portrait_job *job);
