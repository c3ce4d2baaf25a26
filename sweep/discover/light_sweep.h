/*
 * The light sweep, which catches the changes that no trap announced. It polls each switch's
 * SwitchInfo, and pings mute nodes to see whether they are back. It runs beside the rounds and only
 * marks ports stale, so a silent node delays no repair.
 */
#pragma once

#include "sweep/survey.h"

struct light_sweep_pass {
	struct survey *survey;
	uint64_t started_us;
	uint32_t cursor; /* The next port to visit. */
	unsigned number, in_flight;
	bool running;
};

/* Starts zeroed but for the `survey` of each pass. */
struct light_sweep {
	struct light_sweep_pass polls, pings;

	bool polls_soon; /* Set it to have every switch polled within a second. */
};

/* Returns when to call it again. */
uint64_t light_sweep_run(struct light_sweep *light_sweep);
