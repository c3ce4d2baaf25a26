#include "daemon/event_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/link_events.h"
#include "daemon/store_problems.h"
#include "fabric/names.h"
#include "store/event_subjects.h"
#include "util/alloc.h"

enum topic { CABLING, LIDS, PROBLEMS, REPAIRS, DAEMON, TOPIC_COUNT };
enum { MESSAGE_SIZE = 1024, LEFT_OUT_SECONDS = 60 };
/* An event that sums up changes of LID counts as one event for each so many ports. */
enum { LID_CHANGES_PER_EVENT = 32 };
/* A problem's event has this many of its places as subjects, which covers some lost switches. */
enum { MAX_PLACES = 512 };
/* A tick releases the held events only if the oldest is this old, so that it splits no burst. */
enum { LEAST_HOLD_US = 250000 };

static const char *const topic_names[] = { "links and switches", "LIDs", "problems", "repairs",
					   "the daemon" };

struct allowance {
	unsigned spent;
	uint64_t left_out;
	/* The number of events for each subject in the current period. */
	struct guid_map by_subject;
};

struct event_log {
	struct history *history;
	int64_t (*clock_us)(void);
	struct allowance allowances[TOPIC_COUNT];
	struct link_events held;
	uint64_t seconds;
	enum sm_state state;
	bool subnet_up;
};

/* Counts an event against the rate limits. `subject` is 0 if the event has none. */
static bool is_within_limits(struct event_log *event_log, enum topic topic, uint64_t subject)
{
	struct allowance *allowance = &event_log->allowances[topic];
	uint32_t count = guid_map_get(&allowance->by_subject, subject) + 1 ?: 1;

	if (allowance->spent == EVENT_LOG_BURST || count > EVENT_LOG_SUBJECT_BURST) {
		allowance->left_out++;
		return false;
	}
	allowance->spent++;
	if (subject)
		guid_map_set(&allowance->by_subject, subject, count);
	return true;
}

static void add_held(void *context, uint64_t subject, struct history_event *event)
{
	struct event_log *event_log = context;

	if (is_within_limits(event_log, CABLING, subject))
		history_add(event_log->history, event);
}

static void release_held(struct event_log *event_log)
{
	if (event_log->held.count)
		link_events_flush(&event_log->held, add_held, event_log);
}

/* The held events go first, so that the history stays in order. */
void event_log_add(struct event_log *event_log, struct history_event *event)
{
	release_held(event_log);
	event->time_us = event_log->clock_us();
	history_add(event_log->history, event);
}

static void add_within_limits(struct event_log *event_log, enum topic topic, uint64_t subject,
			      struct history_event *event)
{
	if (is_within_limits(event_log, topic, subject))
		event_log_add(event_log, event);
}

static void report_left_out(struct event_log *event_log)
{
	for (int topic = 0; topic < TOPIC_COUNT; topic++) {
		uint64_t *left_out = &event_log->allowances[topic].left_out;
		char message[MESSAGE_SIZE];

		if (!*left_out)
			continue;
		snprintf(message, sizeof(message),
			 "%" PRIu64 " events about %s came too fast, and were left out", *left_out,
			 topic_names[topic]);
		event_log_add(event_log,
			      &(struct history_event){ .kind = "left-out", .message = message });
		*left_out = 0;
	}
}

void event_log_tick(struct event_log *event_log)
{
	if (llabs(event_log->clock_us() - event_log->held.first_us) >= LEAST_HOLD_US)
		release_held(event_log);
	event_log->seconds++;
	for (int topic = 0; topic < TOPIC_COUNT; topic++) {
		struct allowance *allowance = &event_log->allowances[topic];

		if (allowance->spent && event_log->seconds % EVENT_LOG_SECONDS_PER_EVENT == 0)
			allowance->spent--;
		if (event_log->seconds % EVENT_LOG_SUBJECT_SECONDS == 0)
			guid_map_clear(&allowance->by_subject);
	}
	if (event_log->seconds % LEFT_OUT_SECONDS == 0)
		report_left_out(event_log);
}

