/* Traps: each is repressed, and then says what is stale. */
#pragma once

#include "fabric/view.h"
#include "sweep/survey.h"

struct traps {
	struct survey *survey;
	struct log_limit log;
	bool unexplained; /* One came from a LID that we do not know. */

	struct guid_map counts; /* By sender, since: */
	uint64_t counted_since_us;
	struct index_list stormy, was_stormy; /* In this period, and in the one before. */
};

void traps_release(struct traps *traps);
/* Call it now and then: it ends storms. */
void traps_expire(struct traps *traps);

/*
 * `packet` holds a whole Trap(Notice), and `view` says whose LID it came from. Returns that port if
 * we are master and know it, and otherwise NO_INDEX.
 */
uint32_t traps_receive(struct traps *traps, const struct view *view,
		       const struct mad_packet *packet, const struct trap_notice *notice);
