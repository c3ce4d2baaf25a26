/*
 * Turns links and switches that come and go into events. It holds them for a moment, so that a
 * switch, its links and the switches that went with it become one event. Its subjects are those
 * switches, and the links' other ends.
 */
#pragma once

#include "fabric/fabric_event.h"
#include "fabric/names.h"
#include "store/history_event.h"

/* Starts zeroed, and owns nothing after link_events_flush(). */
struct link_events {
	struct link_event *list;
	size_t count, capacity;
	int64_t first_us; /* The time of the oldest event in the list. */
};

/* Takes a link or a switch that has come up or gone down. */
void link_events_hold(struct link_events *events, const struct fabric_event *event,
		      int64_t time_us);
/*
 * Gives each event to `add`, in order, with a number that stands for its link or switch. The list
 * is empty by then.
 */
void link_events_flush(struct link_events *events,
		       void (*add)(void *context, uint64_t subject, struct history_event *event),
		       void *context);

/* A port as one end of an event. The result borrows `name`. */
struct history_end event_end(const struct fabric *fabric, uint32_t port, struct label *name);
