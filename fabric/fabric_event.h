/* Changes of the fabric, which the sweep reports to the event history as soon as it finds them. */
#pragma once

#include "fabric/fabric.h"

enum fabric_event_kind {
	FABRIC_EVENT_LINK_UP,
	FABRIC_EVENT_LINK_DOWN,
	FABRIC_EVENT_SWITCH_UP,
	FABRIC_EVENT_SWITCH_GONE,
	FABRIC_EVENT_REPAIR
};

/* Valid only during the call. */
struct fabric_event {
	enum fabric_event_kind kind;
	const struct fabric *fabric;
	uint32_t port; /* One end of a link, which is still connected; or a switch's port 0. */
	const char *why; /* For a lost link: the words that follow "link", such as "down". */
	uint64_t blocks, took_us; /* For a repair: the LFT blocks written, and how long it took. */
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
