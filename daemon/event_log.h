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
	CHRONICLE_BURST = 15000,
	CHRONICLE_SECONDS_PER_EVENT = 10,
	CHRONICLE_SUBJECT_BURST = 20,
	CHRONICLE_SUBJECT_SECONDS = 600,
};

struct chronicle;

/* Borrows the history. `clock_us` gives the time of day. */
struct chronicle *chronicle_create(struct history *history, int64_t (*clock_us)(void));
/* Accepts NULL. */
void chronicle_destroy(struct chronicle *chronicle);

/* For struct witness, and for struct problems. */
void chronicle_hear(void *listener, const struct news *news);
void chronicle_problem(void *listener, const struct problem *problem, bool raised);
/* Notes how the status differs from the last one. */
void chronicle_follow(struct chronicle *chronicle, const struct sweep_status *status,
		      const struct fabric *fabric);
/* Something that the daemon itself did. */
void chronicle_note(struct chronicle *chronicle, const char *kind, const char *message);
/* Raises or clears the problem that events are not being saved. */
void chronicle_check_store(struct chronicle *chronicle, struct problems *problems);
/* Call once a second. */
void chronicle_tick(struct chronicle *chronicle);