void event_log_check_store(struct event_log *event_log, struct problems *problems)
{
	struct error err;

	if (history_is_failing(event_log->history, &err))
		problems_raise(problems, STORE_PROBLEM, UNSAVED_EVENTS,
			       "events are not being saved: %s", err.text);
	else
		problems_clear(problems, STORE_PROBLEM, UNSAVED_EVENTS);
}

struct event_log *event_log_create(struct history *history, int64_t (*clock_us)(void))
{
	struct event_log *event_log = xcalloc(1, sizeof(*event_log));

	event_log->history = history;
	event_log->clock_us = clock_us;
	event_log->state = SM_DISCOVERING;
	return event_log;
}

void event_log_destroy(struct event_log *event_log)
{
	if (!event_log)
		return;
	release_held(event_log);
	report_left_out(event_log);
	for (int topic = 0; topic < TOPIC_COUNT; topic++)
		guid_map_clear(&event_log->allowances[topic].by_subject);
	free(event_log);
}

static void add_repair_event(struct event_log *event_log, const struct fabric_event *event)
{
	char message[MESSAGE_SIZE];

	snprintf(message, sizeof(message),
		 "rerouted: %" PRIu64 " table blocks written, done %.1f ms after the first sign",
		 event->blocks, (double)event->took_us / 1000);
	add_within_limits(event_log, REPAIRS, 0,
			  &(struct history_event){ .kind = "repair",
						   .message = message,
						   .blocks = event->blocks,
						   .took_us = event->took_us });
}

static void add_lid_subject(struct event_subjects *subjects, const struct fabric *fabric,
			    const struct lid_change *change)
{
	event_subjects_add(subjects,
			   &(struct event_subject){ fabric_node_of(fabric, change->port)->guid,
						    fabric->ports[change->port].number,
						    change->old_lid, .new_lid = change->new_lid });
}

static void add_lid_event(struct event_log *event_log, const struct fabric_event *event,
			  const struct lid_change *change)
{
	char message[MESSAGE_SIZE], details[MESSAGE_SIZE];
	struct label name;

	snprintf(message, sizeof(message), "%s goes from LID %u to %u: %s",
		 port_label(event->fabric, change->port).text, change->old_lid, change->new_lid,
		 event->why);
	snprintf(details, sizeof(details), "{\"old_lid\":%u,\"new_lid\":%u,\"cause\":\"%s\"}",
		 change->old_lid, change->new_lid, event->why);
	add_within_limits(
		event_log, LIDS, (uint64_t)change->port + 1,
		&(struct history_event){ .kind = "lid-change",
					 .message = message,
					 .from = event_end(event->fabric, change->port, &name),
					 .details = details });
}

/* The one event has every port as a subject, with both its LIDs. */
static void add_lid_summary(struct event_log *event_log, const struct fabric_event *event)
{
	struct allowance *allowance = &event_log->allowances[LIDS];
	char message[MESSAGE_SIZE], details[MESSAGE_SIZE];
	struct event_subjects subjects = { 0 };
	size_t count = event->lid_change_count;

	for (size_t i = 0; i < count; i++)
		add_lid_subject(&subjects, event->fabric, &event->lid_changes[i]);
	snprintf(message, sizeof(message), "%zu ports get another LID: %s", count, event->why);
	snprintf(details, sizeof(details), "{\"ports\":%zu,\"cause\":\"%s\"}", count, event->why);
	add_within_limits(event_log, LIDS, 0,
			  &(struct history_event){ .kind = "lid-change",
						   .message = message,
						   .details = details,
						   .subjects = subjects.text });
	allowance->spent = MIN(allowance->spent + count / LID_CHANGES_PER_EVENT, EVENT_LOG_BURST);
	free(subjects.text);
}

static void add_lid_events(struct event_log *event_log, const struct fabric_event *event)
{
	if (event->lid_change_count > LID_CHANGES_LISTED)
		add_lid_summary(event_log, event);
	else
		for (size_t i = 0; i < event->lid_change_count; i++)
			add_lid_event(event_log, event, &event->lid_changes[i]);
}

