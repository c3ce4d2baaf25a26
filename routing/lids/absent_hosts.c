#include "routing/lids/absent_hosts.h"

#include <stdlib.h>

#include "routing/engine.h"
#include "routing/graph.h"
#include "util/alloc.h"

void absent_hosts_note_places(const struct fabric *fabric, struct guid2lid *guid2lid)
{
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t exit = graph_exit_port(fabric, fabric->ports[port].endpoint);

		if (exit != NO_INDEX && graph_is_host(fabric, port))
			guid2lid_set_place(guid2lid, fabric_guid_of(fabric, port),
					   (struct host_place){ fabric_node_of(fabric, exit)->guid,
								fabric->ports[exit].number });
	}
}

/* The switch port at that place; NO_INDEX if it is gone, or now leads to something else. */
static uint32_t free_port_at(const struct fabric *fabric, struct host_place place)
{
	uint32_t node = fabric_node_by_guid(fabric, place.switch_guid);

	if (node == NO_INDEX || fabric->nodes[node].type != NODE_SWITCH ||
	    !fabric->nodes[node].present || place.number > fabric->nodes[node].port_count)
		return NO_INDEX;

	uint32_t port = fabric_port_at(fabric, node, place.number);
	uint32_t peer = fabric->ports[port].last_peer;

	/* A peer without a LID may be this very host, found but not yet numbered. */
	if (peer != NO_INDEX &&
	    (fabric_is_switch_port(fabric, peer) || fabric_lid_of(fabric, peer)))
		return NO_INDEX;
	return port;
}

static uint32_t exit_port_for(const struct fabric *fabric, const struct lid_lease *lease)
{
	if (!lease->left || !lease->place.number)
		return NO_INDEX;

	uint32_t endpoint = fabric_endpoint_by_guid(fabric, lease->port_guid);

	if (endpoint != NO_INDEX && fabric->endpoints[endpoint].lid)
		return NO_INDEX;
	return free_port_at(fabric, lease->place);
}

void absent_hosts_list(struct fabric *fabric, const struct guid2lid *guid2lid)
{
	struct guid_map by_exit = { 0 };
	size_t capacity = 0;

	/* If two hosts were last seen at one switch port, expect only the one that left later. */
	for (size_t i = 0; i < guid2lid->count; i++) {
		uint32_t exit = exit_port_for(fabric, &guid2lid->leases[i]);

		if (exit == NO_INDEX)
			continue;

		uint32_t other = guid_map_get(&by_exit, exit);

		if (other == NO_INDEX || guid2lid->leases[other].left <= guid2lid->leases[i].left)
			guid_map_set(&by_exit, exit, i);
	}
	free(fabric->awaited);
	fabric->awaited = NULL;
	fabric->awaited_count = 0;
	for (size_t i = 0; i < guid2lid->count; i++) {
		const struct lid_lease *lease = &guid2lid->leases[i];
		uint32_t exit = exit_port_for(fabric, lease);

		if (exit == NO_INDEX || guid_map_get(&by_exit, exit) != i)
			continue;
		GROW(fabric->awaited, capacity, fabric->awaited_count + 1);
		fabric->awaited[fabric->awaited_count++] =
			(struct awaited_host){ lease->port_guid, exit, lease->lid, lease->lmc };
	}
	guid_map_clear(&by_exit);
}

static bool forget_unrouted(const struct fabric *fabric, struct guid2lid *guid2lid,
			    const struct plan *held)
{
	bool any = false;

	for (uint32_t i = 0; i < fabric->awaited_count; i++) {
		const struct awaited_host *host = &fabric->awaited[i];
		const struct lft *row =
			engine_row_of(held, fabric_switch_of(fabric, host->exit_port));

		if (!row || (host->lid < row->lid_count &&
			     row->port[host->lid] == fabric->ports[host->exit_port].number))
			continue;
		guid2lid_set_place(guid2lid, host->guid, (struct host_place){ 0 });
		any = true;
	}
	return any;
}

/* Repeat, because forgetting a host makes an earlier host at the same switch port eligible. */
void absent_hosts_forget_unrouted(struct fabric *fabric, struct guid2lid *guid2lid,
				  const struct plan *held)
{
	while (forget_unrouted(fabric, guid2lid, held))
		absent_hosts_list(fabric, guid2lid);
}

uint32_t absent_hosts_lid_end(const struct fabric *fabric)
{
	uint32_t end = 0;

	for (uint32_t i = 0; i < fabric->awaited_count; i++)
		end = MAX(end, fabric->awaited[i].lid + (1U << fabric->awaited[i].lmc));
	return end;
}
