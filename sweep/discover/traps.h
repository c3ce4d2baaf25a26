/*
 * Handles traps: represses each, marks what it says has changed as stale, and limits the work that
 * a storm of traps can cause.
 */
#pragma once

#include "fabric/view.h"
#include "sweep/survey.h"

struct traps {
	struct survey *survey;
	struct log_repeats log;
	bool unexplained; /* A trap came from a LID that we do not know. */

	struct guid_map counts; /* Traps by sender, since counted_since_us. */
	uint64_t counted_since_us;
	/* Senders in a storm, in this period and the one before. */
	struct index_list stormy, was_stormy;
};

void traps_release(struct traps *traps);
/* Call it regularly. It clears the problem of a sender whose storm is over. */
void traps_expire(struct traps *traps);

/*
 * Takes a Trap(Notice). `view` maps its source LID to a port. Returns that port if we are master
 * and know it, and otherwise NO_INDEX.
 */
uint32_t traps_receive(struct traps *traps, const struct view *view,
		       const struct mad_packet *packet, const struct trap_notice *notice);