/* Isolation has limits of its own, so these events need none. */
static void add_isolation_event(struct event_log *event_log, const struct fabric_event *event)
{
	uint32_t peer = event->fabric->ports[event->port].last_peer;
	struct label from, to;
	struct history_event entry = {
		.kind = event->kind == FABRIC_EVENT_ISOLATED ? "isolated" : "returned",
		.message = event->why,
		.from = event_end(event->fabric, event->port, &from),
	};

	if (peer != NO_INDEX)
		entry.to = event_end(event->fabric, peer, &to);
	event_log_add(event_log, &entry);
}

void event_log_fabric_event(void *listener, const struct fabric_event *event)
{
	struct event_log *event_log = listener;

	switch (event->kind) {
	case FABRIC_EVENT_LINK_UP:
	case FABRIC_EVENT_LINK_DOWN:
	case FABRIC_EVENT_SWITCH_UP:
	case FABRIC_EVENT_SWITCH_GONE:
		link_events_hold(&event_log->held, event, event_log->clock_us());
		break;
	case FABRIC_EVENT_REPAIR:
		add_repair_event(listener, event);
		break;
	case FABRIC_EVENT_LIDS:
		add_lid_events(listener, event);
		break;
	case FABRIC_EVENT_ISOLATED:
	case FABRIC_EVENT_RETURNED:
		add_isolation_event(listener, event);
		break;
	case FABRIC_EVENT_FLAP:
		break;
	}
}

static void add_end_subject(struct event_subjects *subjects, const struct problem_end *end)
{
	if (end->guid)
		event_subjects_add(subjects,
				   &(struct event_subject){ end->guid, .port = end->port });
}

void event_log_problem(void *listener, const struct problem *problem, bool raised)
{
	uint64_t subject = problem->subject;
	struct event_subjects subjects = { 0 };
	struct problem_place first =
		problem->places.count ? problem->places.list[0] : (struct problem_place){ 0 };
	char message[MESSAGE_SIZE], details[MESSAGE_SIZE];

	snprintf(details, sizeof(details), "{\"severity\":\"%s\"}",
		 severity_name(problem->severity));
	for (const char *letter = problem->kind; *letter; letter++)
		subject = subject * 31 + (uint8_t)*letter;
	for (size_t i = 0; i < MIN(problem->places.count, MAX_PLACES); i++) {
		add_end_subject(&subjects, &problem->places.list[i].at);
		add_end_subject(&subjects, &problem->places.list[i].peer);
	}
	snprintf(message, sizeof(message), "%s%s", raised ? "" : "resolved: ", problem->message);
	add_within_limits(
		listener, PROBLEMS, subject,
		&(struct history_event){
			.kind = raised ? "problem" : "resolved",
			.message = message,
			.problem = problem->kind,
			.from = { first.at.guid, .name = first.at.name, .port = first.at.port },
			.to = { first.peer.guid, .name = first.peer.name, .port = first.peer.port },
			.details = details,
			.subjects = subjects.text });
	free(subjects.text);
}

void event_log_note(struct event_log *event_log, const char *kind, const char *message)
{
	add_within_limits(event_log, DAEMON, 0,
			  &(struct history_event){ .kind = kind, .message = message });
}

void event_log_follow(struct event_log *event_log, const struct sweep_status *status,
		      const struct fabric *fabric)
{
	char message[MESSAGE_SIZE];

	if (status->is_idle)
		release_held(event_log);
	if (status->state != event_log->state) {
		snprintf(message, sizeof(message), "%s: %s", sm_state_name(status->state),
			 status->reason);
		event_log_note(event_log, "state", message);
	}
	if (status->was_brought_up && !event_log->subnet_up) {
		struct fabric_census census = fabric_census(fabric);

		snprintf(message, sizeof(message),
			 "subnet up: %u switches, %u adapter ports, %u links, in %.3f s",
			 census.switches, census.hosts, census.links,
			 (double)status->last_sweep_us / 1e6);
		event_log_note(event_log, "subnet-up", message);
	}
	event_log->state = status->state;
	event_log->subnet_up = status->was_brought_up;
}
