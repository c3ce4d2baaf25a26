/*
 * Tables that are partly the old ones and partly a plan's, and the dependencies that they
 * have at this very moment. An entry that has been replaced no longer stands in another's way.
 */
#pragma once

#include "routing/channels.h"

/* Whose lanes the switches have. While they are being written, each turn may have either. */
enum laning { HELD_LANES, PLANNED_LANES, EITHER_LANES, LANING_COUNT };

struct dependency {
	uint32_t from, to;
};

struct mixture {
	const struct fabric *fabric;
	const struct plan *held, *plan;
	uint32_t *lids, lid_count; /* Those whose entries may change. */
	uint64_t budget; /* Steps of work that are left. */

	/* The caller sets these five. */
	const atomic_bool *cancelled;
	struct plan *tables;
	const struct plan *goal; /* The plan, or tables on the way to it. */
	const struct plan *multicast; /* Only its trees count. */
	enum laning laning;

	struct channels *graph; /* As of the last mixture_survey(), and what was admitted since. */
	struct channels *steady[LANING_COUNT]; /* Of the other LIDs; made when first needed. */
	struct channels *blank[EITHER_LANES]; /* To look lanes up in. */
	struct dependency *news;
	size_t news_count, news_capacity;
};

/* Borrows all three. Both plans have a whole row for each present switch, and as many lanes. */
void mixture_init(struct mixture *mixture, const struct fabric *fabric, const struct plan *held,
		  const struct plan *plan);
void mixture_release(struct mixture *mixture);

/* Lets every LID change, and not only those that differ. */
void mixture_loosen(struct mixture *mixture);
/* Builds the graph anew. False if it has a cycle, or the budget is spent. */
bool mixture_survey(struct mixture *mixture);
/* Adds what the goal's entry would cause there, with all others as they are: all or nothing. */
bool mixture_admit(struct mixture *mixture, uint32_t sw, uint32_t lid);
/* Whether a turn into or out of the goal's entry there has another lane in the plan. */
bool mixture_meets_relaning(const struct mixture *mixture, uint32_t sw, uint32_t lid);
/* The switch to which `tables` send that LID from `sw`, or NO_INDEX. */
uint32_t mixture_next(const struct mixture *mixture, const struct plan *tables, uint32_t sw,
		      uint32_t lid);
