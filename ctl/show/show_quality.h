/* Prints the answer of `plan` and `verify` for people. See show.h. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void show_quality(FILE *out, const json_t *answer);
