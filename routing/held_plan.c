#include "routing/held_plan.h"

#include <stdio.h>
#include <stdlib.h>

#include "routing/adoption.h"
#include "routing/fattree.h"
#include "routing/general.h"
#include "util/alloc.h"

struct adopted {
	struct outcome outcome;
	uint64_t changes; /* UINT64_MAX without a plan. */
};

static struct adopted adopt(const struct fabric *fabric, const struct plan *held,
			    const struct routing_engine *engine, struct routing_job job)
{
	struct error err;

	job.fabric = fabric;
	job.held = held;

	struct outcome outcome = trial_run(&(struct trial_request){ job, .engine = engine }, &err);
	uint64_t changes = outcome.plan ? adoption_changes(outcome.plan, job.held) : UINT64_MAX;

	if (outcome.plan && adoption_is_close(outcome.plan, changes))
		return (struct adopted){ outcome, changes };
	trial_discard(outcome);
	return (struct adopted){ .changes = UINT64_MAX };
}

static const char *adoption_reason(struct adopted adopted)
{
	return adopted.changes
		       ? "the switches' tables were adopted and repaired; `weftctl rebalance` "
			 "solves anew"
		       : "the switches' tables were adopted; `weftctl rebalance` solves anew";
}

/* `general` can carry on from any safe tables, so it declines those that `fattree` explains. */
struct outcome held_plan_by(const struct fabric *fabric, const struct plan *held,
			    const struct routing_engine *engine)
{
	struct adopted own = adopt(fabric, held, engine, (struct routing_job){ .strict = true });

	if (own.outcome.plan && engine != &fattree_engine) {
		struct adopted other = adopt(fabric, held, &fattree_engine,
					     (struct routing_job){ .strict = true });

		trial_discard(other.outcome);
		if (other.changes <= own.changes) {
			trial_discard(own.outcome);
			return (struct outcome){ 0 };
		}
	}
	if (own.outcome.plan) {
		free(own.outcome.plan->reason);
		own.outcome.plan->reason = xstrdup(adoption_reason(own));
	}
	return own.outcome;
}

struct outcome held_plan_by_either(const struct fabric *fabric, const struct plan *held,
				   const struct routing_engine *usual, struct choice *choice)
{
	struct adopted best = adopt(fabric, held, &fattree_engine, (struct routing_job){ 0 });
	bool was_general = usual == &general_engine;

	if (best.changes || was_general) {
		/* Where `auto` would not try `general`, it serves only to keep every entry. */
		bool hasty = !was_general && choice_without_trial(fabric, best.outcome.plan);
		struct adopted general = adopt(fabric, held, &general_engine,
					       (struct routing_job){ .hasty = hasty });
		bool wins = was_general ? general.changes <= best.changes
					: general.changes < best.changes &&
						  (!general.changes || !(hasty || usual));

		trial_discard(wins ? best.outcome : general.outcome);
		best = wins ? general : best;
	}
	if (best.outcome.plan) {
		snprintf(choice->engine, sizeof(choice->engine), "%s", best.outcome.plan->engine);
		snprintf(choice->reason, sizeof(choice->reason), "%s", adoption_reason(best));
	}
	return best.outcome;
}
