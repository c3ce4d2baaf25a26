/*
 * Nodes, ports and links, in flat arrays.
 *
 * Indices are stable: a node that leaves is marked absent and keeps its place, so tables, plans
 * and snapshots of different ages can be compared index by index. Adding a node moves the arrays,
 * so hold indices and not pointers across it. The sweep edits one fabric; everybody else reads
 * copies. Values are in bytes and bit rates, never in wire codes.
 */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/guid_map.h"

enum {
	FABRIC_MAX_NODES = 1 << 17, /* Absent ones included. */
	FABRIC_MAX_PORTS = 1 << 22,
	FABRIC_MAX_ENDPOINTS = FABRIC_MAX_PORTS,
	NODE_MAX_PORTS = 254,
	NODE_DESCRIPTION_SIZE = 64,
	MAX_UNICAST_LID = 0xbfff,
	FABRIC_MAX_MLIDS = 0xffff - 0xc000,
};

enum node_type { NODE_ADAPTER = 1, NODE_SWITCH, NODE_ROUTER };
enum port_state { PORT_DOWN = 1, PORT_INIT, PORT_ARMED, PORT_ACTIVE };
enum link_speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10, /* NVIDIA's own. PortInfo reports it as QDR. */
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	SPEED_COUNT
};

struct node {
	uint64_t guid, system_guid;
	uint32_t first_port; /* Port n is ports[first_port + n]. Only switches use port 0. */
	uint32_t switch_index; /* Into switches[], or NO_INDEX. */
	uint32_t vendor_id, revision;
	uint16_t device_id, partition_capacity;
	uint8_t type; /* enum node_type */
	uint8_t port_count; /* Not counting port 0. */
	bool present;
	/* Chosen by the host: any bytes, maybe no NUL. Show it only through fabric/names.h. */
	uint8_t description[NODE_DESCRIPTION_SIZE];
};

/* An end port is one that has a GUID and a LID: a switch's port 0, or any port of another node. */
struct port {
	uint32_t node;
	uint32_t endpoint; /* An end port's own endpoint; NO_INDEX for other ports. */
	uint32_t peer; /* The port at the cable's other end, or NO_INDEX. */
	uint32_t last_peer; /* The same, but outlasts the cable until either end gets a new one. */

	uint32_t capabilities; /* End ports: CapabilityMask. */
	uint16_t capabilities2;
	uint16_t mtu; /* What the link carries, or will once it is Active. */

	uint8_t number;

	uint8_t state; /* enum port_state */
	uint8_t width; /* 1, 2, 4, 8 or 12 */
	uint8_t speed; /* enum link_speed */
	uint8_t data_vls;
	bool disabled; /* An administrator has switched it off, so it can have no link. */
	bool sidelined; /* Cabled, but must carry no routes. Equal at both ends. */
	bool avoided; /* No route or tree uses its cable where there is another way. Either end. */
};

/*
 * What packets are addressed to: a GUID with its LIDs, and with the P_Keys that
 * fabric/pkey_tables.h holds for it. Every end port has an endpoint of its own for good. More can
 * be put behind an adapter's port and removed again, and a removed endpoint's index is reused.
 */
struct endpoint {
	uint64_t guid; /* 0 until the port has been read. */
	uint32_t
		port; /* The end port that carries its packets; NO_INDEX while the index is free. */
	uint32_t lid; /* The base LID that we assigned, or 0. An absent endpoint keeps it. */
	uint32_t found_lid; /* The LID that the endpoint itself last reported, valid or not. */
	/* Counts the times that it forgot its SA registrations, and each reuse of the index. */
	uint16_t restarts;
	uint8_t lmc;
};

struct fabric_switch {
	uint32_t node;
	uint32_t lft_capacity; /* LIDs from 0. */
	uint32_t mft_capacity; /* MLIDs. */
	bool enhanced_port0;
	/* Where there is another way, only traffic for itself and its hosts enters it. */
	bool avoided;
	/* Its table cannot be written, so it should stay as it is. It is avoided too. */
	bool frozen;
};

/* See fabric/topology/device_caps.h. */
enum device_cap {
	DEVICE_CAP_MASK,
	DEVICE_CAP_MASK2,
	DEVICE_CAP_PKEYS,
	DEVICE_CAP_GUIDS,
	DEVICE_CAP_MTU, /* Bytes. */
	DEVICE_CAP_VLS,
	DEVICE_CAP_ARBITRATION, /* Entries of each priority. */
	DEVICE_CAP_WIDTHS, /* LinkWidthSupported. */
	DEVICE_CAP_SPEED, /* The best enum link_speed. */
	/* Of switches. */
	DEVICE_CAP_LIDS,
	DEVICE_CAP_MLIDS,
	DEVICE_CAP_ENFORCED_PKEYS,
	DEVICE_CAP_OPTIMIZED_SL2VL,
	DEVICE_CAP_COUNT
};

