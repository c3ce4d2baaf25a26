#include "sweep/discover.h"

#include "sweep/closing.h"
#include "sweep/paths.h"
#include "sweep/reads.h"

static void read_listed(struct survey *survey)
{
	/* The list grows while it is walked. */
	for (size_t i = 0; i < survey->stale.count; i++) {
		uint32_t port = survey->stale.at[i];

		survey->ports[port].listed = false;
		reads_start_next(survey, port);
	}
	survey->stale.count = 0;
}

static void start_round(struct survey *survey)
{
	for (size_t i = 0; i < survey->deferred.count; i++) {
		uint32_t port = survey->deferred.at[i];

		survey->ports[fabric_end_port_of(survey->fabric, port)].troubled = false;
		index_list_add(&survey->stale, port);
	}
	survey->deferred.count = 0;
}

bool discover_advance(struct survey *survey)
{
	for (;;) {
		paths_mend(survey);
		read_listed(survey);
		if (window_pending(survey->window))
			return false;
		if (!survey->deferred.count)
			break;
		start_round(survey);
	}
	closing_run(survey);
	return true;
}

void discover_unvet(struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		uint32_t port0 = fabric_switch_node(survey->fabric, sw)->first_port;

		survey->switches[sw].vetted = false;
		survey->ports[port0].stale &= ~STALE_CHANGE_BIT;
	}
}

bool discover_mark_uncleared(struct survey *survey)
{
	bool any = false;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!survey->switches[sw].known || survey->switches[sw].vetted)
			continue;
		any = survey->switches[sw].vetted = survey->switches[sw].just_vetted = true;
		survey_mark(survey, fabric_switch_node(survey->fabric, sw)->first_port,
			    STALE_SWITCH);
	}
	return any;
}

void discover_revive(struct survey *survey, uint32_t port)
{
	struct port_record *record = &survey->ports[port];

	if ((record->unidentified || record->mute) && record->relapses < MAX_RELAPSES)
		record->relapses++;
	if (record->unidentified) {
		record->unidentified = false;
		survey_mark(survey, port, STALE_INFO | STALE_PEER);
	}
	if (record->mute) {
		record->mute = false;
		survey_mark(survey, port, STALE_NODE | STALE_INFO);
		if (fabric_is_switch_port(survey->fabric, port))
			survey_mark(survey, port, STALE_SWITCH | STALE_PORTS);
	}
}
