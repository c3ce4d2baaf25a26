#include "daemon/cabling/flapping_links.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/io.h"
#include "util/alloc.h"
#include "util/rng.h"

/* A flap is counted after this delay, by when a switch that has died is known to be gone. */
#define COUNT_DELAY_US SECONDS(1)
/* How long a link must stay up to be sound again: after a few flaps, and after many. */
#define SHORT_MEMORY_US ((int64_t)SECONDS(120))
#define LONG_MEMORY_US ((int64_t)SECONDS(3600))

/* A host's link goes down two or three times in an ordinary boot, and a reseated cable's twice. */
enum { FEW_ON_TRUNK = 2, MANY_ON_TRUNK = 4, FEW_ON_HOST = 4, MANY_ON_HOST = 6 };
/* An update of the firmware may take two reboots. */
enum { MANY_OF_SWITCH = 3 };
/* A message names this many of a host's links; the problem's places have all. */
enum { MAX_NAMED = 4 };

struct new_flap {
	uint64_t at_us;
	uint32_t ends[2]; /* Ports of the view. */
	struct fault_key key;
	uint64_t far_end;
	bool is_trunk;
	unsigned witnesses; /* For a switch: its trunks whose other ends saw it go. */
};

void new_flaps_add(struct new_flaps *flaps, const struct fabric *fabric, uint32_t port,
		   uint64_t now_us)
{
	GROW(flaps->list, flaps->capacity, flaps->count + 1);
	flaps->list[flaps->count++] =
		(struct new_flap){ now_us,
				   { port, fabric->ports[port].peer },
				   fault_key_at(FAULT_FLAPPING, fabric, port),
				   fault_far_end(fabric, port),
				   .is_trunk = fabric_is_trunk(fabric, port) };
}

/* A switch with a single trunk is gone whenever that link flaps, which explains nothing. */
static bool is_on_lost_switch(const struct fabric *live, const struct fabric *known, uint32_t port)
{
	if (port >= live->port_count || !fabric_is_switch_port(live, port) ||
	    fabric_node_of(live, port)->present)
		return false;

	uint32_t node = fabric_node_by_guid(known, fabric_node_of(live, port)->guid);
	unsigned trunks = 0;

	for (unsigned number = 1; node != NO_INDEX && number <= known->nodes[node].port_count;
	     number++)
		trunks += fabric_is_trunk(known, fabric_port_at(known, node, number));
	return trunks > 1;
}

/* Adds to the switch's flap among the first `*count`, or appends one there. */
static void witness_loss(struct new_flap *list, size_t *count, uint64_t guid, uint64_t at_us)
{
	for (size_t i = *count; i--;) {
		if (list[i].witnesses && list[i].key.guid == guid) {
			list[i].witnesses++;
			return;
		}
	}
	list[(*count)++] = (struct new_flap){ at_us,
					      { NO_INDEX, NO_INDEX },
					      { guid, .kind = FAULT_FLAPPING },
					      .is_trunk = true,
					      .witnesses = 1 };
}

void new_flaps_explain(struct new_flaps *flaps, const struct fabric *live,
		       const struct fabric *known)
{
	size_t kept = 0;

	for (size_t i = 0; i < flaps->count; i++) {
		struct new_flap flap = flaps->list[i];
		bool is_near_lost = is_on_lost_switch(live, known, flap.ends[0]),
		     is_far_lost = is_on_lost_switch(live, known, flap.ends[1]);

		if (!is_near_lost && !is_far_lost)
			flaps->list[kept++] = flap;
		else if (flap.is_trunk && is_near_lost != is_far_lost)
			witness_loss(flaps->list, &kept,
				     fabric_node_of(live, flap.ends[is_far_lost])->guid,
				     flap.at_us);
	}
	flaps->count = kept;
}

/* Counting */

bool flapping_links_is_acknowledged(const struct faults *faults, const struct record_item *item)
{
	const struct fault *fault = item ? faults_find(faults, acknowledged_key(item)) : NULL;

	return fault && (uint64_t)fault->since_us == item->number;
}

/* A host that reboots several times in an hour is not flapping, so its link is forgotten sooner. */
static int64_t forgotten_us(const struct fault *fault, bool is_trunk)
{
	return fault->last_flap_us +
	       (is_trunk || fault->flaps >= MANY_ON_HOST ? LONG_MEMORY_US : SHORT_MEMORY_US);
}

