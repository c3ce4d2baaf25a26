#include "sweep/discover/sidelined_links.h"

#include <stdlib.h>

#include "util/disjoint_sets.h"

static inline bool joins_switches(const struct survey *survey, uint32_t port)
{
	uint32_t peer = survey->fabric->ports[port].peer;

	return peer != NO_INDEX && port < peer && fabric_is_trunk(survey->fabric, port) &&
	       (!survey->has_unadmitted || survey->ports[port].writes.admitted);
}

static void set_sidelined(struct fabric *fabric, uint32_t port, bool sidelined)
{
	fabric->ports[port].sidelined = sidelined;
	fabric->ports[fabric->ports[port].peer].sidelined = sidelined;
}

/* Joins the components at the two ends of a link; false if they were one already. */
static bool unite(const struct fabric *fabric, uint32_t *parents, uint32_t port)
{
	return sets_unite(parents, fabric_switch_of(fabric, port),
			  fabric_switch_of(fabric, fabric->ports[port].peer));
}

static void readmit_bridges(struct survey *survey, const struct index_list *sidelined)
{
	struct fabric *fabric = survey->fabric;
	uint32_t *parents = sets_create(fabric->switch_count);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (joins_switches(survey, port) && !fabric->ports[port].sidelined)
			unite(fabric, parents, port);
	for (size_t i = 0; i < sidelined->count; i++)
		if (unite(fabric, parents, sidelined->at[i]))
			set_sidelined(fabric, sidelined->at[i], false);
	free(parents);
}

void links_keep_connected(struct survey *survey)
{
	struct index_list sidelined = { 0 };

	if (!survey->has_sidelined && !survey->has_unready && !flaps_hold_any(&survey->flaps))
		return;
	survey->has_sidelined = false;
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		/* A link that is not admitted can still be sidelined, so it counts too. */
		survey->has_sidelined |= survey->fabric->ports[port].sidelined;
		if (!joins_switches(survey, port))
			continue;
		/* A link that is not ready cannot be made Active in this round. */
		if (flaps_hold(&survey->flaps, survey->fabric, port) ||
		    !survey->ports[port].writes.ready)
			set_sidelined(survey->fabric, port, true);
		if (survey->fabric->ports[port].sidelined)
			index_list_add(&sidelined, port);
	}
	survey->has_sidelined |= sidelined.count > 0;
	if (sidelined.count)
		readmit_bridges(survey, &sidelined);
	free(sidelined.at);
}

void links_sideline_idle(struct survey *survey)
{
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		const struct port *near = &survey->fabric->ports[port];

		if (!joins_switches(survey, port) || near->state == PORT_ACTIVE ||
		    !survey_switch_of(survey, port)->live ||
		    !survey_switch_of(survey, near->peer)->live)
			continue;
		set_sidelined(survey->fabric, port, true);
		survey->has_sidelined = true;
	}
}

bool links_sideline_inactive(struct survey *survey, bool may_be_inactive)
{
	struct fabric *fabric = survey->fabric;
	struct index_list newly = { 0 };
	bool changed = false;

	if (!may_be_inactive && !survey->has_sidelined && !flaps_hold_any(&survey->flaps))
		return false;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct port *near = &fabric->ports[port];

		if (!joins_switches(survey, port))
			continue;

		bool inactive = near->state != PORT_ACTIVE ||
				fabric->ports[near->peer].state != PORT_ACTIVE ||
				flaps_hold(&survey->flaps, fabric, port);

		if (inactive && !near->sidelined)
			index_list_add(&newly, port);
		if (near->sidelined && !inactive)
			survey_request(survey, REASON_ROUTE);
		if (inactive != near->sidelined)
			set_sidelined(fabric, port, inactive);
	}
	survey->has_sidelined |= newly.count > 0;
	if (newly.count)
		readmit_bridges(survey, &newly);
	for (size_t i = 0; i < newly.count; i++)
		changed |= fabric->ports[newly.at[i]].sidelined;
	free(newly.at);
	if (changed)
		survey_request(survey, REASON_ROUTE);
	return changed;
}
