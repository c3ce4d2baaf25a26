/* Problems and findings as text: each has a kind, a severity, a message and advice. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Its first line: severity, kind and message. The severity has a colour on a terminal. */
void finding_print(FILE *out, const json_t *finding);
/* Prints nothing if there is none. */
void finding_print_advice(FILE *out, const json_t *finding);
/* In a dozen lines, with many of one kind folded. Those of one kind must be together. */
void problems_print(FILE *out, const json_t *status);
/* The same in as many lines as it takes. */
void problems_print_every_kind(FILE *out, const json_t *status);
/* Of any severity if that is NULL. Those that the status only counts are included. */
size_t problems_count(const json_t *status, const char *severity);
