/* Verifying and measuring tables that were read from the switches, off the loop. */
#pragma once

#include <jansson.h>

#include "daemon/control/control_host.h"

struct inspection;

/* Takes `readback` over, and compares it with the plan that is published now, if there is one. */
struct inspection *inspection_start(struct control_host *host, struct view *readback);
/* A new reference to the report, or NULL until it is ready. */
json_t *inspection_report(const struct inspection *inspection);
/* May be called before it is ready. Accepts NULL. */
void inspection_release(struct inspection *inspection);
