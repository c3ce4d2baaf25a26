#include "sweep/discover/discover.h"

#include <sys/param.h>

#include "sweep/discover/dr_paths.h"
#include "sweep/discover/reads.h"

static void read_listed(struct survey *survey)
{
	/* The list grows while it is walked. */
	for (size_t i = 0; i < survey->stale.count; i++) {
		uint32_t port = survey->stale.at[i];

		survey->ports[port].reads.listed = false;
		reads_start_next(survey, port);
	}
	survey->stale.count = 0;
}

static bool may_resume(const struct survey *survey, const struct deferral *deferral)
{
	return survey_now(survey) >= deferral->until_us ||
	       (deferral->awaited != NO_INDEX && !survey_is_reading(survey, deferral->awaited));
}

/*
 * Resumes the deferred ports that are due. `all` says that no read is under way, so that waiting
 * longer would gain nothing.
 */
static uint64_t resume_deferred(struct survey *survey, bool all)
{
	uint64_t deadline = NO_DEADLINE;
	size_t kept = 0;

	for (size_t i = 0; i < survey->deferred_count; i++) {
		struct deferral deferral = survey->deferred[i];

		if (all || may_resume(survey, &deferral)) {
			survey->ports[fabric_end_port_of(survey->fabric, deferral.port)]
				.reads.just_failed = false;
			index_list_add(&survey->stale, deferral.port);
		} else {
			survey->deferred[kept++] = deferral;
			deadline = MIN(deadline, deferral.until_us);
		}
	}
	survey->deferred_count = kept;
	return deadline;
}

uint64_t discover_run(struct survey *survey)
{
	uint64_t deadline;

	do {
		dr_paths_mend(survey);
		read_listed(survey);
		deadline =
			resume_deferred(survey, !window_pending(survey->window, QUEUE_DISCOVERY));
	} while (survey->stale.count);
	return deadline;
}

bool discover_is_quiet(const struct survey *survey)
{
	return !survey->stale.count && !survey->deferred_count && !survey->paths_stale &&
	       !window_pending(survey->window, QUEUE_DISCOVERY);
}

void discover_revive(struct survey *survey, uint32_t port)
{
	struct survey_port *entry = &survey->ports[port];

	if ((entry->health.unidentified || entry->health.mute) &&
	    entry->health.mute_count < MAX_RELAPSES)
		entry->health.mute_count++;
	survey_request(survey, REASON_COMPARE);
	if (entry->health.unidentified) {
		entry->health.unidentified = false;
		survey_mark(survey, port, STALE_INFO | STALE_PEER);
	}
	if (entry->health.mute) {
		entry->health.mute = false;
		survey_mark(survey, port, STALE_NODE | STALE_INFO);
		if (fabric_is_switch_port(survey->fabric, port))
			survey_mark(survey, port, STALE_SWITCH | STALE_PORTS);
	}
}
