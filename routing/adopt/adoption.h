/*
 * Adoption: a new master carries on from the LFTs that the switches already hold, and does not
 * replace them. Each engine that the router names proposes a plan through its adopt() hook, and the
 * verified plan that changes the fewest entries wins.
 */
#pragma once

#include "routing/engine_run.h"

/* Starts zeroed, but for `fabric` and `held`. */
struct adoption {
	const struct fabric *fabric;
	const struct plan *held; /* What the switches hold. */
	/*
	 * The best result so far, which the caller owns. Its plan is NULL until an engine has found
	 * one that counts as a repair of the held tables.
	 */
	struct outcome best;
	uint64_t changes; /* The entries that `best` changes. */
	unsigned tree_cost; /* What `best` does to the held multicast trees; less is better. */
};

/*
 * Whether to adopt at all, or to route as usual. `previous` is this manager's own last plan, or
 * NULL, and `engine` is the engine that would carry it on.
 */
bool adoption_is_wanted(const struct fabric *fabric, const struct plan *held,
			const struct plan *previous, const struct routing_engine *engine);

#define ADOPTION_ANY_REPAIR UINT64_MAX

/*
 * Lets an engine compete, with a plan that changes at most `max_changes` entries. Returns whether
 * its plan is the best so far. The earlier of two equal plans wins, so ask the preferred engine
 * first.
 */
bool adoption_try(struct adoption *adoption, const struct routing_engine *engine,
		  uint64_t max_changes);

/* Whether the best plan changes nothing, so that no further engine need be asked. */
bool adoption_is_unbeatable(const struct adoption *adoption);

/* Marks the best plan, if there is one, as adopted, gives it its reason, and returns it. */
struct outcome adoption_finish(struct adoption *adoption);
