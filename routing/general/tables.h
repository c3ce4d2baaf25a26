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
	const bool *tree; /* The spanning tree, whose turns are all admitted. */
	struct plan *plan;
	/* The entries to which each LID returns, in a row for each vertex. May be NULL. */
	struct plan *baseline;
	/* By LID: the switch that its entries lead to, or NO_INDEX; in `plan` and in `baseline`. */
	uint32_t *targets, *baseline_targets;
	const atomic_bool *cancelled; /* As in a routing_job. */
};

enum general_update {
	UPDATE_NEW_LIDS, /* No link has changed. */
	UPDATE_REPAIR,
	UPDATE_TO_BASELINE, /* Every LID starts again from its baseline entries. */
};

/*
 * Copies the columns of a solution for the same graph to the hosts' base LIDs and switches' LIDs.
 */
void general_tables_fill(const struct general_tables *tables, const struct solution *solution);
/*
 * For adoption: sets `targets` for each LID that has any entry, assuming that its entries are
 * right.
 */
void general_tables_claim(const struct general_tables *tables);
/* For adoption: admits the turns of the plan's entries, as far as possible. Needs no tree. */
void general_tables_admit(const struct general_tables *tables);
/* Routes every destination that needs it, and removes the entries of LIDs that are not in use. */
void general_tables_update(const struct general_tables *tables, enum general_update update);
