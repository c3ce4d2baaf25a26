/* Puts what happens into words for the history, at a rate at which no storm displaces the rest. */
#pragma once

#include "fabric/fabric_event.h"
#include "store/history.h"
#include "sweep/status.h"
#include "util/problems.h"

/*
 * Links and switches, problems, repairs and the daemon's own affairs each have an allowance, which
 * grows back by one event every few seconds. One link, switch or problem has a smaller one too.
 */
enum {
	EVENT_LOG_BURST = 15000,
	EVENT_LOG_SECONDS_PER_EVENT = 10,
	EVENT_LOG_SUBJECT_BURST = 20,
	EVENT_LOG_SUBJECT_SECONDS = 600,
};

struct event_log;

/* Borrows the history. `clock_us` gives the time of day. */
struct event_log *event_log_create(struct history *history, int64_t (*clock_us)(void));
/* Accepts NULL. */
void event_log_destroy(struct event_log *event_log);

/* For struct witness, and for struct problems. */
void event_log_fabric_event(void *listener, const struct fabric_event *event);
void event_log_problem(void *listener, const struct problem *problem, bool raised);
/* Notes how the status differs from the last one. */
void event_log_follow(struct event_log *event_log, const struct sweep_status *status,
		      const struct fabric *fabric);
/* Something that the daemon itself did. */
void event_log_note(struct event_log *event_log, const char *kind, const char *message);
/* Raises or clears the problem that events are not being saved. */
void event_log_check_store(struct event_log *event_log, struct problems *problems);
/* Call once a second. */
void event_log_tick(struct event_log *event_log);
