/*
 * The switches' SL2VL tables. They carry the QoS classes, and a plan's lanes: every SL is mapped to
 * a VL of its turn's lane, so that no client can choose an unsafe one. A plan with one lane is safe
 * under any mapping, so without QoS nothing is read or written for it.
 */
#pragma once

#include "fabric/plan.h"
#include "sweep/survey.h"

enum { LANES_PALETTE = 254 };

/* Starts zeroed but for `survey`. */
struct lanes {
	struct survey *survey;
	const struct plan *plan;
	struct switch_lanes *switches; /* By switch index. */
	size_t capacity;
	unsigned most_lanes; /* Of any plan so far, or that may have been laid before us. */
	bool is_inherited; /* Some switches were in service before we became master. */
	bool writing;

	/* A fabric has millions of tables and a handful of different ones, so each is kept once. */
	uint64_t palette[LANES_PALETTE];
	unsigned palette_size;
};

void lanes_release(struct lanes *lanes);
/* Call it when the plan, the links or the configuration may have changed. */
void lanes_reconsider(struct lanes *lanes);
/*
 * Each queues SMPs for `plan`, borrowed until the window has nothing pending: the first for turns
 * in service whose table we do not know, the second for turns that are not as planned.
 */
void lanes_read(struct lanes *lanes, const struct plan *plan);
void lanes_write(struct lanes *lanes, const struct plan *plan);
bool lanes_are_current(const struct lanes *lanes, const struct plan *plan, uint32_t sw);
/* Gives `held` the lanes that the switches have, with plan's for the turns that do not matter. */
void lanes_snapshot(const struct lanes *lanes, const struct plan *plan, struct plan *held);
/* 0 if it is not known. */
uint64_t lanes_recall(const struct lanes *lanes, uint32_t sw, unsigned in, unsigned out);
