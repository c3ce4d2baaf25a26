/* Verifying and measuring tables that were read from the switches, off the loop. */
#pragma once

#include <jansson.h>

#include "daemon/control/control_host.h"

struct verify_job;

/* Takes `readback` over, and compares it with the plan that is published now, if there is one. */
struct verify_job *verify_job_start(struct control_host *host, struct view *readback);
/* A new reference to the report, or NULL until it is ready. */
json_t *verify_job_report(const struct verify_job *verify_job);
/* May be called before it is ready. Accepts NULL. */
void verify_job_release(struct verify_job *verify_job);
