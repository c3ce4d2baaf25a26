#include "routing/router.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "routing/choice.h"
#include "routing/engine.h"
#include "routing/fattree.h"
#include "routing/general.h"
#include "routing/held_plan.h"
#include "routing/suppliers.h"
#include "routing/trial.h"
#include "util/alloc.h"
#include "util/text.h"

#define AUTO_ENGINE "auto"

static const struct routing_engine *const engines[] = { &fattree_engine, &general_engine };
static const char *engine_names[ARRAY_SIZE(engines) + 3];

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

/* With no `engine`, the request's file or plug-in proposes the routes. */
static struct outcome run(const struct route_request *request, const struct routing_engine *engine,
			  bool afresh, struct error *err)
{
	struct trial_request trial = {
		.job = { .fabric = request->fabric,
			 .previous = choice_original(request->previous) },
		.engine = engine,
		.supplier = request->engine,
		.routing_file = request->routing_file,
		.afresh = afresh,
		.tally = request->tally,
	};

	return trial_run(&trial, err);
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
		printable_copy(*request->engine == '/' ? request->engine : request->routing_file ?: "");
	struct outcome outcome = run_or_fall_back(request, NULL, path, err);

	if (outcome.plan && !outcome.plan->refusal)
		set_reason(outcome.plan, xasprintf("from %s", path));
	free(path);
	return outcome;
}

static bool may_adopt(const struct route_request *request)
{
	return request->held && !request->afresh &&
	       held_plan_is_wanted(request->fabric, request->held, request->previous);
}

static struct outcome run_named(const struct route_request *request,
				const struct routing_engine *engine, struct error *err)
{
	struct outcome outcome = { 0 };

	if (may_adopt(request))
		outcome = held_plan_by(request->fabric, request->held, engine);
	return outcome.plan ? outcome : run_or_fall_back(request, engine, engine->name, err);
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
	trial_discard(general_wins ? fattree : general);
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
	struct outcome outcome = { 0 };

	if (!engine)
		choice = (struct choice){ .size = size };
	if (may_adopt(request))
		outcome = held_plan_by_either(request->fabric, request->held, engine, &choice);
	if (!outcome.plan && engine) {
		outcome = run_or_fall_back(request, engine, choice.engine, err);
	} else if (!outcome.plan) {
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
		outcome = run_named(request, engine, err);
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
