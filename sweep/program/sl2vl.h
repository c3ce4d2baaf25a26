/*
 * The switches' SL2VL tables. They carry the QoS classes, and a plan's lanes: every SL is mapped to
 * a VL of its turn's lane, so that no client can choose an unsafe one. A plan with one lane is safe
 * under any mapping, so without QoS nothing is read or written for it. The same holds for one link:
 * where a switch lacks or refuses these tables, its links are planned with one lane.
 */
#pragma once

#include "fabric/plan.h"
#include "sweep/survey.h"

enum { LANES_PALETTE = 253 };

enum lanes_step {
	LANES_READ, /* Turns in service whose table we do not know. */
	LANES_WRITE_FIRST, /* Those that the routes depend on, or a link that is about to come up.
			    */
	LANES_WRITE_ALL,
};

/* Starts zeroed but for `survey`. */
struct lanes {
	struct survey *survey;
	const struct plan *plan;
	struct switch_lanes *switches; /* By switch index. */
	size_t capacity;
	unsigned most_lanes; /* Of any plan so far, or that may have been laid before us. */
	bool is_inherited; /* Some switches were in service before we became master. */
	enum lanes_step step;

	/* A fabric has millions of tables and a handful of different ones, so each is kept once. */
	uint64_t palette[LANES_PALETTE];
	unsigned palette_size;
};

void lanes_release(struct lanes *lanes);
void lanes_forget_failures(struct lanes *lanes);
/* Call it when the plan, the links or the configuration may have changed. */
void lanes_reconsider(struct lanes *lanes);
/* Leaves one VL to the links of `copy` whose switches cannot be given lanes. Call it for each plan.
 */
void lanes_limit_links(struct lanes *lanes, struct fabric *copy);
/* Whether a switch has failed since then to take a table that the plan may rely on. */
bool lanes_need_new_limits(const struct lanes *lanes, const struct plan *plan);
/* Queues the step's SMPs, and borrows `plan` until they are done or detached. */
void lanes_start(struct lanes *lanes, const struct plan *plan, enum lanes_step step);
/* Whether the switch has every lane on which the plan's proof relies. */
bool lanes_are_safe(const struct lanes *lanes, const struct plan *plan, uint32_t sw);
/* Whether it has all its tables, but for those that it will not take. */
bool lanes_are_current(const struct lanes *lanes, const struct plan *plan, uint32_t sw);
/* How many switches have tables that they would not take. Ends the problems of the others. */
uint32_t lanes_unfinished(struct lanes *lanes, const struct plan *plan);
/* Gives `held` the lanes that the switches have, with plan's for the turns that do not matter. */
void lanes_snapshot(const struct lanes *lanes, const struct plan *plan, struct plan *held);
/* The modifier of the switch's next table that is known, from `*cursor` on. False at the end. */
bool lanes_next_known(const struct lanes *lanes, uint32_t sw, uint32_t *cursor, uint32_t *modifier);
/* Takes what a table was found to hold. Returns whether that is news. */
bool lanes_take_found(struct lanes *lanes, uint32_t sw, uint32_t modifier, const uint8_t *data);
/* 0 if it is not known. */
uint64_t lanes_recall(const struct lanes *lanes, uint32_t sw, unsigned in, unsigned out);