/*
 * A switch that went with only one link may merely have been cut off. A drained switch may reboot
 * as often as its maintenance needs.
 */
static bool is_excused(const struct faults *faults, const struct new_flap *flap)
{
	return flap->witnesses == 1 ||
	       (flap->witnesses &&
		record_get(faults->record,
			   &(struct record_item){ ITEM_DRAIN, .guid = flap->key.guid }));
}

static void count(struct faults *faults, const struct new_flap *flap)
{
	if (is_excused(faults, flap))
		return;

	int64_t time_us = faults->time_of_day_us - (int64_t)(faults->now_us - flap->at_us);
	struct fault *fault = faults_find_or_add(faults, flap->key);

	faults->has_changed |= fault->is_reported;
	if (!fault->flaps || fault->far_end != flap->far_end ||
	    time_us >= forgotten_us(fault, flap->is_trunk) ||
	    flapping_links_is_acknowledged(faults, faults_acknowledgement(faults, flap->key)))
		*fault = (struct fault){ flap->key, time_us, .far_end = flap->far_end };
	fault->flaps++;
	if (flap->witnesses)
		fault->until_us = fault->flaps >= MANY_OF_SWITCH ? time_us + LONG_MEMORY_US : 0;
	else if (fault->flaps >= (flap->is_trunk ? MANY_ON_TRUNK : MANY_ON_HOST))
		fault->until_us = time_us + LONG_MEMORY_US;
	else if (fault->flaps >= (flap->is_trunk ? FEW_ON_TRUNK : FEW_ON_HOST) &&
		 time_us < fault->last_flap_us + SHORT_MEMORY_US)
		fault->until_us = time_us + SHORT_MEMORY_US;
	fault->last_flap_us = time_us;
}

static void count_due(struct faults *faults, struct new_flaps *flaps)
{
	size_t due = 0;

	for (; due < flaps->count && faults->now_us >= flaps->list[due].at_us + COUNT_DELAY_US;
	     due++)
		count(faults, &flaps->list[due]);
	flaps->count -= due;
	if (!flaps->count)
		return;
	memmove(flaps->list, flaps->list + due, flaps->count * sizeof(*flaps->list));
	faults_look_again_in(faults, flaps->list->at_us + COUNT_DELAY_US - faults->now_us);
}

/* Reporting */

/* Returns the lower of the link's ports in the view, or NO_INDEX if both its nodes are gone. */
static uint32_t subject_of(const struct fabric *known, uint32_t port, const struct fabric *live)
{
	const uint32_t ends[] = { port, known->ports[port].peer };
	uint32_t subject = NO_INDEX;
	bool is_in_reach = false;

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		uint32_t end = cabling_port(live, fabric_node_of(known, ends[i])->guid,
					    known->ports[ends[i]].number);

		subject = MIN(subject, end);
		is_in_reach |= end != NO_INDEX && fabric_node_of(live, end)->present;
	}
	return is_in_reach ? subject : NO_INDEX;
}

/* Returns whether the fault is a problem now. */
static bool is_due(struct faults *faults, struct fault *fault)
{
	int64_t left_us = fault->until_us - faults->time_of_day_us;

	faults_set_reported(faults, fault, left_us > 0);
	if (!fault->is_reported)
		return false;
	faults_look_again_in(faults, left_us);
	return !flapping_links_is_acknowledged(faults, faults_acknowledgement(faults, fault->key));
}

static void report_switch(struct faults *faults, struct fault *fault,
			  const struct cabling_state *known, uint32_t port)
{
	struct finding finding = { FLAPPING_SWITCH, fault->key.guid,
				   .content = rng_mix(known->changes) + fault->flaps };
	struct problem_details details = { .since_us = fault->since_us };

	finding_add(&finding, fault);
	if (!faults_must_raise(faults, &finding))
		return;
	problem_places_add_port(&details.places, known->fabric, port);
	problems_raise_at(faults->problems, FLAPPING_SWITCH, finding.subject, details,
			  "the switch %s has gone down %" PRIu64 " times, with all its links",
			  port_label(known->fabric, port).text, fault->flaps);
}

