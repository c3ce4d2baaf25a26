#include "daemon/cabling/flapping_links.h"

#include <inttypes.h>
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

struct new_flap {
	uint64_t at_us;
	uint32_t ends[2]; /* Ports of the view. */
	struct fault_key key;
	uint64_t far_end;
	bool is_trunk;
};

static uint64_t far_end_of(const struct fabric *fabric, uint32_t port)
{
	uint32_t far = fabric->ports[cabling_first_end(fabric, port)].peer;

	return rng_mix(fabric_node_of(fabric, far)->guid) + fabric->ports[far].number;
}

void new_flaps_add(struct new_flaps *flaps, const struct fabric *fabric, uint32_t port,
		   uint64_t now_us)
{
	GROW(flaps->list, flaps->capacity, flaps->count + 1);
	flaps->list[flaps->count++] = (struct new_flap){ now_us,
							 { port, fabric->ports[port].peer },
							 fault_key_at(FAULT_FLAPPING, fabric, port),
							 far_end_of(fabric, port),
							 fabric_is_trunk(fabric, port) };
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

void new_flaps_explain(struct new_flaps *flaps, const struct fabric *live,
		       const struct fabric *known)
{
	size_t kept = 0;

	for (size_t i = 0; i < flaps->count; i++)
		if (!is_on_lost_switch(live, known, flaps->list[i].ends[0]) &&
		    !is_on_lost_switch(live, known, flaps->list[i].ends[1]))
			flaps->list[kept++] = flaps->list[i];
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

static void count(struct faults *faults, const struct new_flap *flap)
{
	int64_t time_us = faults->time_of_day_us - (int64_t)(faults->now_us - flap->at_us);
	struct fault *fault = faults_find_or_add(faults, flap->key);

	faults->has_changed |= fault->is_reported;
	if (!fault->flaps || fault->far_end != flap->far_end ||
	    time_us >= forgotten_us(fault, flap->is_trunk) ||
	    flapping_links_is_acknowledged(faults, faults_acknowledgement(faults, flap->key)))
		*fault = (struct fault){ flap->key, time_us, .far_end = flap->far_end };
	fault->flaps++;
	if (fault->flaps >= (flap->is_trunk ? MANY_ON_TRUNK : MANY_ON_HOST))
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

static void report(struct faults *faults, struct fault *fault, struct cabling_state *known,
		   uint32_t port, const struct fabric *live)
{
	const struct fabric *fabric = known->fabric;
	struct finding finding = { FLAPPING_LINK, subject_of(fabric, port, live),
				   .content = rng_mix(known->changes) + fault->flaps };
	int64_t left_us = fault->until_us - faults->time_of_day_us;
	struct problem_details details = { .since_us = fault->since_us };

	faults->has_changed |= fault->is_reported != (left_us > 0);
	fault->is_reported = left_us > 0;
	if (!fault->is_reported)
		return;
	faults_look_again_in(faults, left_us);
	if (finding.subject == NO_INDEX ||
	    flapping_links_is_acknowledged(faults, faults_acknowledgement(faults, fault->key)))
		return;

	/* A link that stays down is lost as well. A switch behind it is lost in any case. */
	int64_t excused_us = fault->last_flap_us + SHORT_MEMORY_US - faults->time_of_day_us;

	if (excused_us > 0 && !cabling_state_lacks_switch(known, port) &&
	    !cabling_state_lacks_switch(known, fabric->ports[port].peer)) {
		cabling_state_excuse(known, port);
		faults_look_again_in(faults, excused_us);
	}
	finding_add(&finding, fault);
	if (!faults_must_raise(faults, &finding))
		return;
	problem_places_add_port(&details.places, fabric, port);
	problems_raise_at(faults->problems, FLAPPING_LINK, finding.subject, details,
			  "the link from %s to %s has gone down %" PRIu64 " times",
			  port_label(fabric, port).text,
			  port_label(fabric, fabric->ports[port].peer).text, fault->flaps);
}

void flapping_links_raise(struct faults *faults, struct new_flaps *flaps,
			  struct cabling_state *known, const struct fabric *live)
{
	const struct fabric *fabric = known->fabric;

	count_due(faults, flaps);
	for (size_t i = 0; i < faults->count; i++) {
		struct fault *fault = &faults->list[i];

		if (fault->key.kind != FAULT_FLAPPING)
			continue;

		uint32_t port = cabling_port(fabric, fault->key.guid, fault->key.number);

		fault->is_seen =
			port != NO_INDEX && fabric->ports[port].peer != NO_INDEX &&
			far_end_of(fabric, port) == fault->far_end &&
			faults->time_of_day_us < forgotten_us(fault, fabric_is_trunk(fabric, port));
		if (fault->is_seen)
			report(faults, fault, known, port, live);
	}
}
