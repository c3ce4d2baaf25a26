#include "sweep/perfmgr/link_errors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/io.h"
#include "util/alloc.h"

enum {
	ERRORS_A_MINUTE = 10,
	/* For an audit: errors at one port, over an unknown time. Some counters stop at 15. */
	NOTABLE_TOTAL = 10,
	CALM_ROUNDS = 3, /* Readings without errors until the problem is cleared. */
	/* A switch is the likely cause if this many of its links, and one in so many, have errors.
	 */
	MANY_LINKS = 4,
	SHARE_OF_LINKS = 4,
	MAX_LISTED = 256, /* So that these problems do not crowd out other kinds. */
};

/*
 * The counters that point to the port's own cable. Discards, relay and remote errors have other
 * causes. A receive error is one lost packet. A recovery, or a threshold that was exceeded, stops
 * the link for a moment, and counts as several. A symbol error need not have hit a packet.
 */
static const struct {
	enum counter kind;
	unsigned losses;
	const char *words;
} symptoms[] = {
	{ COUNTER_SYMBOL_ERRORS, 0, "symbol errors" },
	{ COUNTER_LINK_RECOVERIES, 5, "link recoveries" },
	{ COUNTER_RECEIVE_ERRORS, 1, "receive errors" },
	{ COUNTER_LINK_INTEGRITY_ERRORS, 5, "link integrity errors" },
	{ COUNTER_BUFFER_OVERRUNS, 5, "buffer overruns" },
};

struct link_watch {
	/* In the previous reading. Losses are errors other than symbol errors. */
	bool had_errors, had_losses;
	/*
	 * Readings without errors that are still needed to clear the link's problem; 0 if it has
	 * none. Kept at the link's port with the lower index.
	 */
	uint8_t rounds_left;
	uint64_t judged_us; /* The time of the last reading that has been judged. */
};

static bool are_many(uint64_t count, uint64_t span_us)
{
	return count * SECONDS(60) >= ERRORS_A_MINUTE * MAX(span_us, SECONDS(60));
}

/*
 * Judges one end of a link. Sound links have a symbol error now and then, and any link has a burst
 * as it goes down. Sets `*is_excused` for such a burst.
 */
static enum link_finding judge_end(struct link_errors *watches, const struct counter_totals *totals,
				   uint32_t port, bool *is_excused)
{
	struct link_watch *link_watch = &watches->ports[port];
	const struct port_readings *port_readings = &totals->readings[port];
	uint64_t read_us = totals->counters.ports[port].read_us, errors = 0, losses = 0;

	if (port_readings->span_us && read_us == link_watch->judged_us)
		return LINK_CALM;
	link_watch->judged_us = read_us;
	for (size_t i = 0; i < ARRAY_SIZE(symptoms); i++) {
		errors += port_readings->gains[symptoms[i].kind];
		losses += (uint64_t)port_readings->gains[symptoms[i].kind] * symptoms[i].losses;
	}

	bool went_down = port_readings->gains[COUNTER_LINK_DOWNS] && !link_watch->had_errors;
	bool has_many = are_many(errors, port_readings->span_us);
	bool persist = losses && link_watch->had_losses;

	link_watch->had_errors = has_many || losses;
	link_watch->had_losses = losses;
	*is_excused |= went_down;
	if (went_down)
		return LINK_CALM;
	if (are_many(losses, port_readings->span_us))
		return LINK_MANY_LOSSES;
	if (!has_many && !persist)
		return LINK_CALM;
	return losses ? LINK_FEW_LOSSES : LINK_NO_LOSSES;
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
				 span, node_plain_name(fabric, fabric->ports[port].node).text,
				 fabric->ports[port].number);
		if (count) {
			snprintf(text + strlen(text), size - strlen(text), "%s %" PRIu64 " %s",
				 comma, count, symptoms[i].words);
			comma = ",";
		}
	}
}

struct counts {
	char text[1200];
};

static struct counts counts_of(const struct fabric *fabric, const struct counter_totals *totals,
			       uint32_t port, bool in_total)
{
	uint32_t peer = fabric->ports[port].peer;
	struct counts counts = { "" };

	describe(counts.text, sizeof(counts.text), fabric, port, &totals->readings[port], in_total);
	describe(counts.text, sizeof(counts.text), fabric, peer, &totals->readings[peer], in_total);
	return counts;
}

