/*
 * Prints the problems of `status` and `audit` and the findings of `why`. Each has a kind, a
 * severity, a message and advice.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Prints the severity, kind and message on one line. On a terminal the severity is coloured. */
void finding_print(FILE *out, const json_t *finding);
/* These two print nothing if the finding has no start time, or no advice. */
void finding_print_since(FILE *out, const json_t *finding);
void finding_print_advice(FILE *out, const json_t *finding);
/*
 * Prints the problems; if they are many, in at most a dozen lines, with only the first few of each
 * kind. Problems of one kind must be adjacent in the list.
 */
void problems_print(FILE *out, const json_t *status);
/* The same, with no limit on the lines, so that every kind is shown. */
void problems_print_every_kind(FILE *out, const json_t *status);
/*
 * Counts the problems of a severity, or all if `severity` is NULL. The count includes those that
 * the status does not list.
 */
size_t problems_count(const json_t *status, const char *severity);
/* Counts the critical problems and the warnings. */
size_t problems_count_alarms(const json_t *status);
