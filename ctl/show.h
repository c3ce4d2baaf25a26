/* Each command's answer, for people. These take any object, and leave write errors in `out`. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_status(FILE *out, const json_t *answer);
void show_nodes(FILE *out, const json_t *answer);
void show_links(FILE *out, const json_t *answer);
void show_routes(FILE *out, const json_t *answer);
void show_groups(FILE *out, const json_t *answer);
void show_sweep(FILE *out, const json_t *answer);
/* For plan and verify. */
void show_assessment(FILE *out, const json_t *answer);
