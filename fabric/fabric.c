#include "fabric/fabric.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/node_name_map.h"
#include "util/alloc.h"

struct guid_index {
	atomic_uint references;
	struct guid_map nodes, endpoints;
	struct node_name_map *names;
};

static struct guid_index *index_create(void)
{
	struct guid_index *index = xcalloc(1, sizeof(*index));

	index->references = 1;
	return index;
}

static void index_put(struct guid_index *index)
{
	if (--index->references)
		return;
	guid_map_clear(&index->nodes);
	guid_map_clear(&index->endpoints);
	node_name_map_put(index->names);
	free(index);
}

static struct guid_index *index_for_writing(struct fabric *fabric)
{
	struct guid_index *shared = fabric->index;

	if (shared->references > 1) {
		fabric->index = index_create();
		guid_map_copy(&fabric->index->nodes, &shared->nodes);
		guid_map_copy(&fabric->index->endpoints, &shared->endpoints);
		fabric->index->names = node_name_map_get(shared->names);
		index_put(shared);
	}
	return fabric->index;
}

struct fabric *fabric_create(void)
{
	struct fabric *fabric = xcalloc(1, sizeof(*fabric));

	fabric->own_port = NO_INDEX;
	fabric->index = index_create();
	return fabric;
}

struct fabric *fabric_copy(const struct fabric *fabric)
{
	struct fabric *copy = xmemdup(fabric, 1, sizeof(*fabric));

	copy->nodes = xmemdup(fabric->nodes, fabric->node_count, sizeof(*fabric->nodes));
	copy->ports = xmemdup(fabric->ports, fabric->port_count, sizeof(*fabric->ports));
	copy->endpoints =
		xmemdup(fabric->endpoints, fabric->endpoint_count, sizeof(*fabric->endpoints));
	copy->switches = xmemdup(fabric->switches, fabric->switch_count, sizeof(*fabric->switches));
	copy->switch_by_port = xmemdup(fabric->switch_by_port, fabric->port_count,
				       sizeof(*fabric->switch_by_port));
	if (fabric->device_caps)
		copy->device_caps = xmemdup(fabric->device_caps, fabric->node_count,
					    sizeof(*fabric->device_caps));
	copy->awaited = xmemdup(fabric->awaited, fabric->awaited_count, sizeof(*fabric->awaited));
	copy->node_capacity = fabric->node_count;
	copy->port_capacity = fabric->port_count;
	copy->endpoint_capacity = fabric->endpoint_count;
	copy->switch_capacity = fabric->switch_count;
	copy->index->references++;
	return copy;
}

void fabric_destroy(struct fabric *fabric)
{
	if (!fabric)
		return;
	index_put(fabric->index);
	free(fabric->device_caps);
	free(fabric->nodes);
	free(fabric->ports);
	free(fabric->endpoints);
	free(fabric->switches);
	free(fabric->switch_by_port);
	free(fabric->awaited);
	free(fabric);
}

void fabric_set_names(struct fabric *fabric, struct node_name_map *names)
{
	if (names == fabric->index->names)
		return;

	struct guid_index *index = index_for_writing(fabric);

	node_name_map_put(index->names);
	index->names = node_name_map_get(names);
}

struct node_name_map *fabric_names(const struct fabric *fabric)
{
	return fabric->index->names;
}

static uint32_t add_switch(struct fabric *fabric, uint32_t node)
{
	GROW(fabric->switches, fabric->switch_capacity, fabric->switch_count + 1);
	fabric->switches[fabric->switch_count] = (struct fabric_switch){
		.node = node,
		.lft_capacity = MAX_UNICAST_LID + 1,
		.mft_capacity = FABRIC_MAX_MLIDS,
	};
	return fabric->switch_count++;
}

/* Unlike GROW(), this does not zero the spare capacity, which thus takes no memory until used. */
static void reserve_ports(struct fabric *fabric, size_t count)
{
	if (count <= fabric->port_capacity)
		return;
	fabric->port_capacity = MAX(count, 2 * fabric->port_capacity);
	fabric->ports = xreallocarray(fabric->ports, fabric->port_capacity, sizeof(*fabric->ports));
	fabric->switch_by_port = xreallocarray(fabric->switch_by_port, fabric->port_capacity,
					       sizeof(*fabric->switch_by_port));
}

