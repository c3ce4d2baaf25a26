#include "sweep/lid_changes.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "util/alloc.h"

enum cause { CAUSE_DUPLICATE, CAUSE_LMC, CAUSE_FOREIGN, CAUSE_LID_SPACE, CAUSE_COUNT };

static const char *const cause_words[CAUSE_COUNT] = {
	[CAUSE_DUPLICATE] = "another port had the same LID, as when two subnets are joined",
	[CAUSE_LMC] = "the old LID does not fit the setting `lmc`",
	[CAUSE_FOREIGN] = "another manager or a tool has set the LID, and weftd keeps it",
	[CAUSE_LID_SPACE] = "a switch's table does not hold the old LID, or LIDs have run out",
};

struct change_list {
	struct lid_change *list;
	size_t count, capacity;
};

/* The LID that the endpoint loses, or 0. A port that has restarted holds none, but had one. */
static uint32_t lost_lid(const struct fabric *numbered, uint32_t index,
			 const struct endpoint *before)
{
	const struct endpoint *after = &numbered->endpoints[index];
	bool holds_another = after->lid && after->found_lid && after->found_lid != after->lid &&
			     after->found_lid <= MAX_UNICAST_LID &&
			     fabric_is_in_service(numbered, after->port);

	if (holds_another)
		return after->found_lid;
	return before->lid != after->lid ? before->lid : 0;
}

/* By LID: whether a port had that LID already, and keeps it as its base LID. */
static bool *find_kept_lids(const struct fabric *numbered)
{
	bool *kept = xcalloc(MAX_UNICAST_LID + 1, sizeof(*kept));

	for (uint32_t index = 0; index < numbered->endpoint_count; index++) {
		const struct endpoint *endpoint = &numbered->endpoints[index];

		kept[endpoint->lid] |= endpoint->lid == endpoint->found_lid;
	}
	return kept;
}

static enum cause cause_of(const struct endpoint *after, uint32_t old, const bool *kept,
			   unsigned lmc, uint32_t max_lid)
{
	if (after->lid && after->lid == after->found_lid)
		return CAUSE_FOREIGN;
	if (kept[old])
		return CAUSE_DUPLICATE;
	return lmc && after->lid && old <= max_lid ? CAUSE_LMC : CAUSE_LID_SPACE;
}

static void report(struct lid_changes *changes, struct survey *survey, const struct fabric *fabric,
		   const char *cause, const struct change_list *found)
{
	for (size_t i = 0; i < found->count && i < LID_CHANGES_LISTED; i++)
		if (log_limit_allows(&changes->log, survey_now(survey)))
			log_warning("%s goes from LID %u to %u: %s",
				    port_label(fabric, found->list[i].port).text,
				    found->list[i].old_lid, found->list[i].new_lid, cause);
	if (found->count > LID_CHANGES_LISTED)
		log_warning("in all, %zu ports get another LID: %s; `weftctl events --node` shows "
			    "each",
			    found->count, cause);
	observer_notify(&survey->observer,
			&(struct fabric_event){ FABRIC_EVENT_LIDS, fabric, .why = cause,
						.lid_changes = found->list,
						.lid_change_count = found->count });
}

void lid_changes_report(struct lid_changes *changes, struct survey *survey,
			const struct fabric *numbered)
{
	struct change_list by_cause[CAUSE_COUNT] = { 0 };
	struct guid_map reported = changes->pending;
	bool *kept = NULL;
	uint32_t max_lid = 0;

	changes->pending = (struct guid_map){ 0 };
	for (uint32_t index = 0; index < numbered->endpoint_count; index++) {
		const struct endpoint *after = &numbered->endpoints[index];
		uint32_t old = lost_lid(numbered, index, &survey->fabric->endpoints[index]);
		uint32_t both = old << 16 | after->lid;

		if (!old || after->port == NO_INDEX)
			continue;
		guid_map_set(&changes->pending, index, both);
		if (guid_map_get(&reported, index) == both)
			continue;
		if (!kept) {
			kept = find_kept_lids(numbered);
			max_lid = fabric_max_lid(numbered);
		}

		struct change_list *found =
			&by_cause[cause_of(after, old, kept, survey->config->lmc, max_lid)];

		GROW(found->list, found->capacity, found->count + 1);
		found->list[found->count++] = (struct lid_change){ after->port, old, after->lid };
	}
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		if (by_cause[cause].count)
			report(changes, survey, numbered, cause_words[cause], &by_cause[cause]);
		free(by_cause[cause].list);
	}
	guid_map_clear(&reported);
	free(kept);
}

void lid_changes_release(struct lid_changes *changes)
{
	guid_map_clear(&changes->pending);
}
