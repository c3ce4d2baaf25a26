#include "sim/program/cmd_add.h"

#include <inttypes.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "util/alloc.h"

/* A new node's GUID is a multiple of this, which leaves room for its port GUIDs. */
enum { GUID_STEP = 256, PORT_DIGITS = 3 };

struct description {
	char text[NODE_DESCRIPTION_SIZE + 1];
};

static bool are_free(const struct fabric *fabric, uint64_t guid, unsigned more)
{
	for (unsigned i = 0; i <= more; i++)
		if (!(guid + i) || fabric_has_guid(fabric, guid + i))
			return false;
	return true;
}

static uint64_t next_free_guid(const struct fabric *fabric)
{
	uint64_t guid = fabric->nodes[fabric->node_count - 1].guid / GUID_STEP * GUID_STEP;

	do
		guid += GUID_STEP;
	while (!are_free(fabric, guid, NODE_MAX_PORTS));
	return guid;
}

static int request_guid(const struct request *request, unsigned arg, enum node_type type,
			unsigned port_count, uint64_t *guid)
{
	*guid = next_free_guid(request->fabric);

	int rc = request_number(request, arg, "GUID", 1, UINT64_MAX, guid);

	if (rc || are_free(request->fabric, *guid, type == NODE_SWITCH ? 0 : port_count))
		return rc;
	return error_set(request->err, -EEXIST,
			 "GUID 0x%016" PRIx64 ", or a port GUID that follows it, is in use; "
			 "`weftsim duplicate` makes a duplicate",
			 *guid);
}

static int check_name(const struct request *request, unsigned arg, const char *what, size_t most)
{
	if (*request->args[arg] && strlen(request->args[arg]) <= most)
		return 0;
	return error_set(request->err, WRONG_USAGE, "%s has 1 to %zu bytes", what, most);
}

/* `ports` counts a port 0 for each node. */
static int check_room(const struct request *request, uint32_t nodes, uint32_t ports)
{
	if (request->fabric->node_count + nodes <= FABRIC_MAX_NODES &&
	    request->fabric->port_count + ports <= FABRIC_MAX_PORTS)
		return 0;
	return error_set(request->err, -ENOSPC, "a fabric has at most %d nodes and %d ports",
			 FABRIC_MAX_NODES, FABRIC_MAX_PORTS);
}

/* The node gets power once the command has returned, and so after it has been cabled. */
static uint32_t add_node(const struct request *request, uint64_t guid, enum node_type type,
			 unsigned port_count, const char *name, uint32_t like)
{
	struct emulation *emulation = request->emulation;
	uint32_t node = sim_add_node(request->sim, guid, type, port_count, name, like);

	emulation->impairments =
		xreallocarray(emulation->impairments, node + 1, sizeof(*emulation->impairments));
	emulation->impairments[node] = (struct sim_impairment){ 0 };
	sim_kernel_follow(emulation->kernel);
	if (emulation->hosts)
		sim_hosts_follow(emulation->hosts);
	sim_reboot(request->sim, node, 0);
	return node;
}

static uint32_t add_copy(const struct request *request, uint32_t like, uint64_t guid,
			 const char *name)
{
	const struct node *original = &request->fabric->nodes[like];

	return add_node(request, guid, original->type, original->port_count, name, like);
}

static void report_node(const struct request *request, uint32_t node)
{
	json_object_set_new(request->result, "name",
			    json_printable(node_name(request->fabric, node).text));
	json_object_set_new(request->result, "guid",
			    json_sprintf("0x%016" PRIx64, request->fabric->nodes[node].guid));
}

static uint32_t first_node_of(const struct fabric *fabric, enum node_type type)
{
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (fabric->nodes[node].type == type)
			return node;
	return NO_INDEX;
}

int cmd_add(const struct request *request)
{
	enum node_type type = !strcmp(request->args[0], "switch") ? NODE_SWITCH : NODE_ADAPTER;
	uint64_t port_count = 0, guid;

	if (type != NODE_SWITCH && strcmp(request->args[0], "adapter") != 0)
		return error_set(request->err, WRONG_USAGE,
				 "add a switch or an adapter, not \"%s\"", request->args[0]);

	int rc = check_name(request, 1, "NAME", NODE_DESCRIPTION_SIZE);

	if (rc || (rc = request_number(request, 2, "PORTS", 1, NODE_MAX_PORTS, &port_count)) ||
	    (rc = request_guid(request, 3, type, port_count, &guid)) ||
	    (rc = check_room(request, 1, port_count + 1)))
		return rc;
	report_node(request, add_node(request, guid, type, port_count, request->args[1],
				      first_node_of(request->fabric, type)));
	return 0;
}

static struct description description_of(const struct fabric *fabric, uint32_t node)
{
	struct description description = { "" };

