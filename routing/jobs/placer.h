/*
 * Chooses the routes to one job's LIDs, beside the load that other jobs put on the links. It takes
 * one LID at a time, and finds the cheapest path for each switch that sends to that LID. A path's
 * cost is the contention that its flows meet in the patterns of traffic.h, with rings far ahead of
 * the rest.
 */
#pragma once

#include "routing/jobs/column.h"
#include "routing/jobs/footprint.h"

/* A job as the placer sees it. */
struct placement {
	const struct job *job;
	struct job_port *ports;
	/* By port of the job: the placer is to work on the routes to that port. */
	bool *is_due;
	bool has_kept_routes; /* placer_keep() has kept a path that is not the general one. */
	struct footprint footprint;
};

enum placer_task {
	PLACE_FIRST, /* The hosts are idle, so any route may move. */
	PLACE_AGAIN, /* The job is running, so a route moves only for a clear gain. */
	PLACE_RINGS, /* The same, and only for the sake of a ring. */
};

struct placer;

/*
 * The placer borrows its arguments, and writes `plan`. `holders` is as in idle_hosts.h. `erroring`
 * is a bit set of ports that routes should keep away from. `held` are the tables in the switches,
 * if they are safe beside the general solution; otherwise NULL. `held_lids` is by LID, and is 0
 * where they have that solution. `cancelled` may be NULL.
 */
struct placer *placer_create(const struct job_links *links, struct plan *plan,
			     const struct plan *held, const uint64_t *held_lids,
			     const uint64_t *holders, const uint64_t *erroring,
			     const atomic_bool *cancelled);
void placer_destroy(struct placer *placer);

/* Counts a job's footprint as load on the links. */
void placer_add_load(struct placer *placer, const struct footprint *footprint);
/* Whether a link of the job's ring is too slow, or has too much of the counted load. */
bool placer_ring_is_congested(const struct placer *placer, const struct footprint *footprint);

/*
 * Gives the job's flows to the due ports the paths that they have in `old`. A flow whose path is no
 * longer allowed takes the one with the least counted load, and its port stays due. That is quick
 * enough for a repair, since it does not look at the job's steps, nor renew its footprint.
 */
void placer_keep(struct placer *placer, struct placement *placement, const struct plan *old);
/*
 * Moves the routes to the due ports, and renews the job's footprint, which counts as load both
 * before and after.
 */
void placer_place(struct placer *placer, struct placement *placement, enum placer_task task);
