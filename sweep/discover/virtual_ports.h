/*
 * Finds the adapters in which NVIDIA's SM has left virtual ports Active, with Gets alone. weft
 * knows neither their LIDs nor their GIDs, so their SR-IOV functions lose service while weft is
 * master.
 */
#pragma once

#include "sweep/survey.h"

enum { VPORT_PROBES = 8 };

struct vport_probe {
	struct vport_search *search; /* NULL while this slot is free. */
	uint32_t top, live;
};

/* Starts zeroed but for `survey`. */
struct vport_search {
	struct survey *survey;
	bool is_wanted, is_running;
	uint64_t began_us, next_us;
	uint32_t cursor;
	struct vport_probe probes[VPORT_PROBES];
	uint32_t found; /* Ports with the problem of Active virtual ports. */
	uint32_t unanswered; /* Ports that did not answer in the last search. */
};

/* Has every Active adapter asked, by the next calls of vports_run(). */
void vports_request(struct vport_search *search);
/*
 * A standby searches periodically, and a master does while it finds any. Returns when to call it
 * again.
 */
uint64_t vports_run(struct vport_search *search);

static inline bool vports_are_unknown(const struct vport_search *search)
{
	return search->is_wanted || (search->is_running && !search->next_us);
}
