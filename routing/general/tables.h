/* Brings the forwarding tables of the `general` engine up to date, LID by LID. */
#pragma once

#include "fabric/plan.h"
#include "routing/destinations.h"
#include "routing/general/solve.h"

struct general_tables {
	const struct graph *graph;
	const struct destination *destinations;
	uint32_t destination_count;
	struct turns *turns;
	const bool *tree; /* Admitted. */
	struct plan *plan;
	/* Each LID's first entries, to which it returns, in a row for each vertex. May be NULL. */
	struct plan *baseline;
	/* By LID: the switch that the plan's entries lead to, or NO_INDEX; the same for `home`. */
	uint32_t *targets, *baseline_targets;
	const atomic_bool *cancelled; /* As in a routing_job. */
};

enum general_update {
	UPDATE_NEW_LIDS, /* No link has changed. */
	UPDATE_REPAIR,
	UPDATE_TO_BASELINE, /* Every LID starts again from its first entries. */
};

/* Gives the hosts' base LIDs and the switches' own the columns of a solution for the same net. */
void general_tables_fill(const struct general_tables *tables, const struct solution *solution);
/* Takes the plan's entries to lead to their destinations, where it has any, and sets `targets`. */
void general_tables_claim(const struct general_tables *tables);
/* Admits the turns of those entries, as far as they can be. Needs no tree. */
void general_tables_admit(const struct general_tables *tables);
/* Routes every destination that needs it, and takes away the entries of other LIDs. */
void general_tables_update(const struct general_tables *tables, enum general_update update);
