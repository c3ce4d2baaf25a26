/* Prints the answers about jobs. */
#pragma once

#include "ctl/table.h"

/* Takes the answer to any of the `job` commands. */
void show_job(FILE *out, const json_t *answer);
/* The part of a plan's report that --jobs adds. Prints nothing without it. */
void show_planned_jobs(FILE *out, const json_t *report);