/* A host's cable carries traffic even if its switch is drained. */
static enum severity severity_of(const struct drains *drains, const struct fabric *fabric,
				 uint32_t port)
{
	const uint32_t ends[] = { port, fabric->ports[port].last_peer };

	if (!drains || !fabric_is_switch_port(fabric, ends[0]) ||
	    !fabric_is_switch_port(fabric, ends[1]))
		return SEVERITY_WARNING;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (drains_find(drains, fabric, ends[i]) != NO_INDEX ||
		    drains_find(drains, fabric, fabric_end_port_of(fabric, ends[i])) != NO_INDEX)
			return SEVERITY_NOTICE;
	return SEVERITY_WARNING;
}

/* `since_us` is 0 unless the problem began under another master. */
static void report(const struct drains *drains, const struct fabric *fabric,
		   struct problems *problems, uint32_t port, int64_t since_us, const char *counts)
{
	struct problem_details details = { .severity = severity_of(drains, fabric, port),
					   .since_us = since_us };

	problems_raise_at(problems, LINK_ERRORS, port, details,
			  "the link from %s to %s has errors%s", port_label(fabric, port).text,
			  port_label(fabric, fabric->ports[port].peer).text, counts);
}

/* Switches */

/* Returns the switch at that end of the link which has more links with errors, or NO_INDEX. */
static uint32_t suspected_switch(const struct fabric *fabric, const unsigned *counts, uint32_t port)
{
	uint32_t here = fabric_switch_of(fabric, port),
		 there = fabric_switch_of(fabric, fabric->ports[port].last_peer);

	return here == NO_INDEX || (there != NO_INDEX && counts[there] > counts[here]) ? there
										       : here;
}

/* Returns whether the switch has the problem. `counts` has the links with errors, by switch. */
static bool judge_switch(const struct fabric *fabric, struct problems *problems,
			 const unsigned *counts, uint32_t sw)
{
	const struct node *node = fabric_switch_node(fabric, sw);
	struct problem_details details = { .severity = SEVERITY_NOTICE, .since_us = INT64_MAX };
	unsigned links = 0, bad = 0;

	problem_places_add_port(&details.places, fabric, node->first_port);
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t peer = fabric->ports[port].last_peer, lower = MIN(port, peer);
		const struct problem *link = problems_find(problems, LINK_ERRORS, lower);

		links += peer != NO_INDEX;
		if (!link || suspected_switch(fabric, counts, lower) != sw)
			continue;
		bad++;
		details.severity = MIN(details.severity, link->severity);
		details.since_us = MIN(details.since_us, link->since_us);
		problem_places_add_port(&details.places, fabric, port);
	}
	if (bad < MANY_LINKS || bad * SHARE_OF_LINKS < links) {
		problem_places_release(&details.places);
		return false;
	}
	problems_raise_at(problems, SWITCH_ERRORS, sw, details,
			  "the switch %s has errors on %u of its %u links, and is their likely "
			  "cause%s",
			  port_label(fabric, node->first_port).text, bad, links,
			  details.severity == SEVERITY_NOTICE ? "; they are drained" : "");
	return true;
}

void link_errors_review(struct link_errors *errors, const struct fabric *fabric,
			struct problems *problems)
{
	unsigned *counts = xcalloc(fabric->switch_count, sizeof(*counts));
	struct guid_map raised = { 0 };