static uint32_t allocate_endpoint(struct fabric *fabric, uint32_t port)
{
	uint32_t index = fabric->first_free_endpoint;

	while (index < fabric->endpoint_count && fabric->endpoints[index].port != NO_INDEX)
		index++;
	if (index == fabric->endpoint_count) {
		GROW(fabric->endpoints, fabric->endpoint_capacity, index + 1);
		fabric->endpoint_count++;
	}
	fabric->first_free_endpoint = index + 1;
	fabric->endpoints[index].port = port;
	return index;
}

uint32_t fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			 unsigned port_count)
{
	uint32_t node = fabric->node_count;

	if (node == FABRIC_MAX_NODES || port_count > NODE_MAX_PORTS ||
	    fabric->port_count + port_count >= FABRIC_MAX_PORTS)
		return NO_INDEX;
	GROW(fabric->nodes, fabric->node_capacity, node + 1);
	reserve_ports(fabric, fabric->port_count + port_count + 1);
	fabric->nodes[fabric->node_count++] = (struct node){
		.guid = guid,
		.first_port = fabric->port_count,
		.switch_index = type == NODE_SWITCH ? add_switch(fabric, node) : NO_INDEX,
		.type = type,
		.port_count = port_count,
		.present = true,
	};
	for (unsigned number = 0; number <= port_count; number++) {
		uint32_t port = fabric->port_count++;
		bool is_end_port = (type == NODE_SWITCH) == !number;

		fabric->switch_by_port[port] = fabric->nodes[node].switch_index;
		fabric->ports[port] = (struct port){
			.node = node,
			.endpoint = is_end_port ? allocate_endpoint(fabric, port) : NO_INDEX,

			.peer = NO_INDEX,
			.last_peer = NO_INDEX,
			.number = number,
			.state = PORT_DOWN,
		};
	}
	guid_map_set(&index_for_writing(fabric)->nodes, guid, node);
	return node;
}

static void set_guid(struct fabric *fabric, uint32_t endpoint, uint64_t guid)
{
	uint64_t old = fabric->endpoints[endpoint].guid;

	if (old == guid && fabric_endpoint_by_guid(fabric, guid) == endpoint)
		return;

	struct guid_map *endpoints = &index_for_writing(fabric)->endpoints;

	if (guid_map_get(endpoints, old) == endpoint)
		guid_map_remove(endpoints, old);
	guid_map_set(endpoints, guid, endpoint);
	fabric->endpoints[endpoint].guid = guid;
}

void fabric_set_port_guid(struct fabric *fabric, uint32_t port, uint64_t guid)
{
	assert(fabric_is_end_port(fabric, port));
	set_guid(fabric, fabric->ports[port].endpoint, guid);
}

uint32_t fabric_add_endpoint(struct fabric *fabric, uint32_t port, uint64_t guid)
{
	assert(fabric_is_end_port(fabric, port) && !fabric_is_switch_port(fabric, port));
	if (!guid || fabric_has_guid(fabric, guid) ||
	    fabric->first_free_endpoint >= FABRIC_MAX_ENDPOINTS)
		return NO_INDEX;

	uint32_t endpoint = allocate_endpoint(fabric, port);

	set_guid(fabric, endpoint, guid);
	return endpoint;
}

void fabric_remove_endpoint(struct fabric *fabric, uint32_t endpoint)
{
	struct endpoint *removed = &fabric->endpoints[endpoint];

	assert(removed->port != NO_INDEX && !fabric_is_physical_endpoint(fabric, endpoint));
	if (fabric_endpoint_by_guid(fabric, removed->guid) == endpoint)
		guid_map_remove(&index_for_writing(fabric)->endpoints, removed->guid);
	/* The same GUID may come back to this index, and must not find its old registrations. */
	*removed = (struct endpoint){ .port = NO_INDEX, .restarts = removed->restarts + 1 };
	fabric->first_free_endpoint = MIN(fabric->first_free_endpoint, endpoint);
}

