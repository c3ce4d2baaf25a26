/* A problem in JSON, which is the same in the answers of `status`, `why` and `path`. */
#pragma once

#include <jansson.h>

#include "fabric/problem_summary.h"

/* "place_count" counts the places beyond this number too. */
enum { PROBLEM_JSON_MAX_PLACES = 256 };

/* These two return a new object. */
json_t *problem_json(const struct shown_problem *shown);
/* The problem with only the one place that is mentioned. */
json_t *problem_json_at(const struct mention *mention);
