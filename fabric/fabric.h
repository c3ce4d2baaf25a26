/*
 * The model of the fabric: nodes, ports, links and endpoints, in flat arrays.
 *
 * The indices of nodes, ports and switches are stable. A node that leaves is marked absent and
 * keeps its index, so that plans and copies of different ages can be compared index by index.
 * Adding a node moves the arrays, so hold indices and not pointers across that.
 *
 * The sweep edits one fabric, and everybody else reads copies. MTUs are in bytes and rates in bits,
 * never in wire codes.
 */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/guid_map.h"

enum {
	FABRIC_MAX_NODES = 1 << 17, /* Including absent nodes. */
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
	SPEED_FDR10, /* NVIDIA's own speed. PortInfo reports it as QDR. */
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
	uint32_t switch_index; /* Index into switches[], or NO_INDEX. */
	uint32_t vendor_id, revision;
	uint16_t device_id, partition_capacity;
	uint8_t type; /* enum node_type */
	uint8_t port_count; /* Not counting port 0. */
	bool present;
	/* Any bytes that the host chose, perhaps without a NUL. Show it only by fabric/names.h. */
	uint8_t description[NODE_DESCRIPTION_SIZE];
};

/*
 * A physical port: one end of a cable, or a switch's port 0. An end port is one that has a GUID and
 * a LID, and thus an endpoint: a switch's port 0, or any port of an adapter or router.
 */
struct port {
	uint32_t node;
	uint32_t endpoint; /* An end port's own endpoint; NO_INDEX for other ports. */
	uint32_t peer; /* The port at the cable's other end, or NO_INDEX. */
	/* Like `peer`, but kept after unplugging until either end is recabled. */
	uint32_t last_peer;

	uint32_t capabilities; /* End ports: CapabilityMask. */
	uint16_t capabilities2;
	uint16_t mtu; /* In bytes: what the link carries, or will carry once it is Active. */

	uint8_t number;

	uint8_t state; /* enum port_state */
	uint8_t width; /* 1, 2, 4, 8 or 12 */
	uint8_t speed; /* enum link_speed */
	uint8_t data_vls;
	bool disabled; /* An administrator has disabled the port, so it can have no link. */
	bool sidelined; /* The link is up but must carry no routes. Set at both ends. */
	/* If either end is avoided, routes use the cable only where they have no other way. */
	bool avoided;
};

/*
 * What packets are addressed to: a GUID with its LIDs, and with the P_Keys that
 * fabric/pkey_tables.h holds for it. Each end port has its own endpoint, called physical, which is
 * never removed. Further endpoints can be added behind an adapter's port and removed again, and the
 * index of a removed endpoint is reused. That is for virtual ports, which discovery does not add
 * yet.
 */
struct endpoint {
	uint64_t guid; /* 0 until the port has been read. */
	uint32_t port; /* The end port that carries its packets; NO_INDEX for a free index. */
	uint32_t lid; /* The base LID that we assigned, or 0. An absent endpoint keeps it. */
	uint32_t found_lid; /* The LID that the endpoint itself last reported, valid or not. */
	/* Incremented when the endpoint has lost its SA registrations, or its index is freed. */
	uint16_t restarts;
	uint8_t lmc;
};

struct fabric_switch {
	uint32_t node;
	uint32_t lft_capacity; /* The LFT holds LIDs from 0 to one less than this. */
	uint32_t mft_capacity; /* The number of MLIDs that the MFT holds. */
	bool enhanced_port0;
	/* Transit traffic bypasses this switch where it has another way. */
	bool avoided;
	/* Its tables cannot be written, so plans leave them unchanged. It is also avoided. */
	bool frozen;
	/* It is frozen only because it misses many SMPs, so a repeated write gets through. */
	bool lossy;
};

/* What a device supports, as a capture states it; see fabric/topology/device_caps.h. */
enum device_cap {
	DEVICE_CAP_MASK,
	DEVICE_CAP_MASK2,
	DEVICE_CAP_PKEYS,
	DEVICE_CAP_GUIDS,
	DEVICE_CAP_MTU, /* Bytes. */
	DEVICE_CAP_VLS,
	DEVICE_CAP_ARBITRATION, /* VL arbitration entries of each priority. */
	DEVICE_CAP_WIDTHS, /* LinkWidthSupported. */
	DEVICE_CAP_SPEED, /* The best enum link_speed. */
	/* The rest apply to switches only. */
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

/* A host that has a stored LID but has not been seen since weftd started. It has no node. */
struct awaited_host {
	uint64_t guid; /* Its port GUID. */
	uint32_t exit_port; /* The port of a present switch at which the host was last seen. */
	uint32_t lid;
	uint8_t lmc;
};

struct fabric {
	struct node *nodes;
	struct port *ports;
	struct endpoint *endpoints;
	struct fabric_switch *switches;

