/* What a routing engine is. An engine only proposes: the router has every plan verified. */
#pragma once

#include <string.h>

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/error.h"

/* With fewer table entries than this, starting threads costs more than it saves. */
enum { ENGINE_THREADED_ENTRIES = 1 << 22 };

struct routing_job {
	const struct fabric *fabric; /* As in a route_request, with at least one present switch. */
	const struct plan *previous; /* NULL unless this engine made it, and left memory in it. */
	/*
	 * Has a row for each present switch, holding what that switch had in `previous` and no
	 * route otherwise. Rows may be shared, so write them only through engine_set_port().
	 */
	struct plan *plan;
};

struct routing_engine {
	const char *name;
	/* Fills in the rows and at least one spanning tree. Returns 0 or a negative errno. */
	int (*route)(const struct routing_job *job, struct error *err);
};

/* Copies a shared row before its first change. Only one thread at a time may write a row. */
static inline void engine_set_port(struct plan *plan, uint32_t sw, uint32_t lid, uint8_t port)
{
	struct lft *row = plan->lft[sw];

	if (row->port[lid] == port)
		return;
	if (row->references > 1) {
		plan->lft[sw] = lft_create(row->lid_count);
		memcpy(plan->lft[sw]->port, row->port, row->lid_count);
		lft_put(row);
	}
	plan->lft[sw]->port[lid] = port;
}
