#include "daemon/isolation/suspects.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/cabling/faults.h"
#include "fabric/cabling/known_cabling.h"
#include "util/alloc.h"

/* Flaps count against a cable in service for this long after the last. */
#define FLAPS_COUNT_US ((int64_t)SECONDS(600))

enum {
	FLAPS_TO_ISOLATE = 4,
	/* Readings in a row with losses. The first raises no problem, so it gives no verdict. */
	LOSSY_VERDICTS = 3,
};

static void replace_text(char **text, char *next)
{
	free(*text);
	*text = next;
}

bool cable_joins_switches(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_switch_port(fabric, port) &&
	       fabric_is_switch_port(fabric, fabric->ports[port].last_peer);
}

struct suspect *suspects_find(const struct suspects *suspects, const struct fabric *fabric,
			      uint32_t port)
{
	uint32_t index = guid_map_get(&suspects->by_port, MIN(port, fabric->ports[port].last_peer));

	return index == NO_INDEX ? NULL : &suspects->list[index];
}

struct suspect *suspects_find_or_add(struct suspects *suspects, const struct fabric *fabric,
				     uint32_t port)
{
	uint32_t far = fabric->ports[port].last_peer, lower = MIN(port, far);

	if (!suspects_find(suspects, fabric, port)) {
		GROW(suspects->list, suspects->capacity, suspects->count + 1);
		suspects->list[suspects->count] = (struct suspect){ lower, .far = MAX(port, far) };
		guid_map_set(&suspects->by_port, lower, suspects->count++);
	}
	return suspects_find(suspects, fabric, port);
}

void suspect_acquit(struct suspect *suspect)
{
	for (enum drain_cause cause = 0; cause < DRAIN_CAUSES; cause++)
		free(suspect->evidence[cause]);
	free(suspect->hindrance);
	*suspect = (struct suspect){ suspect->port, .far = suspect->far };
}

enum drain_cause suspect_cause(const struct suspect *suspect)
{
	for (enum drain_cause cause = DRAIN_ERRORS; cause < DRAIN_CAUSES; cause++)
		if (suspect->evidence[cause])
			return cause;
	return DRAIN_ASKED;
}

void suspects_hear_errors(struct suspects *suspects, const struct link_verdict *verdict,
			  uint64_t now_us)
{
	struct suspect *suspect = suspects_find_or_add(suspects, verdict->fabric, verdict->port);

	if (verdict->finding == LINK_SOUND_AGAIN) {
		replace_text(&suspect->evidence[DRAIN_ERRORS], NULL);
		suspect->lossy_verdicts = 0;
		return;
	}
	if (verdict->finding != LINK_CALM)
		suspect->faulted_us = now_us;
	if (verdict->finding < LINK_FEW_LOSSES || verdict->began_us < suspect->undrained_us)
		suspect->lossy_verdicts = 0;
	else if (++suspect->lossy_verdicts >= LOSSY_VERDICTS ||
		 verdict->finding == LINK_MANY_LOSSES)
		replace_text(&suspect->evidence[DRAIN_ERRORS],
			     xasprintf("it loses packets%s", verdict->counts));
}

static void gather_flaps(struct suspects *suspects, const struct evidence_sources *sources)
{
	const struct faults *faults = cabling_watch_faults(sources->cabling);

	for (const struct fault *at = faults->list; at && at < faults->list + faults->count; at++) {
		uint32_t port =
			at->key.kind == FAULT_FLAPPING
				? cabling_port(sources->fabric, at->key.guid, at->key.number)
				: NO_INDEX;

		if (!cable_joins_switches(sources->fabric, port))
			continue;

		struct suspect *suspect = suspects_find_or_add(suspects, sources->fabric, port);

		if (suspect->last_flap_us != at->last_flap_us)
			suspect->faulted_us = sources->now_us;
		suspect->first_flap_us = at->since_us;
		suspect->last_flap_us = at->last_flap_us;
		if (at->flaps >= FLAPS_TO_ISOLATE &&
		    sources->time_of_day_us < at->last_flap_us + FLAPS_COUNT_US &&
		    !faults_acknowledgement(faults, at->key))
			suspect->evidence[DRAIN_FLAPS] =
				xasprintf("it has gone down %" PRIu64 " times", at->flaps);
	}
}

