#include "daemon/event_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store_problems.h"
#include "fabric/names.h"
#include "util/alloc.h"

enum topic { CABLING, PROBLEMS, REPAIRS, DAEMON, TOPIC_COUNT };
enum { MESSAGE_SIZE = 1024, ADMIT_SECONDS = 60 };

static const char *const topic_names[] = { "links and switches", "problems", "repairs",
					   "the daemon" };

struct allowance {
	unsigned spent;
	uint64_t left_out;
	struct guid_map by_subject; /* Events in this period. */
};

struct chronicle {
	struct history *history;
	int64_t (*clock_us)(void);
	struct allowance allowances[TOPIC_COUNT];
	uint64_t seconds;
	enum sm_state state;
	bool subnet_up;
};

static void add(struct chronicle *chronicle, struct history_event *event)
{
	event->time_us = chronicle->clock_us();
	history_add(chronicle->history, event);
}

/* `subject` is 0 for none. */
static void record(struct chronicle *chronicle, enum topic topic, uint64_t subject,
		   struct history_event *event)
{
	struct allowance *allowance = &chronicle->allowances[topic];
	uint32_t count = guid_map_get(&allowance->by_subject, subject) + 1 ?: 1;

	if (allowance->spent == CHRONICLE_BURST || count > CHRONICLE_SUBJECT_BURST) {
		allowance->left_out++;
		return;
	}
	allowance->spent++;
	if (subject)
		guid_map_set(&allowance->by_subject, subject, count);
	add(chronicle, event);
}

static void admit_omissions(struct chronicle *chronicle)
{
	for (int topic = 0; topic < TOPIC_COUNT; topic++) {
		uint64_t *left_out = &chronicle->allowances[topic].left_out;
		char message[MESSAGE_SIZE];

		if (!*left_out)
			continue;
		snprintf(message, sizeof(message),
			 "%" PRIu64 " events about %s came too fast, and were left out", *left_out,
			 topic_names[topic]);
		add(chronicle, &(struct history_event){ .kind = "left-out", .message = message });
		*left_out = 0;
	}
}

void chronicle_tick(struct chronicle *chronicle)
{
	chronicle->seconds++;
	for (int topic = 0; topic < TOPIC_COUNT; topic++) {
		struct allowance *allowance = &chronicle->allowances[topic];

		if (allowance->spent && chronicle->seconds % CHRONICLE_SECONDS_PER_EVENT == 0)
			allowance->spent--;
		if (chronicle->seconds % CHRONICLE_SUBJECT_SECONDS == 0)
			guid_map_clear(&allowance->by_subject);
	}
	if (chronicle->seconds % ADMIT_SECONDS == 0)
		admit_omissions(chronicle);
}

void chronicle_check_store(struct chronicle *chronicle, struct problems *problems)
{
	struct error err;

	if (history_is_failing(chronicle->history, &err))
		problems_raise(problems, STORE_PROBLEM, UNSAVED_EVENTS,
			       "events are not being saved: %s", err.text);
	else
		problems_clear(problems, STORE_PROBLEM, UNSAVED_EVENTS);
}

struct chronicle *chronicle_create(struct history *history, int64_t (*clock_us)(void))
{
	struct chronicle *chronicle = xcalloc(1, sizeof(*chronicle));

	chronicle->history = history;
	chronicle->clock_us = clock_us;
	chronicle->state = SM_DISCOVERING;
	return chronicle;
}

void chronicle_destroy(struct chronicle *chronicle)
{
	if (!chronicle)
		return;
	admit_omissions(chronicle);
	for (int topic = 0; topic < TOPIC_COUNT; topic++)
		guid_map_clear(&chronicle->allowances[topic].by_subject);
	free(chronicle);
}

/* The result borrows `name`. */
static struct history_end end_of(const struct fabric *fabric, uint32_t port, struct label *name)
{
	*name = node_name(fabric, fabric->ports[port].node);
	return (struct history_end){ .guid = fabric_node_of(fabric, port)->guid,
				     .port_guid = fabric->ports[port].guid,
				     .name = name->text,
				     .port = fabric->ports[port].number };
}