	memcpy(description.text, fabric->nodes[node].description, NODE_DESCRIPTION_SIZE);
	return description;
}

int cmd_replace(const struct request *request)
{
	const struct fabric *fabric = request->fabric;
	uint64_t guid;
	uint32_t old;
	int rc = request_node(request, 0, &old);

	if (rc ||
	    (rc = request_guid(request, 1, fabric->nodes[old].type, fabric->nodes[old].port_count,
			       &guid)) ||
	    (rc = check_room(request, 1, fabric->nodes[old].port_count + 1)))
		return rc;

	uint32_t fresh = add_copy(request, old, guid, description_of(fabric, old).text);

	sim_replace(request->sim, old, fresh);
	report_node(request, fresh);
	return 0;
}

/* Racks */

/* The port at the other end of that port's cable, or NO_INDEX. */
static uint32_t peer_at(const struct fabric *fabric, uint32_t node, unsigned number)
{
	return fabric->ports[fabric_port_at(fabric, node, number)].peer;
}

/* The switch's lowest port after `skipped` others that has no cable, not even a pulled one. */
static uint32_t free_port(const struct fabric *fabric, uint32_t node, unsigned skipped)
{
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++)
		if (fabric->ports[fabric_port_at(fabric, node, number)].last_peer == NO_INDEX &&
		    !skipped--)
			return fabric_port_at(fabric, node, number);
	return NO_INDEX;
}

/* The cables from the leaf's ports below `end` to that node. */
static unsigned count_cables(const struct fabric *fabric, uint32_t leaf, unsigned end, uint32_t to)
{
	unsigned count = 0;

	for (unsigned number = 1; number < end; number++)
		count += peer_at(fabric, leaf, number) != NO_INDEX &&
			 fabric->ports[peer_at(fabric, leaf, number)].node == to;
	return count;
}

static int check_rack(const struct request *request, uint32_t leaf)
{
	const struct fabric *fabric = request->fabric;
	uint32_t nodes = 1, ports = fabric->nodes[leaf].port_count + 1;

	if (fabric->nodes[leaf].type != NODE_SWITCH)
		return error_set(request->err, -EINVAL, "%s is not a switch",
				 node_label(fabric, leaf).text);
	for (unsigned number = 1; number <= fabric->nodes[leaf].port_count; number++) {
		uint32_t peer = peer_at(fabric, leaf, number);

		if (peer == NO_INDEX)
			continue;

		uint32_t far = fabric->ports[peer].node;

		if (!fabric_is_switch_port(fabric, peer)) {
			nodes++;
			ports += fabric->nodes[far].port_count + 1;
		} else if (free_port(fabric, far, count_cables(fabric, leaf, number, far)) ==
			   NO_INDEX) {
			return error_set(request->err, -ENOSPC,
					 "%s has too few free ports for another leaf",
					 node_label(fabric, far).text);
		}
	}
	return check_room(request, nodes, ports);
}

/* Hosts are named in turn, and counted in `hosts`. An aggregation node keeps its description. */
static uint32_t add_end_node(const struct request *request, uint32_t like_port, unsigned *hosts)
{
	const struct fabric *fabric = request->fabric;
	char *name = sim_is_host_port(fabric, like_port)
			     ? xasprintf("%s%02u", request->args[2], ++*hosts)
			     : xstrdup(description_of(fabric, fabric->ports[like_port].node).text);
	uint32_t host =
		add_copy(request, fabric->ports[like_port].node, next_free_guid(fabric), name);

	free(name);
	return fabric_port_at(fabric, host, fabric->ports[like_port].number);
}

int cmd_add_rack(const struct request *request)
{
	const struct fabric *fabric = request->fabric;
	unsigned hosts = 0;
	uint32_t like;
	int rc = check_name(request, 1, "NAME", NODE_DESCRIPTION_SIZE);

	if (rc ||
	    (rc = check_name(request, 2, "HOST-PREFIX", NODE_DESCRIPTION_SIZE - PORT_DIGITS)) ||
	    (rc = request_node(request, 0, &like)) || (rc = check_rack(request, like)))
		return rc;

	uint32_t leaf = add_copy(request, like, next_free_guid(fabric), request->args[1]);

	for (unsigned number = 1; number <= fabric->nodes[like].port_count; number++) {
		uint32_t peer = peer_at(fabric, like, number);

		if (peer == NO_INDEX)
			continue;

		bool is_uplink = fabric_is_switch_port(fabric, peer);
		uint32_t far = is_uplink ? free_port(fabric, fabric->ports[peer].node, 0)
					 : add_end_node(request, peer, &hosts);

		sim_link(request->sim, fabric_port_at(fabric, leaf, number), far);
	}
	report_node(request, leaf);
	json_object_set_new(request->result, "hosts", json_integer(hosts));
	return 0;
}