	/*
	 * By port: its switch's index, or NO_INDEX. It is a separate array so that
	 * fabric_switch_of() rarely misses the CPU's cache.
	 */
	uint32_t *switch_by_port;
	uint32_t node_count, port_count, endpoint_count, switch_count;
	uint32_t own_port; /* The manager's end port, or NO_INDEX. */
	/* By node. NULL except in a capture; no node may be added once it is set. */
	struct device_caps *device_caps;
	/* Set by LID assignment. They get routes, so that their return writes no LFT. */
	struct awaited_host *awaited;
	uint32_t awaited_count;

	size_t node_capacity, port_capacity, endpoint_capacity, switch_capacity;
	uint32_t first_free_endpoint; /* No lower index is free. */
	/*
	 * The maps from GUIDs to indices, and the node-name-map. Copies of the fabric share them
	 * until one copy changes them.
	 */
	struct guid_index *index;
};

/* The caller owns the result. A copy may be read and destroyed on another thread. */
struct fabric *fabric_create(void);
struct fabric *fabric_copy(const struct fabric *fabric);
void fabric_destroy(struct fabric *fabric);

/*
 * Adds a present node with every port Down, and makes `guid` refer to it. Returns its index, or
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
/* Finds an end port by the GUID of its physical endpoint only. */
uint32_t fabric_port_by_guid(const struct fabric *fabric, uint64_t guid);

/* Whether any node or endpoint has that GUID. */
bool fabric_has_guid(const struct fabric *fabric, uint64_t guid);

struct fabric_census {
	uint32_t switches, hosts, routers; /* Hosts and routers are counted by live port. */
	uint32_t links, inactive_links;
};

struct fabric_census fabric_census(const struct fabric *fabric);
/* The highest LID, and the number of MLIDs, that every present switch can hold. */
uint32_t fabric_max_lid(const struct fabric *fabric);
uint32_t fabric_mlid_capacity(const struct fabric *fabric);

/*
 * The link's payload rate: 32,000 for 4x QDR. Compare links by this and not by their nominal rates,
 * which are signalling rates up to FDR.
 */
uint32_t port_rate_mbps(const struct port *port);
/*
 * The rate that PortInfo shows, in which FDR10 is QDR. Routes and the SA go by it, since FDR10 is
 * known only some time after a link is up, and has no rate code.
 */
uint32_t port_info_rate_mbps(const struct port *port);
const char *link_speed_name(enum link_speed speed);

static inline const struct node *fabric_node_of(const struct fabric *fabric, uint32_t port)
{
	return &fabric->nodes[fabric->ports[port].node];
}

/* An end port's physical endpoint. For any other port, a dummy whose GUID and LID are 0. */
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

/* An end port's physical endpoint, for changing it. */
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

/* Whether `port` is a switch's port that is cabled to a switch. */
static inline bool fabric_is_trunk(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_switch_port(fabric, port) &&
	       fabric_is_switch_port(fabric, fabric->ports[port].peer);
}

/* Whether `port` is a base port 0, which only serves the switch's agents and has no link state. */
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

/* The end port whose agent manages `port`: the port itself, or its switch's port 0. */
static inline uint32_t fabric_end_port_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_switch_port(fabric, port) ? port - fabric->ports[port].number : port;
}

/* Whether `port` is an end port that is on the fabric now. */
static inline bool fabric_is_live_end_port(const struct fabric *fabric, uint32_t port)
{
	const struct port *end = &fabric->ports[port];

	return (fabric_is_switch_port(fabric, port) ? !end->number : end->peer != NO_INDEX) &&
	       fabric->nodes[end->node].present;
}

/* Whether the endpoint's port is on the fabric now. False for NO_INDEX and for a free index. */
static inline bool fabric_is_live_endpoint(const struct fabric *fabric, uint32_t endpoint)
{
	return endpoint < fabric->endpoint_count && fabric->endpoints[endpoint].port != NO_INDEX &&
	       fabric_is_live_end_port(fabric, fabric->endpoints[endpoint].port);
}

/*
 * Whether `port` is an adapter's or router's port that is Active, or a present switch's port 0.
 * False for NO_INDEX.
 */
static inline bool fabric_is_in_service(const struct fabric *fabric, uint32_t port)
{
	return port != NO_INDEX && fabric_is_live_end_port(fabric, port) &&
	       (fabric->ports[port].state == PORT_ACTIVE || !fabric->ports[port].number);
}
