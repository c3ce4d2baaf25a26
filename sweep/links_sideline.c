#include "sweep/links_sideline.h"

#include <stdlib.h>

#include "util/alloc.h"

static inline bool joins_switches(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	return peer != NO_INDEX && port < peer && fabric_is_trunk(fabric, port);
}

static void set_sidelined(struct fabric *fabric, uint32_t port, bool sidelined)
{
	fabric->ports[port].sidelined = sidelined;
	fabric->ports[fabric->ports[port].peer].sidelined = sidelined;
}

static uint32_t component_of(uint32_t *parents, uint32_t sw)
{
	while (parents[sw] != sw)
		sw = parents[sw] = parents[parents[sw]];
	return sw;
}

/* Joins the components at the two ends of a link; false if they were one already. */
static bool unite(const struct fabric *fabric, uint32_t *parents, uint32_t port)
{
	uint32_t a = component_of(parents, fabric_switch_of(fabric, port));
	uint32_t b = component_of(parents, fabric_switch_of(fabric, fabric->ports[port].peer));

	parents[a] = b;
	return a != b;
}

static void readmit_bridges(struct fabric *fabric, const struct index_list *sidelined)
{
	uint32_t *parents = xcalloc(fabric->switch_count, sizeof(*parents));

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		parents[sw] = sw;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (joins_switches(fabric, port) && !fabric->ports[port].sidelined)
			unite(fabric, parents, port);
	for (size_t i = 0; i < sidelined->count; i++)
		if (unite(fabric, parents, sidelined->at[i]))
			set_sidelined(fabric, sidelined->at[i], false);
	free(parents);
}

void links_keep_connected(struct survey *survey)
{
	struct index_list sidelined = { 0 };

	if (!survey->has_sidelined && !flaps_hold_any(&survey->flaps))
		return;
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		if (!joins_switches(survey->fabric, port))
			continue;
		if (flaps_hold(&survey->flaps, survey->fabric, port))
			set_sidelined(survey->fabric, port, true);
		if (survey->fabric->ports[port].sidelined)
			index_list_add(&sidelined, port);
	}
	survey->has_sidelined = sidelined.count;
	if (sidelined.count)
		readmit_bridges(survey->fabric, &sidelined);
	free(sidelined.at);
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

		if (!joins_switches(fabric, port))
			continue;

		bool inactive = near->state != PORT_ACTIVE ||
				fabric->ports[near->peer].state != PORT_ACTIVE ||
				flaps_hold(&survey->flaps, fabric, port);

		if (inactive && !near->sidelined)
			index_list_add(&newly, port);
		changed |= near->sidelined && !inactive;
		if (inactive != near->sidelined)
			set_sidelined(fabric, port, inactive);
	}
	survey->has_sidelined |= newly.count > 0;
	if (newly.count)
		readmit_bridges(fabric, &newly);
	for (size_t i = 0; i < newly.count; i++)
		changed |= fabric->ports[newly.at[i]].sidelined;
	free(newly.at);
	survey->changed |= changed;
	return changed;
}
