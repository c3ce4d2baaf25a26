/*
 * Routing engines for weft, as plug-ins. A plug-in is a shared object that defines one symbol:
 *
 *	#include <weft/engine.h>
 *
 *	const struct weft_engine weft_engine = { WEFT_ENGINE_VERSION, my_route };
 *
 * It only proposes. weft verifies that every LID is reached from every switch with no credit loop,
 * and otherwise routes the fabric itself. The plug-in runs inside weftd, with its privileges.
 *
 * Any change to a structure here changes the version, and weft loads only its own version.
 */
#ifndef WEFT_ENGINE_H
#define WEFT_ENGINE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_ENGINE_VERSION 1

#define WEFT_NO_SWITCH UINT32_MAX
#define WEFT_NO_ROUTE 255
#define WEFT_MAX_LANES 15
#define WEFT_MAX_TREES 4

struct weft_port {
	/* The other switch that a usable cable leads to, or WEFT_NO_SWITCH; and its port. */
	uint32_t peer_switch;
	uint32_t peer_port;
	uint32_t rate_mbps; /* Payload; 0 without a cable. */
	uint32_t data_vls;
};

struct weft_switch {
	uint64_t guid;
	/* Its name in the node-name-map, or else its description, as printable ASCII. */
	const char *name;
	uint32_t port_count; /* Not counting port 0. */
	const struct weft_port *ports; /* From 0 to port_count. */
};

/* An adapter's or a router's port, or a switch's port 0. */
struct weft_destination {
	uint64_t port_guid;
	const char *name;
	uint32_t lid, lid_count; /* It has 2^LMC LIDs, from `lid`. */
	uint32_t switch_index, switch_port; /* Where its packets leave the switches. */
	uint32_t is_host; /* 0 for a switch, and for a switch's aggregation node. */
	/* 0 for a host that is down. If it is routed all the same, its reboot changes no table. */
	uint32_t is_present;
};

/* The switches are connected, and there is at least one. Both lists are in the order of GUIDs. */
struct weft_fabric {
	uint32_t switch_count, destination_count;
	uint32_t lid_count; /* More than any destination's LID. */
	const struct weft_switch *switches;
	const struct weft_destination *destinations;
};

/* weft provides all of the memory. */
struct weft_routes {
	/* tables[switch][lid] is the port by which a LID leaves. All start as WEFT_NO_ROUTE. */
	uint8_t *const *tables;

	/*
	 * Optional. With a lane_count above 1, a packet that turns from port `in` to port `out`
	 * leaves on VL lanes[switch][in * (port_count + 1) + out], whatever its SL. All start as 0.
	 */
	uint32_t lane_count;
	uint8_t *const *lanes;

	/*
	 * Optional: spanning trees for multicast. trees[tree][switch] is the port toward the root,
	 * and 0 at the root. If tree_count stays 0, weft looks for a tree that suits the routes.
	 */
	uint32_t tree_count;
	uint8_t *trees[WEFT_MAX_TREES];

	char error[256]; /* Why route() failed, for the operator. */
};

struct weft_engine {
	uint32_t version; /* WEFT_ENGINE_VERSION; first in every version. */
	/*
	 * Returns 0, or anything else on failure. It is called after each change of the fabric, on
	 * a worker thread and never twice at once, and may keep no pointer. Repairs wait for it.
	 * Only entries that differ from the last ones are written, so equal input should give equal
	 * routes.
	 */
	int (*route)(const struct weft_fabric *fabric, struct weft_routes *routes);
};

extern __attribute__((visibility("default"))) const struct weft_engine weft_engine;

#ifdef __cplusplus
}
#endif

#endif
