#include "sa/inform/reports.h"

#include <inttypes.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "sa/pkey_checks.h"

/* The most Notices to examine in one tick, over all subscriptions. */
enum { STEPS_PER_TICK = 20000 };
/* Retry only after the kernel's timeout: until then it refuses a second send with that TID. */
enum { RETRY_MS = REPORT_TIMEOUT_MS + 100 };

/* How many of the slots, from the first, the subscription's next Report may use. */
static unsigned slots_for(const struct subscription *subscription)
{
	if (subscription->is_unresponsive)
		return REPORTS_AWAITED_OF_UNRESPONSIVE;
	return subscription->attempts ? REPORTS_AWAITED_AGAIN : REPORTS_AWAITED;
}

/*
 * Returns the highest free slot, since retries can use only the low ones. If none is free, returns
 * the slot that will be free first.
 */
static struct awaited_report *find_slot(struct reports *reports, unsigned count, uint64_t now_us)
{
	struct awaited_report *best = &reports->awaited[--count];

	while (count-- && best->until_us > now_us)
		if (reports->awaited[count].until_us < best->until_us)
			best = &reports->awaited[count];
	return best;
}

/* We retry ourselves, since ibsim does not. A send that fails is treated as a lost Report. */
static void send_report(struct reports *reports, struct subscription *subscription,
			const struct notice *notice, const struct view *view, uint64_t now_us)
{
	struct mad_address address = subscription->subscriber.address;
	uint8_t mad[MAD_SIZE] = {
		[MAD_BASE_VERSION] = UMAD_BASE_VERSION,
		[MAD_CLASS] = UMAD_CLASS_SUBN_ADM,
		[MAD_CLASS_VERSION] = UMAD_SA_CLASS_VERSION,
		[MAD_METHOD] = UMAD_METHOD_REPORT,
	};

	if (!subscription->attempts++)
		subscription->tid = ++reports->last_tid;
	subscription->retry_us = now_us + MILLISECONDS(RETRY_MS);
	put32(mad + MAD_TID_LOW, subscription->tid);
	put16(mad + MAD_ATTRIBUTE, UMAD_ATTR_NOTICE);
	put16(mad + SA_ATTRIBUTE_OFFSET, NOTICE_SIZE / 8);
	memcpy(mad + SA_DATA, notice->bytes, NOTICE_SIZE);
	if (subscription->subscriber.pkey)
		own_key_index(reports->attr_cache, view, subscription->subscriber.pkey,
			      &address.pkey_index);
	reports->sends_left--;
	reports->io->send(reports->io, &(struct mad_packet){ address, mad, MAD_SIZE,
							     .timeout_ms = REPORT_TIMEOUT_MS });
}

static void move_on(struct subscription *subscription)
{
	subscription->next_notice++;
	subscription->attempts = 0;
}

static void skip_lost(struct reports *reports, struct subscription *subscription,
		      const struct view *view, uint64_t now_us)
{
	uint64_t start = notices_start(reports->subscriptions->notices);

	if (subscription->next_notice >= start)
		return;
	if (!subscription->is_unresponsive && log_limit_allows(&reports->log_limit, now_us))
		log_warning("%s has fallen behind with its Reports, and misses up to %" PRIu64,
			    endpoint_label(view->fabric, subscription->entry.owner.endpoint).text,
			    start - subscription->next_notice);
	subscription->next_notice = start;
	subscription->attempts = 0;
}

