/*
 * The audit's own checks, beyond the problems that discovery raises, and the list of all problems
 * as JSON.
 */
#pragma once

#include <jansson.h>

#include "sweep/audit_reader.h"

/*
 * Raises problems for a missing or a second master, and for device features and values that weft
 * does not support.
 */
void audit_check_devices(struct audit_reader *reader);
/* Adds "problems" to the report in the format of status, but with no limit on their number. */
void audit_list_problems(const struct problems *problems, json_t *report);
