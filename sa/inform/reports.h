/*
 * Sends notices to their subscribers. Each subscription has one Report on its way at a time, so it
 * hears of events in order; subscriptions take turns; and the work of a tick is bounded.
 *
 * Linux after 6.12 lets an SA await 16 replies. It holds further requests back, without starting
 * their timeouts. So we keep to 16, and give only some of those to Reports that may go unanswered.
 */
#pragma once

#include "sa/inform/inform_info.h"
#include "util/log.h"

enum { REPORT_ATTEMPTS = 4, REPORT_TIMEOUT_MS = 1000, REPORT_TICK_MS = 5, REPORTS_PER_TICK = 50 };
enum { REPORTS_AWAITED = 16, REPORTS_AWAITED_AGAIN = 8, REPORTS_AWAITED_OF_UNRESPONSIVE = 2 };

struct awaited_report {
	uint64_t until_us; /* The place is free from then on. */
	uint32_t tid;
};

/* Starts zeroed, but for the two that it borrows. */
struct reports {
	struct sm_io *io;
	const struct attr_cache *attr_cache;
	struct subscriptions *subscriptions;

	uint64_t notices_seen, due_us, tick_ends_us;
	uint32_t sends_left, steps_left; /* In this tick. */
	uint32_t last_tid;
	struct awaited_report awaited[REPORTS_AWAITED];
	bool lacks_slots; /* Some subscription waits for a place among those. */
	size_t turn; /* The subscription that goes first in the next tick. */
	struct log_limit log_limit;
};

/* `view` has a plan. Returns when to call it again, unless a notice is added before. */
uint64_t reports_run(struct reports *reports, const struct view *view);
uint64_t reports_due(const struct reports *reports);
/* Takes a ReportResp. */
void reports_receive(struct reports *reports, const struct view *view,
		     const struct mad_packet *packet);
