/*
 * Prints the answers of `nodes`, `links`, `routes` and `groups` as tables. Every function in
 * ctl/show/ accepts any JSON object, whatever fields it lacks, and leaves write errors for the
 * caller to find with ferror().
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_nodes(FILE *out, const json_t *answer);
void show_links(FILE *out, const json_t *answer);
void show_routes(FILE *out, const json_t *answer);
void show_groups(FILE *out, const json_t *answer);
