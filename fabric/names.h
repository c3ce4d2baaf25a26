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
/*
 * A managed switch describes itself as `MF0;leaf3:MQM9701/U1`, and its plain name is `leaf3`. A
 * chip of a director switch keeps its slot: `core1/L01/U1`. Any other name is plain already.
 */
struct label name_plain(const char *name);
struct label node_plain_name(const struct fabric *fabric, uint32_t node);
/*
 * A host is a machine: the adapters whose names start with the same word. Returns that word,
 * without its domain; or "" if the name is the maker's default, `localhost`, or otherwise no host's
 * name.
 */
struct label name_host(const char *name);
/* The same, and "" for a switch or a router. */
struct label node_host_name(const struct fabric *fabric, uint32_t node);
/* Returns the length of the name's first word without its domain. An IP address has no domain. */
size_t name_without_domain(const char *name);

/* The plain name with the GUID, since descriptions need not be unique: `leaf3
 * (0x0002c90300000010)`. */
struct label node_label(const struct fabric *fabric, uint32_t node);
/* `leaf3:19 (0x0002c90300000010)`, with the node's GUID. A switch's port 0 is the switch. */
struct label port_label(const struct fabric *fabric, uint32_t port);
/* The same for a node that need not be in the fabric. Port 0 is the whole node. */
struct label name_label(const char *name, unsigned number, uint64_t guid);

/* The label of the end port behind the endpoint. */
static inline struct label endpoint_label(const struct fabric *fabric, uint32_t endpoint)
{
	return port_label(fabric, fabric_port_behind(fabric, endpoint));
}