static void record_link(struct chronicle *chronicle, const struct news *news)
{
	const struct fabric *fabric = news->fabric;
	const struct port *port = &fabric->ports[news->port];
	bool up = news->kind == NEWS_LINK_UP;
	char message[MESSAGE_SIZE], rate[32] = "";
	struct label from, to;

	if (up)
		snprintf(rate, sizeof(rate), ", %ux%s", port->lanes, link_speed_name(port->speed));
	snprintf(message, sizeof(message), "link %s: %s to %s%s", up ? "up" : news->why,
		 port_label(fabric, news->port).text, port_label(fabric, port->peer).text, rate);
	/* Either end may be the one that tells. */
	record(chronicle, CABLING, news->port > port->peer ? news->port : port->peer,
	       &(struct history_event){ .kind = up ? "link-up" : "link-down",
					.message = message,
					.from = end_of(fabric, news->port, &from),
					.to = end_of(fabric, port->peer, &to) });
}

static void record_switch(struct chronicle *chronicle, const struct news *news)
{
	bool up = news->kind == NEWS_SWITCH_UP;
	char message[MESSAGE_SIZE];
	struct label name;

	snprintf(message, sizeof(message), "switch %s: %s", up ? "up" : "gone",
		 port_label(news->fabric, news->port).text);
	record(chronicle, CABLING, fabric_node_of(news->fabric, news->port)->guid,
	       &(struct history_event){ .kind = up ? "switch-up" : "switch-gone",
					.message = message,
					.from = end_of(news->fabric, news->port, &name) });
}

static void record_repair(struct chronicle *chronicle, const struct news *news)
{
	char message[MESSAGE_SIZE];

	snprintf(message, sizeof(message),
		 "rerouted: %" PRIu64 " table blocks written, done %.1f ms after the first sign",
		 news->blocks, (double)news->took_us / 1000);
	record(chronicle, REPAIRS, 0,
	       &(struct history_event){ .kind = "repair",
					.message = message,
					.blocks = news->blocks,
					.took_us = news->took_us });
}

void chronicle_hear(void *listener, const struct news *news)
{
	if (news->kind == NEWS_REPAIR)
		record_repair(listener, news);
	else if (news->kind == NEWS_LINK_UP || news->kind == NEWS_LINK_DOWN)
		record_link(listener, news);
	else
		record_switch(listener, news);
}

void chronicle_problem(void *listener, const struct problem *problem, bool raised)
{
	uint64_t subject = problem->subject;
	char message[MESSAGE_SIZE];

	for (const char *letter = problem->kind; *letter; letter++)
		subject = subject * 31 + (uint8_t)*letter;
	snprintf(message, sizeof(message), "%s%s", raised ? "" : "resolved: ", problem->message);
	record(listener, PROBLEMS, subject,
	       &(struct history_event){ .kind = raised ? "problem" : "resolved",
					.message = message,
					.problem = problem->kind });
}

void chronicle_note(struct chronicle *chronicle, const char *kind, const char *message)
{
	record(chronicle, DAEMON, 0, &(struct history_event){ .kind = kind, .message = message });
}

void chronicle_follow(struct chronicle *chronicle, const struct sweep_status *status,
		      const struct fabric *fabric)
{
	char message[MESSAGE_SIZE];

	if (status->state != chronicle->state) {
		snprintf(message, sizeof(message), "%s: %s", sm_state_name(status->state),
			 status->reason);
		chronicle_note(chronicle, "state", message);
	}
	if (status->was_brought_up && !chronicle->subnet_up) {
		struct fabric_census census = fabric_census(fabric);

		snprintf(message, sizeof(message),
			 "subnet up: %u switches, %u hosts, %u links, in %.3f s", census.switches,
			 census.hosts, census.links, (double)status->last_sweep_us / 1e6);
		chronicle_note(chronicle, "subnet-up", message);
	}
	chronicle->state = status->state;
	chronicle->subnet_up = status->was_brought_up;
}