/* A link that stays down is lost as well. A switch behind it is lost in any case. */
static void excuse_between_flaps(struct faults *faults, const struct fault *fault,
				 struct cabling_state *known, uint32_t port)
{
	int64_t excused_us = fault->last_flap_us + SHORT_MEMORY_US - faults->time_of_day_us;

	if (excused_us > 0 && !cabling_state_lacks_switch(known, port) &&
	    !cabling_state_lacks_switch(known, known->fabric->ports[port].peer)) {
		cabling_state_excuse(known, port);
		faults_look_again_in(faults, excused_us);
	}
}

/* A link that is to be reported. The links of one host have one subject, and are one problem. */
struct flapping_link {
	uint64_t subject;
	uint32_t port; /* In the known cabling. */
	struct fault *fault;
};

static int by_subject(const void *left, const void *right)
{
	const struct flapping_link *a = left, *b = right;

	if (a->subject != b->subject)
		return a->subject < b->subject ? -1 : 1;
	return (a->port > b->port) - (a->port < b->port);
}

static void report_links(struct faults *faults, const struct cabling_state *known,
			 const struct flapping_link *links, size_t count)
{
	const struct fabric *fabric = known->fabric;
	struct finding finding = { FLAPPING_LINK, links->subject,
				   .content = rng_mix(known->changes) };
	struct error words = { "" };

	for (size_t i = 0; i < count; i++) {
		finding.content += links[i].fault->flaps;
		finding_add(&finding, links[i].fault);
	}
	if (!faults_must_raise(faults, &finding))
		return;

	struct problem_details details = { .since_us = finding.since_us };

	if (count > 1) {
		error_format(&words, "%zu links of the host %s keep going down: ", count,
			     node_host_name(fabric, fabric->ports[links->port].node).text);
		details.advice = "Check whether the host keeps rebooting, and then its cables. "
				 "Then run `weftctl acknowledge` with its name.";
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t port = links[i].port;

		problem_places_add_port(&details.places, fabric, port);
		if (i < MAX_NAMED)
			error_format(&words,
				     "%s%sthe link from %s to %s has gone down %" PRIu64 " times",
				     words.text, i ? "; " : "", port_label(fabric, port).text,
				     port_label(fabric, fabric->ports[port].peer).text,
				     links[i].fault->flaps);
	}
	problems_raise_at(faults->problems, FLAPPING_LINK, finding.subject, details, "%s",
			  words.text);
}

/* Returns whether the switch or cable at `port` is still the fault's, and is still remembered. */
static bool is_remembered(const struct faults *faults, const struct fault *fault,
			  const struct fabric *fabric, uint32_t port)
{
	bool is_switch = !fault->key.number;

	if (port == NO_INDEX ||
	    faults->time_of_day_us >=
		    forgotten_us(fault, is_switch || fabric_is_trunk(fabric, port)))
		return false;
	if (is_switch)
		return fabric_node_of(fabric, port)->present;
	return fabric->ports[port].peer != NO_INDEX &&
	       fault_far_end(fabric, port) == fault->far_end;
}

void flapping_links_raise(struct faults *faults, struct new_flaps *flaps,
			  struct cabling_state *known, const struct fabric *live)
{
	const struct fabric *fabric = known->fabric;
	struct flapping_link *links = NULL;
	size_t count = 0, capacity = 0;

	count_due(faults, flaps);
	for (size_t i = 0; i < faults->count; i++) {
		struct fault *fault = &faults->list[i];

		if (fault->key.kind != FAULT_FLAPPING)
			continue;

		uint32_t port = cabling_port(fabric, fault->key.guid, fault->key.number);

		fault->is_seen = is_remembered(faults, fault, fabric, port);
		if (!fault->is_seen || !is_due(faults, fault))
			continue;
		if (!fault->key.number) {
			report_switch(faults, fault, known, port);
			continue;
		}

		uint32_t live_port = subject_of(fabric, port, live);

		if (live_port == NO_INDEX)
			continue;
		excuse_between_flaps(faults, fault, known, port);
		GROW(links, capacity, count + 1);
		links[count++] =
			(struct flapping_link){ known->hosts[fabric->ports[port].node] ?: live_port,
						port, fault };
	}
	if (count)
		qsort(links, count, sizeof(*links), by_subject);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && links[end].subject == links[first].subject)
			end++;
		report_links(faults, known, &links[first], end - first);
	}
	free(links);
}
