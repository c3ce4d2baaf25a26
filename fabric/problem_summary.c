#include "fabric/problem_summary.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/*
 * A problem of the kind `cause` explains the `effects` that are on its link or, if it is about a
 * whole node, anywhere on that node. It must explain all of an effect's places. The rows are
 * applied in order.
 */
static const struct explanation {
	const char *cause, *effects[PROBLEM_MAX_EFFECTS + 1];
} explanations[] = {
	{ "mute-node",
	  { "table-not-written", "keys-not-written", "stuck-port", "lossy-switch", "sl2vl-refused",
	    "qos-refused", "aliases-refused" } },
	{ "routing-loop", { "mute-node", "table-not-written" } },
	{ "isolated-link", { "flapping-link", "link-errors", "degraded-link" } },
	{ "bad-link-in-use", { "flapping-link", "link-errors", "degraded-link" } },
	{ "flapping-link", { "link-errors", "degraded-link", "stuck-port", "keys-not-written" } },
	{ "link-errors", { "degraded-link" } },
	{ "switch-errors", { "bad-link-in-use", "link-errors" } },
	{ "lost-switch", { "flapping-switch" } },
};

static uint64_t key_of(uint64_t guid, unsigned port)
{
	return guid * 257 + port;
}

static bool is_among(const char *kind, const char *const *kinds, size_t count)
{
	for (size_t i = 0; i < count && kinds[i]; i++)
		if (!strcmp(kinds[i], kind))
			return true;
	return false;
}

static void add_effect(struct shown_problem *cause, const char *kind)
{
	if (cause->effect_count < PROBLEM_MAX_EFFECTS &&
	    !is_among(kind, cause->effects, cause->effect_count))
		cause->effects[cause->effect_count++] = kind;
}

/* A problem that has been folded keeps its slot for now, with no row. */
static void fold_into(struct shown_problem *cause, struct shown_problem *effect)
{
	add_effect(cause, effect->problem.kind);
	for (unsigned i = 0; i < effect->effect_count; i++)
		add_effect(cause, effect->effects[i]);
	cause->problem.severity = MIN(cause->problem.severity, effect->problem.severity);
	effect->row = NULL;
}

/* Returns the one cause that has all these places, or NO_INDEX. */
static uint32_t common_cause(const struct guid_map *causes, const struct problem_places *places)
{
	uint32_t common = NO_INDEX;

	for (size_t i = 0; i < places->count; i++) {
		const struct problem_end *at = &places->list[i].at;
		uint32_t cause = MIN(guid_map_get(causes, key_of(at->guid, at->port)),
				     guid_map_get(causes, key_of(at->guid, 0)));

		if (i && cause != common)
			return NO_INDEX;
		common = cause;
	}
	return common;
}

static void fold(struct problem_summary *summary, const struct explanation *explanation)
{
	const struct advice *row = advice_for(explanation->cause);
	struct guid_map causes = { 0 };

	for (size_t i = 0; i < summary->count; i++) {
		const struct problem_places *places = &summary->list[i].problem.places;

		for (size_t j = 0; summary->list[i].row == row && j < places->count; j++) {
			const struct problem_place *place = &places->list[j];

			guid_map_set(&causes, key_of(place->at.guid, place->at.port), i);
			if (place->peer.guid)
				guid_map_set(&causes, key_of(place->peer.guid, place->peer.port),
					     i);
		}
	}
	for (struct shown_problem *shown = summary->list; shown < summary->list + summary->count;
	     shown++) {
		if (!shown->row ||
		    !is_among(shown->problem.kind, explanation->effects, PROBLEM_MAX_EFFECTS))
			continue;

		uint32_t cause = common_cause(&causes, &shown->problem.places);

		if (cause != NO_INDEX)
			fold_into(&summary->list[cause], shown);
	}
	guid_map_clear(&causes);
}

static int compare_shown(const void *left, const void *right)
{
	const struct shown_problem *a = left, *b = right;

	if (a->problem.severity != b->problem.severity)
		return (int)a->problem.severity - (int)b->problem.severity;
	if (a->problem.kind != b->problem.kind)
		return (int)(a->row - b->row) ?: strcmp(a->problem.kind, b->problem.kind);
	return (a->problem.serial > b->problem.serial) - (a->problem.serial < b->problem.serial);
}

struct problem_summary problem_summary_of(const struct problems *problems)
{
	struct problem_summary summary = { .list = xcalloc(problems->count, sizeof(*summary.list)),
					   .count = problems->count };
	size_t *listed = xcalloc(problems->kind_count, sizeof(*listed)), kept = 0;

	for (size_t i = 0; i < problems->count; i++)
		summary.list[i] = (struct shown_problem){
			problems->list[i],
			.row = problems_kind(problems, problems->list[i].kind)->row
		};
	for (size_t i = 0; i < ARRAY_SIZE(explanations); i++)
		if (problems_count_of(problems, explanations[i].cause))
			fold(&summary, &explanations[i]);
	for (size_t i = 0; i < summary.count; i++)
		if (summary.list[i].row)
			summary.list[kept++] = summary.list[i];
	summary.count = kept;
	qsort(summary.list, summary.count, sizeof(*summary.list), compare_shown);
	for (struct shown_problem *shown = summary.list; shown < summary.list + kept; shown++) {
		problem_share(&shown->problem);
		shown->is_unlisted =
			++listed[problems_kind(problems, shown->problem.kind) - problems->kinds] >
			PROBLEMS_LISTED_PER_KIND;
	}
	free(listed);
	return summary;
}

void problem_summary_release(struct problem_summary *summary)
{
	for (size_t i = 0; i < summary->count; i++)
		problem_release(&summary->list[i].problem);
	free(summary->list);
	free(summary->mentions);
	guid_map_clear(&summary->first_mention);
	*summary = (struct problem_summary){ 0 };
}

static void add_mention(struct problem_summary *summary, struct mention mention)
{
	if (!mention.end->guid)
		return;
	mention.next = guid_map_get(&summary->first_mention, mention.end->guid);
	guid_map_set(&summary->first_mention, mention.end->guid, summary->mention_count);
	GROW(summary->mentions, summary->mention_capacity, summary->mention_count + 1);
	summary->mentions[summary->mention_count++] = mention;
}

/* Each mention goes to the front of its node's chain, so they are added last to first. */
void problem_summary_index(struct problem_summary *summary)
{
	for (size_t i = summary->count; i--;) {
		const struct shown_problem *shown = &summary->list[i];

		for (size_t j = shown->problem.places.count; j--;) {
			const struct problem_place *place = &shown->problem.places.list[j];

			add_mention(summary, (struct mention){ shown, place, &place->peer,
							       .other_end = &place->at });
			add_mention(summary, (struct mention){ shown, place, &place->at,
							       .other_end = &place->peer });
		}
	}
}

const struct mention *problem_summary_next(const struct problem_summary *summary, uint64_t guid,
					   const struct mention *after)
{
	uint32_t index = after ? after->next : guid_map_get(&summary->first_mention, guid);

	return index == NO_INDEX ? NULL : &summary->mentions[index];
}
