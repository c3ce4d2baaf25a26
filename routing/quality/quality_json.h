/* A plan's verdict and quality as JSON, for `weftctl plan` and `weftctl verify`. */
#pragma once

#include <jansson.h>

#include "fabric/fabric.h"
#include "fabric/plan.h"

/* Verifies and measures. Returns a new object; weftctl(8) describes its fields. */
json_t *quality_json_create(const struct fabric *fabric, const struct plan *plan);
/* Returns a new object {"name", "guid", "port"} for a port. */
json_t *quality_json_place(const struct fabric *fabric, uint32_t port);
/* As quality_json_create(), for tables that were judged elsewhere. `fault` is NULL if they passed.
 */
json_t *quality_json_describe(const struct fabric *fabric, const struct plan *plan,
			      const char *fault);
