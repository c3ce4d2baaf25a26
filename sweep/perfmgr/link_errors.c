#include "sweep/perfmgr/link_errors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/io.h"
#include "util/alloc.h"

#define PROBLEM "link-errors"

enum {
	ERRORS_A_MINUTE = 10,
	/* For an audit: errors at one port, over an unknown time. Some counters stop at 15. */
	NOTABLE_TOTAL = 10,
	CALM_ROUNDS = 3, /* Readings without errors until the problem is cleared. */
	MAX_LISTED = 256, /* So that these problems do not crowd out other kinds. */
};

/*
 * The counters that point to the port's own cable. Discards, relay and remote errors have other
 * causes.
 */
static const struct {
	enum counter kind;
	const char *words;
} symptoms[] = {
	{ COUNTER_SYMBOL_ERRORS, "symbol errors" },
	{ COUNTER_LINK_RECOVERIES, "link recoveries" },
	{ COUNTER_RECEIVE_ERRORS, "receive errors" },
	{ COUNTER_LINK_INTEGRITY_ERRORS, "link integrity errors" },
	{ COUNTER_BUFFER_OVERRUNS, "buffer overruns" },
};

struct link_watch {
	/* In the previous reading. Losses are errors other than symbol errors. */
	bool had_errors, had_losses;
	/*
	 * Readings without errors that are still needed to clear the link's problem; 0 if it has
	 * none. Kept at the link's port with the lower index.
	 */
	uint8_t rounds_left;
};

/* Sound links have a symbol error now and then, and any link has a burst as it goes down. */
static bool is_erroring(struct link_watch *link_watch, const struct port_readings *port_readings)
{
	uint64_t errors = 0;

	for (size_t i = 0; i < ARRAY_SIZE(symptoms); i++)
		errors += port_readings->gains[symptoms[i].kind];

	bool has_losses = errors > port_readings->gains[COUNTER_SYMBOL_ERRORS];
	bool is_excused = port_readings->gains[COUNTER_LINK_DOWNS] && !link_watch->had_errors;
	bool are_many =
		errors * SECONDS(60) >= ERRORS_A_MINUTE * MAX(port_readings->span_us, SECONDS(60));
	bool persist = has_losses && link_watch->had_losses;

	link_watch->had_errors = are_many || has_losses;
	link_watch->had_losses = has_losses;
	return !is_excused && (are_many || persist);
}

/*
 * The count since the counter was last cleared if `in_total`, or else since the previous reading.
 */
static uint64_t count_of(const struct port_readings *port_readings, enum counter kind,
			 bool in_total)
{
	return in_total ? port_readings->last.values[kind] : port_readings->gains[kind];
}

/* Appends "; in 60 s, leaf3:19 counted 40 symbol errors, 2 receive errors", if it counted any. */
static void describe(char *text, size_t size, const struct fabric *fabric, uint32_t port,
		     const struct port_readings *port_readings, bool in_total)
{
	const char *comma = "";
	char span[32] = "since its last clearing";

	if (!in_total)
		snprintf(span, sizeof(span), "in %.0f s", (double)port_readings->span_us / 1e6);
	for (size_t i = 0; i < ARRAY_SIZE(symptoms); i++) {
		uint64_t count = count_of(port_readings, symptoms[i].kind, in_total);

		if (count && !*comma)
			snprintf(text + strlen(text), size - strlen(text), "; %s, %s:%u counted",
				 span, node_name(fabric, fabric->ports[port].node).text,
				 fabric->ports[port].number);
		if (count) {
			snprintf(text + strlen(text), size - strlen(text), "%s %" PRIu64 " %s",
				 comma, count, symptoms[i].words);
			comma = ",";
		}
	}
}

static void report(const struct fabric *fabric, const struct counter_totals *totals,
		   struct problems *problems, uint32_t port, bool in_total)
{
	uint32_t peer = fabric->ports[port].peer;
	char evidence[1200] = "";

	describe(evidence, sizeof(evidence), fabric, port, &totals->readings[port], in_total);
	describe(evidence, sizeof(evidence), fabric, peer, &totals->readings[peer], in_total);
	problems_raise(problems, PROBLEM, port, "the link from %s to %s has errors%s",
		       port_label(fabric, port).text, port_label(fabric, peer).text, evidence);
}

static void raise_problem(struct link_errors *errors, const struct fabric *fabric,
			  const struct counter_totals *totals, struct problems *problems,
			  uint32_t port)
{
	struct link_watch *link_watch = &errors->ports[port];

	if (!link_watch->rounds_left && errors->listed == MAX_LISTED)
		return;
	errors->listed += !link_watch->rounds_left;
	link_watch->rounds_left = CALM_ROUNDS;
	report(fabric, totals, problems, port, false);
}

void link_errors_judge(struct link_errors *errors, const struct fabric *fabric,
		       const struct counter_totals *totals, struct problems *problems)
{
	GROW(errors->ports, errors->capacity, fabric->port_count);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		struct link_watch *link_watch = &errors->ports[port];
		uint32_t peer = fabric->ports[port].peer;
		bool holds_link = peer != NO_INDEX && port < peer;
		bool here = holds_link && is_erroring(link_watch, &totals->readings[port]);
		bool there =
			holds_link && is_erroring(&errors->ports[peer], &totals->readings[peer]);

		if (peer == NO_INDEX)
			link_watch->had_errors = link_watch->had_losses = false;
		if (here || there) {
			raise_problem(errors, fabric, totals, problems, port);
		} else if (link_watch->rounds_left && (!holds_link || !--link_watch->rounds_left)) {
			link_watch->rounds_left = 0;
			errors->listed--;
			problems_clear(problems, PROBLEM, port);
		}
	}
}

void link_errors_judge_totals(const struct fabric *fabric, const struct counter_totals *totals,
			      struct problems *problems)
{
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;
		uint64_t errors = 0;

		for (size_t i = 0; peer != NO_INDEX && i < ARRAY_SIZE(symptoms); i++)
			errors += MIN(count_of(&totals->readings[port], symptoms[i].kind, true),
				      NOTABLE_TOTAL);
		if (errors >= NOTABLE_TOTAL)
			report(fabric, totals, problems, MIN(port, peer), true);
	}
}

void link_errors_release(struct link_errors *errors, struct problems *problems)
{
	if (problems && errors->listed)
		problems_clear_kind(problems, PROBLEM);
	free(errors->ports);
	*errors = (struct link_errors){ 0 };
}
