/*
 * The light sweep, which catches what no trap announced. It asks each switch whether a port has
 * changed, each other manager for its state, and whatever had stopped answering whether it is
 * back. It runs beside the sweep and only marks things stale, so a silent node delays no repair.
 */
#pragma once

#include "sweep/survey.h"

struct watch {
	struct survey *survey;
	uint64_t last_round_us;
	uint32_t cursor; /* The next port to look at. */
	unsigned in_flight;
	bool running;
	bool everything; /* This round asks every switch, and not only where there is doubt. */
	bool everything_next;
	uint64_t last_full_round_us;
};

/* The watch starts zeroed but for `survey`. Returns when to call it again. */
uint64_t watch_run(struct watch *watch);
/* Makes the next round, which is at most a second away, ask every switch. */
void watch_hurry(struct watch *watch);