uint32_t cable_fastest_twin(const struct fabric *fabric, uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, port);
	uint32_t far_switch = fabric_switch_of(fabric, fabric->ports[port].peer), best = NO_INDEX;

	for (uint32_t at = node->first_port; at <= node->first_port + node->port_count; at++) {
		const struct port *twin = &fabric->ports[at];

		if (at == port || far_switch == NO_INDEX ||
		    fabric_switch_of(fabric, twin->peer) != far_switch ||
		    twin->state != PORT_ACTIVE || twin->sidelined)
			continue;
		if (best == NO_INDEX || port_rate_mbps(twin) > port_rate_mbps(&fabric->ports[best]))
			best = at;
	}
	return best;
}

/* At half its twin's rate, a link is no worse for a flow than having to share the twin. */
bool cable_is_slow(const struct fabric *fabric, uint32_t port)
{
	uint32_t twin = cable_fastest_twin(fabric, port);

	return twin != NO_INDEX &&
	       port_rate_mbps(&fabric->ports[twin]) > 2 * port_rate_mbps(&fabric->ports[port]);
}

static void gather_slow_links(struct suspects *suspects, const struct evidence_sources *sources)
{
	const struct problems *problems = sources->problems;
	const struct problem_kind *kind = problems_kind(problems, drain_cause_name(DRAIN_SLOW));
	const struct fabric *fabric = sources->fabric;

	for (size_t i = 0; kind && kind->count && i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];

		if (problem->kind != kind->name || problem->places.count != 1)
			continue;

		struct problem_end end = problem->places.list->at;
		uint32_t port = cabling_port(fabric, end.guid, end.port);

		if (!cable_joins_switches(fabric, port) || !cable_is_slow(fabric, port))
			continue;

		struct suspect *suspect = suspects_find_or_add(suspects, fabric, port);
		uint32_t twin = cable_fastest_twin(fabric, port);

		if (!suspect->may_be_slow)
			replace_text(&suspect->evidence[DRAIN_SLOW],
				     xasprintf("it runs at %ux%s, beside a cable at %ux%s",
					       fabric->ports[port].width,
					       link_speed_name(fabric->ports[port].speed),
					       fabric->ports[twin].width,
					       link_speed_name(fabric->ports[twin].speed)));
	}
}

void suspects_gather(struct suspects *suspects, const struct evidence_sources *sources)
{
	for (size_t i = 0; i < suspects->count; i++) {
		struct suspect *suspect = &suspects->list[i];
		uint32_t far = sources->fabric->ports[suspect->port].last_peer;

		/* Evidence against one cable says nothing about the next in that port. */
		if (far != suspect->far)
			suspect_acquit(suspect);
		suspect->far = far;
		replace_text(&suspect->evidence[DRAIN_FLAPS], NULL);
		replace_text(&suspect->evidence[DRAIN_SLOW], NULL);
		suspect->may_be_slow &= cable_is_slow(sources->fabric, suspect->port);
		cabling_watch_note_losses(sources->cabling, sources->fabric, suspect->port,
					  suspect->evidence[DRAIN_ERRORS] != NULL);
	}
	gather_flaps(suspects, sources);
	gather_slow_links(suspects, sources);
}

void suspect_set_hindrance(struct suspect *suspect, char *hindrance)
{
	replace_text(&suspect->hindrance, hindrance);
}

void suspects_release(struct suspects *suspects)
{
	for (size_t i = 0; i < suspects->count; i++)
		suspect_acquit(&suspects->list[i]);
	guid_map_clear(&suspects->by_port);
	free(suspects->list);
}
