/*
 * When a step of a round is over. It waits for every node that answers in the usual time, and only
 * briefly for those that are slow or silent. Their writes to ports go on beside later steps and
 * rounds. Their tables are left until the next round, which takes up where this one stopped.
 */
#pragma once

#include "sweep/survey.h"

/* The least patience: their requests must at least have been sent. */
#define SLOW_AGENTS_HASTE_US MILLISECONDS(20)

/* Starts zeroed but for `survey`. */
struct slow_agents {
	struct survey *survey;
	uint64_t alone_since_us; /* Since when the step has waited for stragglers only; or 0. */
	struct index_list left_behind; /* Agents whose replies are still due. */
};

void slow_agents_release(struct slow_agents *slow_agents);
/*
 * Whether the step is over, once stragglers have had `patience_us`, or the least if they are hosts
 * or lossy. With NO_DEADLINE, only switches that are frozen or out of service are left behind.
 * Lowers `*deadline` to when to ask again.
 */
bool slow_agents_end_step(struct slow_agents *slow_agents, uint64_t patience_us,
			  uint64_t *deadline);
/* Ends the step at once, and drops what it has not sent yet. */
void slow_agents_break_off(struct slow_agents *slow_agents);
/* Call it between rounds. Asks for one when a node that was left behind has caught up. */
void slow_agents_run(struct slow_agents *slow_agents);
/*
 * Whether the switch misses many SMPs through its own fault. If more than two switches miss that
 * many, the fault is elsewhere, and none counts.
 */
bool slow_agents_may_be_lossy(const struct survey *survey, uint32_t sw);
/*
 * The one place that declares a switch lossy. A switch that may be lossy becomes so once a step has
 * had to leave it behind. Call it as a round begins. Sets survey_switch.lossy, and returns it.
 */
bool slow_agents_judge_switch(struct slow_agents *slow_agents, uint32_t sw);
/* A slow or silent agent whose replies are due, or NO_INDEX. */
uint32_t slow_agents_awaited(const struct slow_agents *slow_agents);
/* Whether a table that traffic uses has a write or a read under way. */
bool slow_agents_hold_tables(const struct slow_agents *slow_agents);
