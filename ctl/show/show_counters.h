/* Prints the answers of `counters` and `top` for people. See show.h. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_counters(FILE *out, const json_t *answer);
void show_top(FILE *out, const json_t *answer);
