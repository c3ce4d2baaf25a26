/* The fabric's tables, for people. These take any object, and leave write errors in `out`. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_nodes(FILE *out, const json_t *answer);
void show_links(FILE *out, const json_t *answer);
void show_routes(FILE *out, const json_t *answer);
void show_groups(FILE *out, const json_t *answer);
