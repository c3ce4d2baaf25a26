/*
 * Event subscriptions: Set(InformInfo), and queries for InformInfoRecords. A subscription ends when
 * its endpoint leaves or restarts, or gets another LID.
 */
#pragma once

#include "fabric/journal.h"
#include "sa/inform/notices.h"
#include "sa/ownership.h"
#include "sa/query.h"
#include "sa/sync/rows.h"

enum { MAX_SUBSCRIPTIONS_OF_PORT = 256, MAX_SUBSCRIPTIONS = 1 << 17 };

struct subscription {
	struct owned_entry entry;
	uint8_t record[INFORM_RECORD_SIZE];
	struct subscriber subscriber;

	/* The number of the next notice to report; see sa/inform/notices.h. */
	uint64_t next_notice;
	uint64_t retry_us;
	uint32_t tid;
	uint8_t attempts; /* Reports sent for `next_notice`; 0 while none is outstanding. */
	bool is_unresponsive; /* Its last Report got no ReportResp, even after the retries. */
};

/* Starts zeroed, but for `notices`, which it borrows. Release it with owned_table_release(). */
struct subscriptions {
	struct owned_table table; /* Of struct subscription. */
	struct notices *notices;
	struct journal *journal; /* Borrowed. Every change is added to it. May be NULL. */
};

/* `record` is an InformInfoRecord, whose Enum is assigned here. Returns NULL past a limit. */
struct subscription *subscriptions_add(struct subscriptions *subscriptions, struct owner owner,
				       const uint8_t *record, const struct subscriber *subscriber);
void subscriptions_remove(struct subscriptions *subscriptions, struct subscription *subscription);

/* These answer Set of an InformInfo, and Get or GetTable of InformInfoRecords. */
int subscriptions_set(struct subscriptions *subscriptions, struct query *query);
int subscriptions_find(const struct subscriptions *subscriptions, struct query *query);

void subscriptions_prune(struct subscriptions *subscriptions, const struct view *view);
/* Whether the subscription asks for the notice, and its owner may see the notice. */
bool subscription_takes(const struct subscription *subscription, const struct notice *notice,
			const struct view *view);

static inline struct subscription *subscription_at(const struct subscriptions *subscriptions,
						   size_t index)
{
	return (struct subscription *)subscriptions->table.all[index];
}
