#include "daemon/record/disabled_ports.h"

#include "daemon/impact.h"
#include "fabric/names.h"
#include "util/log.h"

/* The pause between Sets, so that a switch that refuses the Set is not flooded. */
#define PAUSE_US MILLISECONDS(200)

bool disabled_ports_note(struct record_keeper *keeper, const struct fabric *fabric, uint32_t port,
			 const struct drain_note *note)
{
	struct drain place = drain_at(fabric, port);
	struct record_item item = { ITEM_DISABLED_PORT, .scope = place.number, .guid = place.guid };
	bool was_listed = record_get(&keeper->record, &item);

	if (!note && !was_listed)
		return false;

	struct record draft = record_keeper_begin(keeper);

	if (note)
		drain_note_put(&draft, ITEM_DISABLED_PORT, &place, note, 0);
	else
		record_remove(&draft, &item);
	record_keeper_apply(keeper, &draft);
	return was_listed;
}

uint32_t disabled_port_of(const struct record_item *item, const struct fabric *fabric)
{
	if (!item->scope || item->scope > NODE_MAX_PORTS)
		return NO_INDEX;
	return drain_port(&(struct drain){ item->guid, .number = item->scope }, fabric);
}

/*
 * Returns the next disabled port that has a link. The ports take turns, so that one that cannot be
 * disabled does not block the others.
 */
static uint32_t next_linked(struct disabled_ports *ports, const struct fabric *fabric)
{
	const struct record *record = &ports->keeper->record;

	for (int round = 0; round < 2; round++, ports->turn = 0) {
		RECORD_FOREACH (at, record, ITEM_DISABLED_PORT, ANY_SCOPE) {
			uint32_t port = disabled_port_of(&record->items[at], fabric);

			if (at < ports->turn || port == NO_INDEX ||
			    fabric->ports[port].peer == NO_INDEX ||
			    impact_cut_off(fabric, NULL, port).switches)
				continue;
			ports->turn = at + 1;
			return port;
		}
	}
	return NO_INDEX;
}

uint64_t disabled_ports_run(struct disabled_ports *ports, uint64_t now_us)
{
	const struct sweep_status *status = sweep_status(ports->sweep);
	const struct fabric *fabric = sweep_view(ports->sweep)->fabric;
	struct admin_set_runner *runner = sweep_admin_sets(ports->sweep);

	if (!status->subnet_up || runner->busy || sweep_is_replanning(ports->sweep) ||
	    (ports->sweeps == status->sweeps && ports->serial == ports->keeper->serial))
		return NO_DEADLINE;
	if (now_us < ports->due_us)
		return ports->due_us;
	ports->sweeps = status->sweeps;
	ports->serial = ports->keeper->serial;

	struct admin_set admin_set = { ADMIN_SET_DISABLE, .port = next_linked(ports, fabric) };

	if (admin_set.port == NO_INDEX)
		return NO_DEADLINE;
	log_info("%s has a link, and is disabled again", port_label(fabric, admin_set.port).text);
	admin_set_start(runner, &admin_set);
	admin_set_abandon(runner, &admin_set);
	ports->due_us = now_us + PAUSE_US;
	return now_us;
}