void fabric_disconnect(struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return;
	fabric->ports[port].peer = fabric->ports[peer].peer = NO_INDEX;
	fabric->ports[port].sidelined = fabric->ports[peer].sidelined = false;
}

static void plug(struct fabric *fabric, uint32_t port, uint32_t peer)
{
	uint32_t old = fabric->ports[port].last_peer;

	if (old != NO_INDEX && old != peer)
		fabric->ports[old].last_peer = NO_INDEX;
	fabric->ports[port].peer = fabric->ports[port].last_peer = peer;
}

void fabric_connect(struct fabric *fabric, uint32_t a, uint32_t b)
{
	fabric_disconnect(fabric, a);
	fabric_disconnect(fabric, b);
	plug(fabric, a, b);
	plug(fabric, b, a);
}

uint32_t fabric_node_by_guid(const struct fabric *fabric, uint64_t guid)
{
	return guid_map_get(&fabric->index->nodes, guid);
}

uint32_t fabric_endpoint_by_guid(const struct fabric *fabric, uint64_t guid)
{
	return guid_map_get(&fabric->index->endpoints, guid);
}

uint32_t fabric_port_by_guid(const struct fabric *fabric, uint64_t guid)
{
	uint32_t endpoint = fabric_endpoint_by_guid(fabric, guid);

	return endpoint != NO_INDEX && fabric_is_physical_endpoint(fabric, endpoint)
		       ? fabric->endpoints[endpoint].port
		       : NO_INDEX;
}

bool fabric_has_guid(const struct fabric *fabric, uint64_t guid)
{
	return fabric_endpoint_by_guid(fabric, guid) != NO_INDEX ||
	       fabric_node_by_guid(fabric, guid) != NO_INDEX;
}

struct fabric_census fabric_census(const struct fabric *fabric)
{
	struct fabric_census census = { 0 };

	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];

		if (fabric_is_live_end_port(fabric, i)) {
			enum node_type type = fabric->nodes[port->node].type;

			census.switches += type == NODE_SWITCH;
			census.hosts += type == NODE_ADAPTER;
			census.routers += type == NODE_ROUTER;
		}
		census.links += port->peer != NO_INDEX && i < port->peer;
		/* A link that is inactive at both ends is counted at its lower port index. */
		if (port->peer != NO_INDEX && port->state != PORT_ACTIVE)
			census.inactive_links +=
				i < port->peer || fabric->ports[port->peer].state == PORT_ACTIVE;
	}
	return census;
}

uint32_t fabric_max_lid(const struct fabric *fabric)
{
	uint32_t capacity = MAX_UNICAST_LID + 1;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present)
			capacity = MIN(capacity, fabric->switches[sw].lft_capacity);
	return capacity ? capacity - 1 : 0;
}

uint32_t fabric_mlid_capacity(const struct fabric *fabric)
{
	uint32_t capacity = FABRIC_MAX_MLIDS;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present)
			capacity = MIN(capacity, fabric->switches[sw].mft_capacity);
	return capacity;
}

static const struct {
	const char *name;
	uint32_t lane_mbps;
} speeds[SPEED_COUNT] = {
	[SPEED_UNKNOWN] = { "?", 0 },	    [SPEED_SDR] = { "SDR", 2000 },
	[SPEED_DDR] = { "DDR", 4000 },	    [SPEED_QDR] = { "QDR", 8000 },
	[SPEED_FDR10] = { "FDR10", 10000 }, [SPEED_FDR] = { "FDR", 13636 },
	[SPEED_EDR] = { "EDR", 25000 },	    [SPEED_HDR] = { "HDR", 50000 },
	[SPEED_NDR] = { "NDR", 100000 },    [SPEED_XDR] = { "XDR", 200000 },
};

uint32_t port_rate_mbps(const struct port *port)
{
	return port->width * speeds[port->speed].lane_mbps;
}

uint32_t port_info_rate_mbps(const struct port *port)
{
	return port->width * speeds[port->speed == SPEED_FDR10 ? SPEED_QDR : port->speed].lane_mbps;
}

const char *link_speed_name(enum link_speed speed)
{
	return speeds[speed].name;
}
