/* The status, for people; as in ctl/show/show.h. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_status(FILE *out, const json_t *answer);
/* The same, after how long the sweep took. */
void show_sweep(FILE *out, const json_t *answer);
void show_config(FILE *out, const json_t *answer);
void show_log_level(FILE *out, const json_t *answer);
