/*
 * Finds the switches in which NVIDIA's SM has left adaptive routing on, with Gets alone. Such a
 * switch does not forward by its LFT, whatever the LFT shows, and the first Set of the LFT may turn
 * adaptive routing off. So a switch is asked whenever its LFT is in doubt, before it is written to.
 */
#pragma once

#include "sweep/survey.h"

/* Starts zeroed but for `survey`. The findings are in survey_switch.adaptive. */
struct adaptive_search {
	struct survey *survey;
	struct index_list waiting; /* Switches that have yet to get their first Get. */
	uint32_t asking; /* The number of switches that are waiting or being asked. */
	uint32_t reported; /* Switches with the problem of adaptive routing. */
	uint64_t patience_us; /* Until when a round waits for the answers. */
	uint64_t next_us; /* When to ask again. */
};

void adaptive_release(struct adaptive_search *search);
void adaptive_ask(struct adaptive_search *search, uint32_t sw);
/* Asks each switch in service whose tables have been distrusted since it was last asked. */
void adaptive_ask_doubted(struct adaptive_search *search);
/* Asks again periodically, to notice a change. Returns when to call it again. */
uint64_t adaptive_run(struct adaptive_search *search);
/* Whether a round should wait for the answers. If so, lowers `*deadline`. */
bool adaptive_is_awaited(const struct adaptive_search *search, uint64_t *deadline);
/* A present switch that has any such feature on, or NO_INDEX. */
uint32_t adaptive_find(const struct survey *survey);
