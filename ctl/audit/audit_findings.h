/* What an audit finds beside discovery's own problems, and all of them as JSON. */
#pragma once

#include <jansson.h>

#include "sweep/audit_reader.h"

/*
 * A copy of the fabric as traffic sees it: with the LIDs that the ports have, and only the Active
 * links. Raises the problems of what it leaves out. The caller owns it.
 */
struct fabric *audit_fabric_in_service(struct survey *survey);
/* Raises the problems of the managers, and of what weft would not understand in the devices. */
void audit_check_devices(struct audit_reader *reader);
void audit_check_tables(struct audit_reader *reader, const struct route_census census[2],
			const struct credit_loop *loop);
/* Adds "problems" as status has them, but with none left out. */
void audit_list_problems(const struct problems *problems, json_t *report);
