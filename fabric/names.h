/*
 * The names of nodes and ports in messages. Results are printable ASCII, whatever a host put into
 * its description. They are returned by value, so `node_label(fabric, node).text` can stand in any
 * argument list.
 */
#pragma once

#include "fabric/fabric.h"

struct label {
	char text[4 * NODE_DESCRIPTION_SIZE + 32];
};

/*
 * The node's name in the node-name-map, or else its description, or its GUID if that is blank. A
 * description that imitates another node's mapped name is marked: `leaf3 (unmapped)`.
 */
struct label node_name(const struct fabric *fabric, uint32_t node);
/* The name with the GUID, since descriptions need not be unique: `leaf3 (0x0002c90300000010)`. */
struct label node_label(const struct fabric *fabric, uint32_t node);
/* `leaf3:19 (0x0002c90300000010)`, with the node's GUID. A switch's port 0 is the switch. */
struct label port_label(const struct fabric *fabric, uint32_t port);

/* The label of the end port behind the endpoint. */
static inline struct label endpoint_label(const struct fabric *fabric, uint32_t endpoint)
{
	return port_label(fabric, fabric_port_behind(fabric, endpoint));
}
