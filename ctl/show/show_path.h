/* Prints the answer of `path`. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_path(FILE *out, const json_t *answer);
