/* `weftctl plan`: routes a capture or a shape, with no daemon. */
#pragma once

#include <jansson.h>

#include "ctl/command.h"
#include "fabric/fabric.h"
#include "fabric/plan.h"

/* Adds fields to a report, while the fabric and its plan still exist. */
typedef void plan_command_extension(json_t *report, const struct fabric *fabric,
				    const struct plan *plan);

/* These return the report, which the caller owns; NULL, with `err` filled in, if there is none. */
json_t *plan_command_answer(const struct invocation *invocation, struct error *err);
json_t *plan_command_extended(const struct invocation *invocation, plan_command_extension *extend,
			      struct error *err);
/* With the default engine, for a fabric that this numbers and may cut parts off. */
json_t *plan_command_route(struct fabric *fabric, struct error *err);