/* Returns when the subscription next needs attention. */
static uint64_t serve(struct reports *reports, struct subscription *subscription,
		      const struct view *view, uint64_t now_us)
{
	const struct notices *notices = reports->subscriptions->notices;

	if (subscription->attempts && now_us < subscription->retry_us)
		return subscription->retry_us;
	if (subscription->attempts == (subscription->is_unresponsive ? 1 : REPORT_ATTEMPTS)) {
		subscription->is_unresponsive = true;
		move_on(subscription);
	}
	skip_lost(reports, subscription, view, now_us);
	for (; subscription->next_notice < notices->end; move_on(subscription)) {
		const struct notice *notice = notices_get(notices, subscription->next_notice);

		if (!reports->sends_left || !reports->steps_left)
			return reports->tick_ends_us;
		reports->steps_left--;
		if (!subscription_takes(subscription, notice, view))
			continue;

		struct awaited_report *slot = find_slot(reports, slots_for(subscription), now_us);

		if (slot->until_us > now_us) {
			reports->lacks_slots = true;
			return slot->until_us;
		}
		send_report(reports, subscription, notice, view, now_us);
		*slot = (struct awaited_report){ subscription->retry_us, subscription->tid,
						 subscription->subscriber.address.lid };
		return subscription->retry_us;
	}
	return NO_DEADLINE;
}

static uint64_t serve_in_turn(struct reports *reports, const struct view *view, uint64_t now_us)
{
	size_t count = reports->subscriptions->table.count;
	uint64_t due_us = NO_DEADLINE;

	reports->lacks_slots = false;
	for (size_t i = 0; i < count; i++) {
		uint64_t room_us = find_slot(reports, REPORTS_AWAITED, now_us)->until_us;

		if (!reports->sends_left || !reports->steps_left)
			return reports->tick_ends_us;
		if (room_us > now_us) {
			reports->lacks_slots = true;
			return room_us;
		}

		struct subscription *next =
			subscription_at(reports->subscriptions, reports->turn++ % count);
		uint64_t next_us = serve(reports, next, view, now_us);

		due_us = MIN(due_us, next_us);
	}
	/*
	 * Rotate, or the same unresponsive subscribers would always get the few slots open to them.
	 */
	reports->turn += reports->lacks_slots;
	return due_us;
}

uint64_t reports_due(const struct reports *reports)
{
	bool has_changed = reports->notices_seen != reports->subscriptions->notices->end;

	return has_changed ? reports->tick_ends_us : MAX(reports->due_us, reports->tick_ends_us);
}

uint64_t reports_run(struct reports *reports, const struct view *view)
{
	uint64_t now_us = reports->io->now_us(reports->io);

	if (now_us >= reports_due(reports)) {
		reports->notices_seen = reports->subscriptions->notices->end;
		reports->tick_ends_us = now_us + MILLISECONDS(REPORT_TICK_MS);
		reports->sends_left = REPORTS_PER_TICK;
		reports->steps_left = STEPS_PER_TICK;
		reports->due_us = serve_in_turn(reports, view, now_us);
	}
	return reports_due(reports);
}

void reports_receive(struct reports *reports, const struct view *view,
		     const struct mad_packet *packet)
{
	uint32_t endpoint = view_endpoint_by_lid(view, packet->address.lid);
	uint64_t now_us = reports->io->now_us(reports->io);

	for (unsigned i = 0; i < REPORTS_AWAITED; i++)
		if (reports->awaited[i].tid == get32(packet->bytes + MAD_TID_LOW) &&
		    reports->awaited[i].lid == packet->address.lid)
			reports->awaited[i].until_us = 0;
	if (reports->lacks_slots)
		reports->due_us = now_us;
	if (endpoint == NO_INDEX)
		return;
	for (struct owned_entry *entry = owned_table_of(&reports->subscriptions->table,
							view->fabric->endpoints[endpoint].guid);
	     entry; entry = entry->next_of_owner) {
		struct subscription *subscription = (struct subscription *)entry;

		if (!subscription->attempts ||
		    subscription->tid != get32(packet->bytes + MAD_TID_LOW))
			continue;
		subscription->is_unresponsive = false;
		move_on(subscription);

		/* Send its next Report at once, unless other subscriptions wait for a slot. */
		uint64_t next_us =
			reports->lacks_slots ? now_us : serve(reports, subscription, view, now_us);

		reports->due_us = MIN(reports->due_us, next_us);
		return;
	}
}
