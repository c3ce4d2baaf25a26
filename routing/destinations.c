#include "routing/destinations.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* IsDeviceManagementSupported, in CapabilityMask: an I/O unit, such as an SRP target. */
enum { CAPABILITY_IO_UNIT = 1 << 19 };

struct end {
	char name[NODE_DESCRIPTION_SIZE + 1];
	uint64_t guid;
	uint32_t port, vertex;
	uint32_t turn, switch_turn;
	bool is_host, storage;
};

static int by_name(const void *a, const void *b)
{
	const struct end *x = a, *y = b;
	int order = x->is_host != y->is_host ? y->is_host - x->is_host : x->storage - y->storage;

	if (!order)
		order = strverscmp(x->name, y->name);
	return order ? order : (x->guid > y->guid) - (x->guid < y->guid);
}

static int by_turn(const void *a, const void *b)
{
	const struct end *x = a, *y = b;

	return x->switch_turn != y->switch_turn ? (int)x->switch_turn - (int)y->switch_turn
						: (int)x->turn - (int)y->turn;
}

/* By LID. Should an absent port still claim a LID that a live one has, the live one gets it. */
static uint32_t *find_owners(const struct fabric *fabric, uint32_t lid_count)
{
	uint32_t *owner = xcalloc(lid_count, sizeof(*owner));

	memset(owner, 0xff, lid_count * sizeof(*owner));
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		uint32_t base = fabric->ports[i].lid, end = base + (1U << fabric->ports[i].lmc);

		if (graph_exit_port(fabric, i) == NO_INDEX || end > lid_count)
			continue;
		for (uint32_t lid = base; lid < end; lid++)
			if (owner[lid] == NO_INDEX || fabric_is_live_end_port(fabric, i))
				owner[lid] = i;
	}
	return owner;
}

/* Whether a whole run of letters in the name is one that sites give to their file servers. */
static bool is_storage_name(const char *name)
{
	static const char *const words[] = { "storage", "oss",	"mds",	  "nsd",  "nfs",
					     "lustre",	"gpfs", "beegfs", "ceph", "daos" };

	while (*name) {
		size_t length = 0;

		while (isalpha((unsigned char)name[length]))
			length++;
		for (size_t i = 0; length > 2 && i < ARRAY_SIZE(words); i++)
			if (strlen(words[i]) == length && !strncasecmp(name, words[i], length))
				return true;
		name += length ? length : 1;
	}
	return false;
}

/* On a fabric that is mostly storage, storage is what there is to balance. */
static void find_storage(const struct fabric *fabric, struct end *ends, uint32_t count)
{
	uint32_t hosts = 0, storage = 0;

	for (struct end *end = ends; end < ends + count; end++) {
		end->storage = end->is_host &&
			       (fabric->ports[end->port].capabilities & CAPABILITY_IO_UNIT ||
				is_storage_name(end->name));
		hosts += end->is_host;
		storage += end->storage;
	}
	for (uint32_t i = 0; 2 * storage >= hosts && i < count; i++)
		ends[i].storage = false;
}

static struct end describe_end(const struct graph *graph, uint32_t port)
{
	const struct fabric *fabric = graph->fabric;
	struct end end = {
		.guid = fabric->ports[port].guid,
		.port = port,
		.vertex = graph->vertex_of[fabric_switch_of(fabric, graph_exit_port(fabric, port))],
		.is_host = graph_is_host(fabric, port),
	};

	if (end.is_host)
		memcpy(end.name, fabric_node_of(fabric, port)->description, NODE_DESCRIPTION_SIZE);
	return end;
}

/* A switch has its turn when its first host does. */
static void sort_ends(const struct graph *graph, struct end *ends, uint32_t count)
{
	uint32_t *switch_turn = xcalloc(graph->count, sizeof(*switch_turn));

	qsort(ends, count, sizeof(*ends), by_name);
	for (uint32_t i = 0; i < count; i++) {
		ends[i].turn = i + 1;
		if (!switch_turn[ends[i].vertex])
			switch_turn[ends[i].vertex] = ends[i].turn;
		ends[i].switch_turn = switch_turn[ends[i].vertex];
	}
	qsort(ends, count, sizeof(*ends), by_turn);
	free(switch_turn);
}

struct destination *destinations_list(const struct graph *graph, uint32_t lid_count,
				      uint32_t *count)
{
	const struct fabric *fabric = graph->fabric;
	uint32_t *owner = find_owners(fabric, lid_count), end_count = 0;
	struct end *ends = xcalloc(lid_count, sizeof(*ends));
	struct destination *list = xcalloc(lid_count, sizeof(*list));

	for (uint32_t lid = 1; lid < lid_count; lid++)
		if (owner[lid] != NO_INDEX && fabric->ports[owner[lid]].lid == lid)
			ends[end_count++] = describe_end(graph, owner[lid]);
	find_storage(fabric, ends, end_count);
	sort_ends(graph, ends, end_count);
	*count = 0;
	for (const struct end *end = ends; end < ends + end_count; end++) {
		const struct port *port = &fabric->ports[end->port];

		for (uint32_t offset = 0; offset < 1U << port->lmc; offset++)
			if (owner[port->lid + offset] == end->port)
				list[(*count)++] = (struct destination){
					.lid = port->lid + offset,
					.end_port = end->port,
					.exit_port = graph_exit_port(fabric, end->port),
					.vertex = end->vertex,
					.offset = offset,
					.weighs = end->is_host && !offset,
					.storage = end->storage && !offset,
				};
	}
	free(ends);
	free(owner);
	return list;
}
