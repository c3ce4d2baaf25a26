#include "daemon/loop.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "mad/io.h"
#include "util/alloc.h"
#include "util/log.h"

static void require(bool succeeded)
{
	if (succeeded)
		return;
	log_error("the event loop is out of resources: %s", strerror(errno));
	abort();
}

struct event_base *loop_create_base(void)
{
	struct event_config *config = event_config_new();
	struct event_base *base;

	require(config);
	event_config_set_flag(config,
			      EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
	base = event_base_new_with_config(config);
	event_config_free(config);
	require(base);
	return base;
}

/*
 * libevent does not tell us when it stops waiting, so the first callback of each turn notes the
 * time.
 */
static _Thread_local uint64_t turn_began_us;

struct callback {
	event_callback_fn call;
	void *context;
};

void loop_note_callback(void)
{
	turn_began_us = turn_began_us ?: loop_now_us();
}

static void on_event(evutil_socket_t source, short what, void *argument)
{
	const struct callback *callback = argument;

	loop_note_callback();
	callback->call(source, what, callback->context);
}

int loop_run_turn(struct event_base *base, uint64_t *took_us)
{
	turn_began_us = 0;

	int rc = event_base_loop(base, EVLOOP_ONCE);

	*took_us = turn_began_us ? loop_now_us() - turn_began_us : 0;
	return rc < 0 ? -1 : 0;
}

struct event *loop_new(struct event_base *base, int source, short what, event_callback_fn call,
		       void *context)
{
	struct callback *callback =
		xmemdup(&(struct callback){ call, context }, 1, sizeof(*callback));
	struct event *event = event_new(base, source, what, on_event, callback);

	require(event);
	return event;
}

void loop_free(struct event *event)
{
	if (!event)
		return;
	free(event_get_callback_arg(event));
	event_free(event);
}

struct event *loop_timer(struct event_base *base, event_callback_fn call, void *context)
{
	return loop_new(base, -1, 0, call, context);
}

struct event *loop_every(struct event_base *base, uint64_t period_us, event_callback_fn call,
			 void *context)
{
	struct event *timer = loop_new(base, -1, EV_PERSIST, call, context);

	loop_start_timer(timer, period_us);
	return timer;
}

struct event *loop_watch(struct event_base *base, int source, short what, event_callback_fn call,
			 void *context)
{
	struct event *event = loop_new(base, source, what | EV_PERSIST, call, context);

	require(event_add(event, NULL) == 0);
	return event;
}

void loop_start_timer(struct event *timer, uint64_t delay_us)
{
	struct timeval delay = { delay_us / SECONDS(1), delay_us % SECONDS(1) };

	require(event_add(timer, &delay) == 0);
}

uint64_t loop_now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return SECONDS(now.tv_sec) + now.tv_nsec / 1000;
}

int64_t loop_time_of_day_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
