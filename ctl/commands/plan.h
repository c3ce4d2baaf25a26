/* `weftctl plan`: routes a capture or a shape, with no daemon. */
#pragma once

#include <jansson.h>

#include "ctl/command.h"
#include "fabric/fabric.h"
#include "fabric/plan.h"

/* Adds fields to a report, while the fabric and its plan still exist. */
typedef void plan_command_extension(json_t *report, const struct fabric *fabric,
				    const struct plan *plan);

/* These return a new object: the report, or an error. */
json_t *plan_command_answer(const struct invocation *invocation);
json_t *plan_command_extended(const struct invocation *invocation, plan_command_extension *extend);
/*
 * Routes `fabric` with the default engine, after giving it LIDs and removing what is cut off.
 * Returns a new report, or NULL with `err` filled in.
 */
json_t *plan_command_route(struct fabric *fabric, struct error *err);
