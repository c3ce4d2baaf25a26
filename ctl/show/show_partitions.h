/* Prints the answers of `partition` and `reload` for people. See show.h. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* For `partition list`, and for a change to a partition. */
void show_partition(FILE *out, const json_t *answer);
/* For a reload, and for its dry run. */
void show_reload(FILE *out, const json_t *answer);
/* Prints the "warnings" of any answer that has them. */
void show_warnings(FILE *out, const json_t *answer);
