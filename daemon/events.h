/* libevent as weftd uses it. As with util/alloc.h, running out of memory ends the process. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

/* With precise timers: by default libevent rounds them to the kernel's tick. */
struct event_base *events_create_base(void);

/* The caller frees each event. A timer starts idle; the others are watched until freed. */
struct event *events_timer(struct event_base *base, event_callback_fn call, void *context);
struct event *events_every(struct event_base *base, uint64_t period_us, event_callback_fn call,
			   void *context);
/* `what` is EV_READ for a descriptor, or EV_SIGNAL for a signal's number. */
struct event *events_watch(struct event_base *base, int source, short what, event_callback_fn call,
			   void *context);
void events_start_timer(struct event *timer, uint64_t delay_us);

/* CLOCK_MONOTONIC. */
uint64_t events_now_us(void);
/* CLOCK_REALTIME. */
int64_t events_time_of_day_us(void);
