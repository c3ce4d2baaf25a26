#include "routing/router.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "routing/choice.h"
#include "routing/engine.h"
#include "routing/fattree.h"
#include "routing/general.h"
#include "routing/suppliers.h"
#include "routing/verify.h"
#include "util/alloc.h"
#include "util/text.h"

#define AUTO_ENGINE "auto"

static const struct routing_engine *const engines[] = { &fattree_engine, &general_engine };
static const char *engine_names[ARRAY_SIZE(engines) + 3];

/* A verified plan and its proof, or neither. */
struct outcome {
	struct plan *plan;
	struct channels *proof;
};

__attribute__((constructor)) static void list_engine_names(void)
{
	engine_names[0] = AUTO_ENGINE;
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		engine_names[i + 1] = engines[i]->name;
	engine_names[ARRAY_SIZE(engines) + 1] = FILE_ENGINE;
}

const char *const *router_engine_names(void)
{
	return engine_names;
}

static const struct routing_engine *find_engine(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (!strcmp(name, engines[i]->name))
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

static void discard(struct outcome outcome)
{
	channels_destroy(outcome.proof);
	plan_put(outcome.plan);
}

/* With no `engine`, the request's file or plug-in proposes the routes. */
static struct outcome run(const struct route_request *request, const struct routing_engine *engine,
			  bool afresh, struct error *err)
{
	const struct plan *previous = choice_original(request->previous);
	struct routing_job job = { .fabric = request->fabric };
	struct outcome outcome = { 0 };
	int rc = 0;

	if (engine && !afresh && previous && previous->memory && previous->engine == engine->name)
		job.previous = previous;
	job.plan = plan_create(job.fabric->switch_count, count_lids(job.fabric));
	if (engine)
		job.plan->engine = engine->name;
	else
		job.plan->engine = *request->engine == '/' ? "plug-in" : FILE_ENGINE;
	if (inherit_rows(&job))
		rc = engine ? engine->route(&job, err)
			    : suppliers_route(request->engine, request->routing_file, &job, err);
	if (!rc)
		outcome.proof = verify_prove(job.fabric, job.plan, err);
	if (!outcome.proof) {
		plan_put(job.plan);
		return outcome;
	}
	share_equal_rows(job.plan, previous);
	outcome.plan = job.plan;
	return outcome;
}

static char *printable(const char *text)
{
	size_t length = strlen(text);
	char *copy = xcalloc(4 * length + 1, 1);

	text_escape(copy, 4 * length + 1, text, length);
	return copy;
}

static void set_reason(struct plan *plan, char *reason)
{
	free(plan->reason);
	plan->reason = reason;
}

/* `asked` is the engine in printable words. */
static struct outcome run_or_fall_back(const struct route_request *request,
				       const struct routing_engine *engine, const char *asked,
				       struct error *err)
{
	struct outcome outcome = run(request, engine, request->afresh, err);

	if (outcome.plan || engine == &fattree_engine)
		return outcome;

	struct error fault = *err;

	outcome = run(request, &fattree_engine, request->afresh, err);
	if (outcome.plan) {
		outcome.plan->refusal =
			xasprintf("the routes of %s were refused: %s", asked, fault.text);
		set_reason(outcome.plan, xasprintf("standing in for %s", asked));
	}
	return outcome;
}

static struct outcome run_supplier(const struct route_request *request, struct error *err)
{
	char *path =
		printable(*request->engine == '/' ? request->engine : request->routing_file ?: "");
	struct outcome outcome = run_or_fall_back(request, NULL, path, err);

	if (outcome.plan && !outcome.plan->refusal)
		set_reason(outcome.plan, xasprintf("from %s", path));
	free(path);
	return outcome;
}

/* auto */

/* Keeps the better of the two, and says why. */
static struct outcome compare(const struct fabric *fabric, struct outcome fattree,
			      struct outcome general, struct choice *choice)
{
	struct quality of_fattree, of_general;

	quality_measure(fabric, fattree.plan, &of_fattree);
	quality_measure(fabric, general.plan, &of_general);

	bool general_wins = choice_prefers_general(&of_general, &of_fattree);
	const struct quality *won = general_wins ? &of_general : &of_fattree;
	const struct quality *lost = general_wins ? &of_fattree : &of_general;

	snprintf(choice->reason, sizeof(choice->reason),
		 "bandwidth %.3f and a peak link load of %.0f, against %.3f and %.0f with %s",
		 won->random_bandwidth, won->by_load[0].load, lost->random_bandwidth,
		 lost->by_load[0].load, (general_wins ? fattree : general).plan->engine);
	discard(general_wins ? fattree : general);
	return general_wins ? general : fattree;
}

static struct outcome choose(const struct route_request *request, struct choice *choice,
			     struct error *err)
{
	struct outcome fattree = run(request, &fattree_engine, request->afresh, err);

	if (!fattree.plan)
		return fattree;

	const char *reason = choice_without_trial(request->fabric, fattree.plan);
	struct outcome general = { 0 };

	if (!reason)
		general = run(request, &general_engine, true, err);
	if (general.plan)
		return compare(request->fabric, fattree, general, choice);
	snprintf(choice->reason, sizeof(choice->reason), "%s",
		 reason ?: "general found no safe routes");
	return fattree;
}

/* The engine of a choice that still holds, or NULL. */
static const struct routing_engine *recall(const struct route_request *request,
					   struct fabric_size size, struct choice *choice)
{
	if (request->afresh)
		return NULL;
	if (choice_of(request->previous))
		*choice = *choice_of(request->previous);
	else if (request->chosen && choice_parse(choice, request->chosen, size))
		snprintf(choice->reason, sizeof(choice->reason), "as it was in an earlier run");
	else
		return NULL;
	return choice_is_outgrown(choice, size) ? NULL : find_engine(choice->engine);
}

static struct outcome run_auto(const struct route_request *request, struct error *err)
{
	struct fabric_size size = choice_size(request->fabric);
	struct choice choice;
	const struct routing_engine *engine = recall(request, size, &choice);
	struct outcome outcome;

	if (engine) {
		outcome = run_or_fall_back(request, engine, choice.engine, err);
	} else {
		choice = (struct choice){ .size = size };
		outcome = choose(request, &choice, err);
		if (outcome.plan)
			snprintf(choice.engine, sizeof(choice.engine), "%s", outcome.plan->engine);
	}
	if (!outcome.plan)
		return outcome;

	char *reason = outcome.plan->refusal ? xstrdup(outcome.plan->reason)
					     : xasprintf("chosen by auto: %s", choice.reason);

	outcome.plan = choice_attach(outcome.plan, &choice, request->fabric);
	outcome.plan->reason = reason;
	return outcome;
}

struct plan *router_plan(const struct route_request *request, struct error *err)
{
	const char *name = request->engine ?: AUTO_ENGINE;
	const struct routing_engine *engine = find_engine(name);
	struct outcome outcome = { 0 };

	if (!strcmp(name, AUTO_ENGINE))
		outcome = run_auto(request, err);
	else if (request->engine && suppliers_needed(name))
		outcome = run_supplier(request, err);
	else if (engine)
		outcome = run_or_fall_back(request, engine, name, err);
	else
		error_format(err, "there is no routing engine named \"%s\"", name);
	if (outcome.plan && request->proof)
		*request->proof = outcome.proof;
	else
		channels_destroy(outcome.proof);
	return outcome.plan;
}

bool router_choice(const struct plan *plan, char text[ROUTER_CHOICE_SIZE])
{
	if (choice_of(plan))
		choice_format(choice_of(plan), text, ROUTER_CHOICE_SIZE);
	return choice_of(plan) != NULL;
}
