#include "daemon/cabling/accepted_rates.h"

#include <string.h>

#include "daemon/cabling/faults.h"
#include "fabric/cabling/known_cabling.h"
#include "sweep/discover/link_health.h"

/* The item's number is the width times 256, plus the enum link_speed. */
static struct port rate_of(const struct record_item *item)
{
	return (struct port){ .width = item->number >> 8, .speed = item->number & 0xff };
}

bool problem_is_of_rate(const struct problem *problem)
{
	return !strcmp(problem->kind, DEGRADED_LINK) || !strcmp(problem->kind, SLOW_LINKS);
}

/* A host's link goes by its switch's port, so that the rate outlasts a swap of the adapter. */
void accepted_rates_put(struct record *draft, const struct problem *problem,
			const struct fabric *live)
{
	for (size_t i = 0; i < problem->places.count; i++) {
		const struct problem_end *at = &problem->places.list[i].at;
		uint32_t index = cabling_port(live, at->guid, at->port);

		if (index == NO_INDEX || live->ports[index].peer == NO_INDEX)
			continue;
		if (!fabric_is_switch_port(live, index))
			index = live->ports[index].peer;

		const struct port *port = &live->ports[index];

		record_put(draft,
			   &(struct record_item){ ITEM_ACKNOWLEDGED, FAULT_SLOW, port->number,
						  fabric_node_of(live, index)->guid,
						  .number = port->width << 8 | port->speed });
	}
}

/* A link that has just trained to FDR10 shows QDR, so those two count as one speed here. */
bool accepted_rate_is_spent(const struct record_item *item, const struct fabric *live)
{
	uint32_t index = cabling_port(live, item->guid, item->scope);
	struct port accepted = rate_of(item);

	if (accepted.speed >= SPEED_COUNT)
		return true;
	if (index == NO_INDEX || live->ports[index].peer == NO_INDEX)
		return false;
	return live->ports[index].width != accepted.width ||
	       port_info_rate_mbps(&live->ports[index]) != port_info_rate_mbps(&accepted);
}

void accepted_rates_hand_over(const struct record *record, struct sweep *sweep)
{
	struct accepted_rates rates = { 0 };

	RECORD_FOREACH (at, record, ITEM_ACKNOWLEDGED, ANY_SCOPE) {
		const struct record_item *item = &record->items[at];

		if (item->variant == FAULT_SLOW)
			accepted_rates_add(&rates, item->guid, item->scope, rate_of(item).width,
					   rate_of(item).speed);
	}
	sweep_accept_rates(sweep, &rates);
}
