#include "routing/router.h"

#include <string.h>
#include <sys/param.h>

#include "routing/engine.h"
#include "routing/fattree.h"
#include "routing/general.h"
#include "routing/verify.h"
#include "util/alloc.h"

static const struct routing_engine *const engines[] = { &fattree_engine, &general_engine };
static const char *engine_names[ARRAY_SIZE(engines) + 1];

__attribute__((constructor)) static void list_engine_names(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		engine_names[i] = engines[i]->name;
}

const char *const *router_engine_names(void)
{
	return engine_names;
}

static const struct routing_engine *find_engine(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (!name || !strcmp(name, engines[i]->name))
			return engines[i];
	return NULL;
}

static uint32_t count_lids(const struct fabric *fabric)
{
	uint32_t max_lid = fabric_max_lid(fabric), top = 0;

	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];
		uint32_t last = port->lid + (1U << port->lmc) - 1;

		if (port->lid &&
		    last <= (fabric_is_live_end_port(fabric, i) ? MAX_UNICAST_LID : max_lid))
			top = MAX(top, last);
	}
	return roundup(top + 1, LFT_BLOCK_SIZE);
}

static struct lft *row_of(const struct plan *plan, uint32_t sw)
{
	return plan && sw < plan->switch_count ? plan->lft[sw] : NULL;
}

static struct lft *inherit_row(struct lft *old, uint32_t lid_count)
{
	if (old && old->lid_count == lid_count)
		return lft_get(old);

	struct lft *row = lft_create(lid_count);

	if (old)
		memcpy(row->port, old->port, MIN(lid_count, old->lid_count));
	return row;
}

/* Returns how many switches are present. */
static uint32_t inherit_rows(const struct routing_job *job)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < job->plan->switch_count; sw++) {
		if (!fabric_switch_node(job->fabric, sw)->present)
			continue;
		job->plan->lft[sw] = inherit_row(row_of(job->previous, sw), job->plan->lid_count);
		count++;
	}
	return count;
}

static void share_equal_rows(struct plan *plan, const struct plan *previous)
{
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		struct lft *row = plan->lft[sw], *old = row_of(previous, sw);

		if (row && old && row != old && row->lid_count == old->lid_count &&
		    !memcmp(row->port, old->port, row->lid_count)) {
			plan->lft[sw] = lft_get(old);
			lft_put(row);
		}
	}
}

struct plan *router_plan(const struct route_request *request, struct error *err)
{
	const struct routing_engine *engine = find_engine(request->engine);
	const struct plan *previous = request->previous;
	struct routing_job job = { .fabric = request->fabric };
	struct channels *proof;

	if (!engine) {
		error_format(err, "there is no routing engine named \"%s\"", request->engine);
		return NULL;
	}
	if (!request->afresh && previous && previous->memory && previous->engine == engine->name)
		job.previous = previous;
	job.plan = plan_create(job.fabric->switch_count, count_lids(job.fabric));
	job.plan->engine = engine->name;
	if ((inherit_rows(&job) && engine->route(&job, err)) ||
	    !(proof = verify_prove(job.fabric, job.plan, err))) {
		plan_put(job.plan);
		return NULL;
	}
	if (request->proof)
		*request->proof = proof;
	else
		channels_destroy(proof);
	share_equal_rows(job.plan, previous);
	return job.plan;
}