struct device_caps {
	uint32_t known; /* A bit for each enum device_cap. */
	uint32_t values[DEVICE_CAP_COUNT];
};

/* A host that has LIDs from an earlier run, and has not been seen in this one. It is no node. */
struct awaited_host {
	uint64_t guid; /* Of its port. */
	uint32_t exit_port; /* The port of a present switch at which it was last seen. */
	uint32_t lid;
	uint8_t lmc;
};

struct fabric {
	struct node *nodes;
	struct port *ports;
	struct endpoint *endpoints;
	struct fabric_switch *switches;

	uint32_t *switch_by_port; /* For fabric_switch_of(): small enough to stay in the cache. */
	uint32_t node_count, port_count, endpoint_count, switch_count;
	uint32_t own_port; /* The manager's end port, or NO_INDEX. */
	/* By node, from a capture or for one; NULL otherwise. No node may be added then. */
	struct device_caps *device_caps;
	/* From numbering. They are routed like absent hosts, so their return writes no table. */
	struct awaited_host *awaited;
	uint32_t awaited_count;

	size_t node_capacity, port_capacity, endpoint_capacity, switch_capacity;
	uint32_t first_free_endpoint; /* No lower index is free. */
	struct guid_index *index; /* Shared between copies until one adds a GUID. */
};

/* The caller owns the result. A copy may be read and destroyed on another thread. */
struct fabric *fabric_create(void);
struct fabric *fabric_copy(const struct fabric *fabric);
void fabric_destroy(struct fabric *fabric);

/*
 * Adds a present node with every port Down; from now on `guid` finds it. Returns its index, or
 * NO_INDEX past the limits above.
 */
uint32_t fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			 unsigned port_count);
void fabric_set_port_guid(struct fabric *fabric, uint32_t port, uint64_t guid);
/* Cables two ports together, unplugging whatever either had. */
void fabric_connect(struct fabric *fabric, uint32_t a, uint32_t b);
/* Unplugs both ends. Does nothing to a port without a peer. */
void fabric_disconnect(struct fabric *fabric, uint32_t port);

/*
 * Puts a further endpoint, without a LID, behind an adapter's port. Returns its index, which is the
 * lowest free one; or NO_INDEX if the GUID is 0 or in use, or past FABRIC_MAX_ENDPOINTS.
 */
uint32_t fabric_add_endpoint(struct fabric *fabric, uint32_t port, uint64_t guid);
/* Frees the index of an endpoint that fabric_add_endpoint() has added. */
void fabric_remove_endpoint(struct fabric *fabric, uint32_t endpoint);

/* These find absent nodes and ports too, and return NO_INDEX for an unknown GUID. */
uint32_t fabric_node_by_guid(const struct fabric *fabric, uint64_t guid);
uint32_t fabric_endpoint_by_guid(const struct fabric *fabric, uint64_t guid);
/* Finds an end port only by the GUID of its own endpoint. */
uint32_t fabric_port_by_guid(const struct fabric *fabric, uint64_t guid);

/* Whether a node or a port has it. */
bool fabric_has_guid(const struct fabric *fabric, uint64_t guid);

struct fabric_census {
	uint32_t switches, hosts, routers; /* Hosts and routers are counted by live port. */
	uint32_t links, inactive_links;
};

struct fabric_census fabric_census(const struct fabric *fabric);
/* The highest LID and the number of MLIDs that every present switch can hold. */
uint32_t fabric_max_lid(const struct fabric *fabric);
uint32_t fabric_mlid_capacity(const struct fabric *fabric);

/* Payload, not signalling rate: 4x QDR is 32,000. Unlike the names, these sort correctly. */
uint32_t port_rate_mbps(const struct port *port);
const char *link_speed_name(enum link_speed speed);

static inline const struct node *fabric_node_of(const struct fabric *fabric, uint32_t port)
{
	return &fabric->nodes[fabric->ports[port].node];
}

/* An end port's own endpoint. For any other port, one whose GUID and LID are 0. */
static inline const struct endpoint *fabric_endpoint_of(const struct fabric *fabric, uint32_t port)
{
	static const struct endpoint none = { .port = NO_INDEX };
	uint32_t endpoint = fabric->ports[port].endpoint;

	return endpoint == NO_INDEX ? &none : &fabric->endpoints[endpoint];
}

