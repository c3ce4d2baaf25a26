/*
 * A thin layer over libevent, which also measures how long each turn of the loop takes. As in
 * util/alloc.h, running out of memory ends the process.
 */
#pragma once

#include <event2/event.h>
#include <stdint.h>

/* The base has precise timers. By default, libevent would round them to the kernel's tick. */
struct event_base *loop_create_base(void);

/*
 * Waits for events, and runs all callbacks that are due. Sets `took_us` to the wall time from the
 * start of the first callback to the end of the last. Returns 0, or -1 with errno set.
 */
int loop_run_turn(struct event_base *base, uint64_t *took_us);
/*
 * A callback that libevent calls directly, such as one of evhttp's, must call this first so that
 * its time is measured.
 */
void loop_note_callback(void);

/*
 * The caller frees each event with loop_free(), which accepts NULL. Events from the next two
 * functions are not yet pending.
 */
struct event *loop_new(struct event_base *base, int source, short what, event_callback_fn call,
		       void *context);
struct event *loop_timer(struct event_base *base, event_callback_fn call, void *context);
/* Events from the next two functions keep firing until they are freed. */
struct event *loop_every(struct event_base *base, uint64_t period_us, event_callback_fn call,
			 void *context);
/* `what` is EV_READ for a descriptor, or EV_SIGNAL for a signal's number. */
struct event *loop_watch(struct event_base *base, int source, short what, event_callback_fn call,
			 void *context);
void loop_free(struct event *event);
void loop_start_timer(struct event *timer, uint64_t delay_us);

/* CLOCK_MONOTONIC. */
uint64_t loop_now_us(void);
/* CLOCK_REALTIME. */
int64_t loop_time_of_day_us(void);
