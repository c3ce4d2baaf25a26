/*
 * When a step of a round is over. It waits for every node that answers in the usual time, and only
 * briefly for those that are slow or silent. Their writes to ports go on beside later steps and
 * rounds. Their tables are left until the next round, which takes up where this one stopped.
 */
#pragma once

#include "sweep/survey.h"

/* The least patience: their requests must at least have been sent. */
#define STRAGGLERS_HASTE_US MILLISECONDS(20)

/* Starts zeroed but for `survey`. */
struct stragglers {
	struct survey *survey;
	uint64_t alone_since_us; /* Since when the step has waited for stragglers only; or 0. */
	struct index_list left_behind; /* Agents whose replies are still due. */
};

void stragglers_release(struct stragglers *stragglers);
/*
 * Whether the step is over, once stragglers have had `patience_us`, or the least if they are hosts
 * or lossy. With NO_DEADLINE, only switches that are frozen or out of service are left behind.
 * Lowers `*deadline` to when to ask again.
 */
bool stragglers_end_step(struct stragglers *stragglers, uint64_t patience_us, uint64_t *deadline);
/* Ends the step at once, and drops what it has not sent yet. */
void stragglers_break_off(struct stragglers *stragglers);
/* Call it between rounds. Asks for one when a node that was left behind has caught up. */
void stragglers_run(struct stragglers *stragglers);
/* Call it as a round begins. Returns whether the switch is too lossy to be waited for. */
bool stragglers_judge_switch(struct stragglers *stragglers, uint32_t sw);
/* A slow or silent agent whose replies are due, or NO_INDEX. */
uint32_t stragglers_awaited(const struct stragglers *stragglers);
/* Whether a table that traffic uses has a write or a read under way. */
bool stragglers_hold_tables(const struct stragglers *stragglers);