static inline uint64_t fabric_guid_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_endpoint_of(fabric, port)->guid;
}

static inline uint32_t fabric_lid_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_endpoint_of(fabric, port)->lid;
}

/* An end port's own endpoint, to be changed. */
static inline struct endpoint *fabric_edit_endpoint(struct fabric *fabric, uint32_t port)
{
	assert(fabric->ports[port].endpoint != NO_INDEX);
	return &fabric->endpoints[fabric->ports[port].endpoint];
}

/* The manager's endpoint, or NO_INDEX. */
static inline uint32_t fabric_own_endpoint(const struct fabric *fabric)
{
	return fabric->own_port == NO_INDEX ? NO_INDEX : fabric->ports[fabric->own_port].endpoint;
}

/* The end port that carries the endpoint's packets. NO_INDEX for NO_INDEX. */
static inline uint32_t fabric_port_behind(const struct fabric *fabric, uint32_t endpoint)
{
	return endpoint == NO_INDEX ? NO_INDEX : fabric->endpoints[endpoint].port;
}

/* Whether the endpoint is its port's own, and not one that fabric_add_endpoint() has added. */
static inline bool fabric_is_physical_endpoint(const struct fabric *fabric, uint32_t endpoint)
{
	uint32_t port = fabric->endpoints[endpoint].port;

	return port != NO_INDEX && fabric->ports[port].endpoint == endpoint;
}

static inline const struct device_caps *fabric_device_caps(const struct fabric *fabric,
							   uint32_t node)
{
	static const struct device_caps unknown;

	return fabric->device_caps ? &fabric->device_caps[node] : &unknown;
}

static inline uint32_t fabric_port_at(const struct fabric *fabric, uint32_t node, unsigned number)
{
	return fabric->nodes[node].first_port + number;
}

/* The switch index of the node that `port` belongs to; NO_INDEX for other nodes and for none. */
static inline uint32_t fabric_switch_of(const struct fabric *fabric, uint32_t port)
{
	return port == NO_INDEX ? NO_INDEX : fabric->switch_by_port[port];
}

static inline bool fabric_is_switch_port(const struct fabric *fabric, uint32_t port)
{
	return fabric_switch_of(fabric, port) != NO_INDEX;
}

/* A switch's port that is cabled to a switch. */
static inline bool fabric_is_trunk(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_switch_port(fabric, port) &&
	       fabric_is_switch_port(fabric, fabric->ports[port].peer);
}

/* A port 0 that is only the switch's agent, and has no link state of its own. */
static inline bool fabric_is_base_port0(const struct fabric *fabric, uint32_t port)
{
	return !fabric->ports[port].number &&
	       !fabric->switches[fabric_switch_of(fabric, port)].enhanced_port0;
}

static inline const struct node *fabric_switch_node(const struct fabric *fabric, uint32_t sw)
{
	return &fabric->nodes[fabric->switches[sw].node];
}

static inline bool fabric_is_end_port(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_switch_port(fabric, port) == !fabric->ports[port].number;
}

/* The end port that speaks for `port`: itself, or its switch's port 0. */
static inline uint32_t fabric_end_port_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_switch_port(fabric, port) ? port - fabric->ports[port].number : port;
}

/* An end port that is on the fabric now. */
static inline bool fabric_is_live_end_port(const struct fabric *fabric, uint32_t port)
{
	const struct port *end = &fabric->ports[port];

	return (fabric_is_switch_port(fabric, port) ? !end->number : end->peer != NO_INDEX) &&
	       fabric->nodes[end->node].present;
}

/* An endpoint whose port is on the fabric now. False for NO_INDEX and for a free index. */
static inline bool fabric_is_live_endpoint(const struct fabric *fabric, uint32_t endpoint)
{
	return endpoint < fabric->endpoint_count && fabric->endpoints[endpoint].port != NO_INDEX &&
	       fabric_is_live_end_port(fabric, fabric->endpoints[endpoint].port);
}

/* A live end port that carries data: it is Active, or a switch's own. False for NO_INDEX. */
static inline bool fabric_is_in_service(const struct fabric *fabric, uint32_t port)
{
	return port != NO_INDEX && fabric_is_live_end_port(fabric, port) &&
	       (fabric->ports[port].state == PORT_ACTIVE || !fabric->ports[port].number);
}
