/* The answers about partitions, for people; as in ctl/show/show.h. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* For the list, and for an edit. */
void show_partition(FILE *out, const json_t *answer);
/* For a dry run too. */
void show_reload(FILE *out, const json_t *answer);
/* Of any answer that confirms a change. */
void show_warnings(FILE *out, const json_t *answer);
