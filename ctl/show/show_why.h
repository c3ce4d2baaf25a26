/* Prints the answer of `why`. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_why(FILE *out, const json_t *answer);
