/* The answers about port counters, for a terminal. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_counters(FILE *out, const json_t *answer);
void show_top(FILE *out, const json_t *answer);
