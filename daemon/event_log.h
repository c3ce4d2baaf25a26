/*
 * Turns changes in the fabric, problems and the daemon's own actions into events for the history.
 * It limits their rate, so that a storm of one kind cannot push all others out.
 */
#pragma once

#include "fabric/fabric_event.h"
#include "fabric/problems.h"
#include "store/history.h"
#include "sweep/status.h"

/*
 * There are five topics: links and switches, LIDs, problems, repairs, and the daemon. Each topic
 * has a token bucket: it may record a burst of events, and then one event every few seconds. Each
 * single link, switch or problem has a smaller limit of its own.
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

/* Callbacks for struct observer and for struct problems. `listener` is the event log. */
void event_log_fabric_event(void *listener, const struct fabric_event *event);
void event_log_problem(void *listener, const struct problem *problem, bool raised);
/*
 * Records a change of the SM state, and that the subnet has come up. Once the sweep is idle, it
 * also records the links and switches that were held back.
 */
void event_log_follow(struct event_log *event_log, const struct sweep_status *status,
		      const struct fabric *fabric);
/* Records something that the daemon itself did. */
void event_log_note(struct event_log *event_log, const char *kind, const char *message);
/* Records the event, with the present time. No rate limit applies. */
void event_log_add(struct event_log *event_log, struct history_event *event);
/* Raises or clears the `store` problem for events that cannot be saved. */
void event_log_check_store(struct event_log *event_log, struct problems *problems);
/* Call once a second. */
void event_log_tick(struct event_log *event_log);
