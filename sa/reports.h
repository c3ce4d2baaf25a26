/*
 * Sends notices to their subscribers. Each subscription has one Report on its way at a time, so it
 * hears of events in order; subscriptions take turns; and the work of a tick is bounded.
 */
#pragma once

#include "sa/subscriptions.h"
#include "util/log.h"

enum { REPORT_ATTEMPTS = 4, REPORT_TIMEOUT_MS = 1000, REPORT_TICK_MS = 5, REPORTS_PER_TICK = 50 };

/* Starts zeroed, but for the two that it borrows. */
struct reports {
	struct sm_io *io;
	const struct recall *recall;
	struct subscriptions *subscriptions;

	uint64_t notices_seen, due_us, tick_ends_us;
	uint32_t sends_left, steps_left; /* In this tick. */
	uint32_t last_tid;
	size_t turn; /* The subscription that goes first in the next tick. */
	struct log_limit log_limit;
};

/* `view` has a plan. Returns when to call it again, unless a notice is added before. */
uint64_t reports_run(struct reports *reports, const struct view *view);
uint64_t reports_due(const struct reports *reports);
/* Takes a ReportResp. */
void reports_receive(struct reports *reports, const struct view *view,
		     const struct mad_packet *packet);
