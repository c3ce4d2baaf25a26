/* Changes of the fabric, which the sweep reports to the event history as soon as it finds them. */
#pragma once

#include "fabric/fabric.h"

enum fabric_event_kind {
	FABRIC_EVENT_LINK_UP,
	FABRIC_EVENT_LINK_DOWN,
	FABRIC_EVENT_SWITCH_UP,
	FABRIC_EVENT_SWITCH_GONE,
	FABRIC_EVENT_REPAIR,
	FABRIC_EVENT_FLAP, /* A link has gone down by itself, even if it is already up again. */
	FABRIC_EVENT_LIDS,
	FABRIC_EVENT_ISOLATED,
	FABRIC_EVENT_RETURNED, /* An isolated cable is in service again. */
};

/* If more ports than this change their LID at once, for one cause, they are summed up. */
enum { LID_CHANGES_LISTED = 20 };

struct lid_change {
	uint32_t port, old_lid;
	uint32_t new_lid; /* 0 if the port is left without a LID. */
};

/* Valid only during the call. */
struct fabric_event {
	enum fabric_event_kind kind;
	const struct fabric *fabric;
	uint32_t port; /* One end of a link, which is still connected; or a switch's port 0. */
	/*
	 * For a lost link: the words that follow "link", such as "down". For LIDs: the cause. For
	 * an isolated or returned cable, which may have no link: the whole message.
	 */
	const char *why;
	uint64_t blocks, took_us; /* For a repair: the LFT blocks written, and how long it took. */
	const struct lid_change *lid_changes;
	size_t lid_change_count;
};

/* Receives the events. A zeroed observer ignores them. */
struct observer {
	void (*hear)(void *listener, const struct fabric_event *event);
	void *listener;
};

static inline void observer_notify(const struct observer *observer,
				   const struct fabric_event *event)
{
	if (observer->hear)
		observer->hear(observer->listener, event);
}
