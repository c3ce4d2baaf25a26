/*
 * Decides when a step of a round is over. A step waits for every agent that answers in the usual
 * time, but only briefly for slow or silent agents. Their Sets to ports go on beside later steps
 * and rounds. Their tables are left to the next round. This module also decides which switches are
 * lossy.
 */
#pragma once

#include "sweep/survey.h"

/* The shortest wait for slow agents, which is enough for their requests to be sent. */
#define SLOW_AGENTS_SHORT_WAIT_US MILLISECONDS(20)

/* Starts zeroed but for `survey`. */
struct slow_agents {
	struct survey *survey;
	uint64_t alone_since_us; /* Since when the step has waited only for slow agents; or 0. */
	struct index_list left_behind; /* Agents whose replies are still due. */
};

void slow_agents_release(struct slow_agents *slow_agents);
/*
 * Returns whether the step is over. Slow agents get `patience_us`, or only
 * SLOW_AGENTS_SHORT_WAIT_US if they are hosts or may be lossy. With NO_DEADLINE, only switches that
 * are frozen, out of service or perhaps lossy are left behind. Lowers `*deadline` to when to ask
 * again.
 */
bool slow_agents_end_step(struct slow_agents *slow_agents, uint64_t patience_us,
			  uint64_t *deadline);
/* Ends the step at once, and drops what it has not sent yet. */
void slow_agents_break_off(struct slow_agents *slow_agents);
/* Call it between rounds. Asks for a round when an agent that was left behind has caught up. */
void slow_agents_run(struct slow_agents *slow_agents);
/*
 * Whether the switch misses many SMPs through its own fault. If more than two switches miss that
 * many, the fault is elsewhere, and none counts.
 */
bool slow_agents_may_be_lossy(const struct survey *survey, uint32_t sw);
/*
 * Decides whether the switch is lossy: slow_agents_may_be_lossy() holds, and a step has had to
 * leave it behind. Call it as a round begins. Sets survey_switch.lossy, and returns it.
 */
bool slow_agents_judge_switch(struct slow_agents *slow_agents, uint32_t sw);
/* A slow or silent agent whose replies are due, or NO_INDEX. */
uint32_t slow_agents_awaited(const struct slow_agents *slow_agents);
/* Whether a table that traffic uses has a write or a read under way. */
bool slow_agents_hold_tables(const struct slow_agents *slow_agents);
