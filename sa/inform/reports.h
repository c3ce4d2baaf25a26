/*
 * Sends Notices to their subscribers, as Reports. A subscription has one Report outstanding at a
 * time, so it hears of events in order. Subscriptions take turns, and the work in each tick is
 * bounded.
 *
 * Linux after 6.12 lets an SA agent await 16 responses (core/mad.c). It holds further requests back
 * without starting their timeouts. So there are 16 slots for outstanding Reports, and retries and
 * Reports to unresponsive subscribers may use only some of them.
 */
#pragma once

#include "sa/inform/inform_info.h"
#include "util/log.h"

enum { REPORT_ATTEMPTS = 4, REPORT_TIMEOUT_MS = 1000, REPORT_TICK_MS = 5, REPORTS_PER_TICK = 50 };
enum { REPORTS_AWAITED = 16, REPORTS_AWAITED_AGAIN = 8, REPORTS_AWAITED_OF_UNRESPONSIVE = 2 };

struct awaited_report {
	uint64_t until_us; /* The slot is free from this time on. */
	uint32_t tid, lid;
};

/* Starts zeroed, except for `due_us` (NO_DEADLINE) and the three pointers, which it borrows. */
struct reports {
	struct sm_io *io;
	const struct attr_cache *attr_cache;
	struct subscriptions *subscriptions;

	uint64_t notices_seen, due_us, tick_ends_us;
	uint32_t sends_left, steps_left; /* What this tick may still do. */
	uint32_t last_tid;
	struct awaited_report awaited[REPORTS_AWAITED];
	bool lacks_slots; /* Some subscription is waiting for a slot in `awaited`. */
	size_t turn; /* The subscription that goes first in the next tick. */
	struct log_limit log_limit;
};

/* `view` must have a plan. Returns when to call it again, unless a Notice is added before. */
uint64_t reports_run(struct reports *reports, const struct view *view);
uint64_t reports_due(const struct reports *reports);
/* Takes a ReportResp. */
void reports_receive(struct reports *reports, const struct view *view,
		     const struct mad_packet *packet);
