/* Traps: each is repressed, and then says what is stale. */
#pragma once

#include "fabric/view.h"
#include "sweep/survey.h"

struct traps {
	struct survey *survey;
	struct log_limit log;
	bool unexplained; /* One came from a LID that we do not know. */
};

/*
 * `packet` holds a whole Trap(Notice), and `view` says whose LID it came from. Returns that port if
 * we are master and know it, and otherwise NO_INDEX.
 */
uint32_t traps_receive(struct traps *traps, const struct view *view,
		       const struct mad_packet *packet);