	for (size_t i = 0; errors->listed && i < problems->count; i++) {
		const struct problem *link = &problems->list[i];

		if (strcmp(link->kind, LINK_ERRORS) != 0)
			continue;

		const uint32_t ends[] = { link->subject, fabric->ports[link->subject].last_peer };
		struct problem_details details = { .severity = severity_of(errors->drains, fabric,
									   ends[0]) };

		for (size_t end = 0; end < ARRAY_SIZE(ends); end++)
			if (fabric_is_switch_port(fabric, ends[end]))
				counts[fabric_switch_of(fabric, ends[end])]++;
		if (details.severity != link->severity)
			problems_raise_at(problems, LINK_ERRORS, ends[0], details, "%s",
					  link->message);
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (counts[sw] >= MANY_LINKS && judge_switch(fabric, problems, counts, sw))
			guid_map_set(&raised, sw, 0);
	problems_clear_except(problems, SWITCH_ERRORS, &raised);
	guid_map_clear(&raised);
	free(counts);
}

/* Links */

static void tell(const struct link_errors *errors, struct link_verdict verdict)
{
	if (errors->hear)
		errors->hear(errors->listener, &verdict);
}

static uint64_t span_began_us(const struct counter_totals *totals, uint32_t port)
{
	return totals->counters.ports[port].read_us - totals->readings[port].span_us;
}

/* `port` is the link's lower port. Returns whether the link has errors. */
static bool judge_link(struct link_errors *errors, const struct fabric *fabric,
		       const struct counter_totals *totals, struct problems *problems,
		       uint32_t port)
{
	struct link_watch *link_watch = &errors->ports[port];
	uint32_t peer = fabric->ports[port].peer;
	bool is_excused = false;
	enum link_finding here = judge_end(errors, totals, port, &is_excused);
	enum link_finding there = judge_end(errors, totals, peer, &is_excused);
	enum link_finding finding = MAX(here, there);

	if (finding == LINK_CALM)
		return false;
	/* A switch that has rebooted has not counted that its link went down, but its neighbour
	 * has. */
	if (is_excused)
		finding = LINK_NO_LOSSES;
	/* Hosts' links must not keep a link that could be isolated out of the list. */
	if (!link_watch->rounds_left && errors->listed >= MAX_LISTED &&
	    !(finding >= LINK_FEW_LOSSES && fabric_is_trunk(fabric, port)))
		return true;

	struct counts counts = counts_of(fabric, totals, port, false);

	errors->listed += !link_watch->rounds_left;
	link_watch->rounds_left = CALM_ROUNDS;
	report(errors->drains, fabric, problems, port, 0, counts.text);
	tell(errors, (struct link_verdict){ fabric, port, finding,
					    span_began_us(totals, here >= there ? port : peer),
					    counts.text });
	return true;
}

void link_errors_judge_link(struct link_errors *errors, const struct fabric *fabric,
			    const struct counter_totals *totals, struct problems *problems,
			    uint32_t port)
{
	GROW(errors->ports, errors->capacity, fabric->port_count);
	if (fabric->ports[port].peer != NO_INDEX &&
	    judge_link(errors, fabric, totals, problems, MIN(port, fabric->ports[port].peer)))
		link_errors_review(errors, fabric, problems);
}

void link_errors_resume(struct link_errors *errors, const struct fabric *fabric,
			struct problems *problems, struct former_errors former)
{
	static const char counts[] = "; they were counted before this manager became master";
	uint32_t port = MIN(former.port, fabric->ports[former.port].peer);

	GROW(errors->ports, errors->capacity, fabric->port_count);
	errors->listed += !errors->ports[port].rounds_left;
	errors->ports[port].rounds_left = CALM_ROUNDS + 1;
	report(errors->drains, fabric, problems, port, former.since_us, counts);
	tell(errors, (struct link_verdict){
			     fabric, port, former.loses_packets ? LINK_MANY_LOSSES : LINK_NO_LOSSES,
			     .counts = counts });
}

void link_errors_judge(struct link_errors *errors, const struct fabric *fabric,
		       const struct counter_totals *totals, struct problems *problems)
{
	GROW(errors->ports, errors->capacity, fabric->port_count);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		struct link_watch *link_watch = &errors->ports[port];
		uint32_t peer = fabric->ports[port].peer;
		bool holds_link = peer != NO_INDEX && port < peer;

		if (peer == NO_INDEX)
			link_watch->had_errors = link_watch->had_losses = false;
		if ((holds_link && judge_link(errors, fabric, totals, problems, port)) ||
		    !link_watch->rounds_left)
			continue;
		link_watch->rounds_left = holds_link ? link_watch->rounds_left - 1 : 0;
		if (!link_watch->rounds_left) {
			errors->listed--;
			problems_clear(problems, LINK_ERRORS, port);
		}
		tell(errors, (struct link_verdict){ fabric, port,
						    .finding = link_watch->rounds_left
								       ? LINK_CALM
								       : LINK_SOUND_AGAIN });
	}
	link_errors_review(errors, fabric, problems);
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
			report(NULL, fabric, problems, MIN(port, peer), 0,
			       counts_of(fabric, totals, MIN(port, peer), true).text);
	}
}

void link_errors_release(struct link_errors *errors, struct problems *problems)
{
	if (problems && errors->listed) {
		problems_clear_kind(problems, LINK_ERRORS);
		problems_clear_kind(problems, SWITCH_ERRORS);
	}
	free(errors->ports);
	*errors = (struct link_errors){ .drains = errors->drains,
					.hear = errors->hear,
					.listener = errors->listener };
}
