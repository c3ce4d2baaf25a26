/* Prints the daemon's status for people. See show.h. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_status(FILE *out, const json_t *answer);
/* For `sweep` and `rebalance`: how long the sweep took, and then the status. */
void show_sweep(FILE *out, const json_t *answer);
void show_config(FILE *out, const json_t *answer);
void show_log_level(FILE *out, const json_t *answer);
