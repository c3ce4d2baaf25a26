/*
 * The audit's own checks, beyond the problems that discovery raises, and the list of all problems
 * as JSON.
 */
#pragma once

#include <jansson.h>

#include "sweep/audit_reader.h"

/*
 * Returns a new copy of the fabric as data traffic sees it: only the Active links, and the LIDs
 * that the ports report. Raises a problem for each link or LID that it leaves out.
 */
struct fabric *audit_fabric_in_service(struct survey *survey);
/*
 * Raises problems for a missing or a second master, and for device features and values that weft
 * does not support.
 */
void audit_check_devices(struct audit_reader *reader);
void audit_check_tables(struct audit_reader *reader, const struct route_census census[2],
			const struct credit_loop *loop);
/* Adds "problems" to the report in the format of status, but with no limit on their number. */
void audit_list_problems(const struct problems *problems, json_t *report);
