#include "routing/destinations.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* IsDeviceManagementSupported, in CapabilityMask: an I/O unit, such as an SRP target. */
enum { CAPABILITY_IO_UNIT = 1 << 19 };

struct end {
	char name[NODE_DESCRIPTION_SIZE + 1];
	uint64_t guid;
	uint32_t endpoint; /* NO_INDEX for an awaited host. */
	uint32_t exit_port, vertex, lid;
	int shift; /* For an awaited host: its port number, less that of the host whose name it has.
		    */
	uint8_t lmc;
	bool is_host, storage;
};

/* Compares two pointers to struct end. */
static int by_name(const void *a, const void *b)
{
	const struct end *x = *(const struct end *const *)a, *y = *(const struct end *const *)b;
	int order = x->is_host != y->is_host ? y->is_host - x->is_host : x->storage - y->storage;

	if (!order)
		order = strverscmp(x->name, y->name) ?: x->shift - y->shift;
	return order ? order : (x->guid > y->guid) - (x->guid < y->guid);
}

/* Returns the endpoint of each LID. A live endpoint wins over an absent one with the same LID. */
static uint32_t *find_owners(const struct fabric *fabric, uint32_t lid_count)
{
	uint32_t *owner = xcalloc(lid_count, sizeof(*owner));

	memset(owner, 0xff, lid_count * sizeof(*owner));
	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {
		uint32_t base = fabric->endpoints[i].lid,
			 end = base + (1U << fabric->endpoints[i].lmc);

		if (graph_exit_port(fabric, i) == NO_INDEX || end > lid_count)
			continue;
		for (uint32_t lid = base; lid < end; lid++)
			if (owner[lid] == NO_INDEX || fabric_is_live_endpoint(fabric, i))
				owner[lid] = i;
	}
	return owner;
}

/* Whether the name contains, as a whole word, one that sites commonly give to file servers. */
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

/* Marks the storage hosts. If half the hosts or more are storage, none is treated specially. */
static void find_storage(const struct fabric *fabric, struct end *ends, uint32_t count)
{
	uint32_t hosts = 0, storage = 0;

	for (struct end *end = ends; end < ends + count; end++) {
		end->storage =
			end->is_host && end->endpoint != NO_INDEX &&
			(fabric->ports[fabric_port_behind(fabric, end->endpoint)].capabilities &
				 CAPABILITY_IO_UNIT ||
			 is_storage_name(end->name));
		hosts += end->is_host;
		storage += end->storage;
	}
	for (uint32_t i = 0; 2 * storage >= hosts && i < count; i++)
		ends[i].storage = false;
}

static struct end describe_end(const struct graph *graph, uint32_t index)
{
	const struct fabric *fabric = graph->fabric;
	const struct endpoint *endpoint = &fabric->endpoints[index];
	uint32_t exit_port = graph_exit_port(fabric, index);
	struct end end = {
		.guid = endpoint->guid,
		.endpoint = index,
		.exit_port = exit_port,
		.lid = endpoint->lid,
		.lmc = endpoint->lmc,
		.vertex = graph->vertex_of[fabric_switch_of(fabric, exit_port)],
		/* Only a port's own endpoint counts as load, since all share one link. */
		.is_host = graph_is_host(fabric, endpoint->port) &&
			   fabric_is_physical_endpoint(fabric, index),
	};

	if (end.is_host)
		memcpy(end.name, fabric_node_of(fabric, endpoint->port)->description,
		       NODE_DESCRIPTION_SIZE);
	return end;
}

/* An awaited host's name is not known yet, so it is sorted by its switch's name and port. */
static struct end describe_awaited(const struct graph *graph, const struct awaited_host *host)
{
	struct end end = {
		.guid = host->guid,
		.endpoint = NO_INDEX,
		.exit_port = host->exit_port,
		.vertex = graph->vertex_of[fabric_switch_of(graph->fabric, host->exit_port)],
		.lid = host->lid,
		.lmc = host->lmc,
		.is_host = true,
	};

	snprintf(end.name, sizeof(end.name), " %.58s:%u",
		 (const char *)fabric_node_of(graph->fabric, host->exit_port)->description,
		 graph->fabric->ports[host->exit_port].number);
	return end;
}

/* The host at the nearest lower port of the switch, or else at the nearest higher one; or NULL. */
static const struct end *find_neighbour(const struct fabric *fabric, const struct end **by_exit,
					uint32_t exit_port)
{
	const struct node *node = fabric_node_of(fabric, exit_port);

	for (uint32_t port = exit_port; port > node->first_port; port--)
		if (by_exit[port])
			return by_exit[port];
	for (uint32_t port = exit_port; port <= node->first_port + node->port_count; port++)
		if (by_exit[port])
			return by_exit[port];
	return NULL;
}

/*
 * Sorts each awaited host beside its neighbour, which in a rack is where its own name would put it.
 * While a switch has only awaited hosts, all keep their switches' names, since the two kinds of
 * name do not compare. The first `seen` ends are not awaited.
 */
static void borrow_names(const struct fabric *fabric, struct end *ends, uint32_t seen,
			 uint32_t count)
{
	const struct end **by_exit = xcalloc(fabric->port_count, sizeof(void *));
	const struct end **neighbours = xcalloc(count, sizeof(void *));
	bool all_can = true;

	for (const struct end *end = ends; end < ends + seen; end++)
		if (end->is_host)
			by_exit[end->exit_port] = end;
	for (uint32_t i = seen; i < count; i++) {
		neighbours[i] = find_neighbour(fabric, by_exit, ends[i].exit_port);
		all_can &= neighbours[i] != NULL;
	}
	for (uint32_t i = seen; all_can && i < count && neighbours[i]; i++) {
		memcpy(ends[i].name, neighbours[i]->name, sizeof(ends[i].name));
		ends[i].shift = (int)ends[i].exit_port - (int)neighbours[i]->exit_port;
	}
	free(neighbours);
	free(by_exit);
}

/*
 * Groups the endpoints by switch, and sorts each group by name. The groups are in the order of
 * their first hosts.
 */
static const struct end **sort_ends(const struct graph *graph, const struct end *ends,
				    uint32_t count)
{
	const struct end **grouped = xcalloc(count, sizeof(void *));
	const struct end **firsts = xcalloc(graph->count, sizeof(void *));
	const struct end **sorted = xcalloc(count, sizeof(void *));
	uint32_t *start = xcalloc(graph->count + 2, sizeof(*start)), groups = 0, done = 0;

	for (uint32_t i = 0; i < count; i++)
		start[ends[i].vertex + 2]++;
	for (uint32_t v = 0; v < graph->count; v++)
		start[v + 2] += start[v + 1];
	for (uint32_t i = 0; i < count; i++)
		grouped[start[ends[i].vertex + 1]++] = &ends[i];
	for (uint32_t v = 0; v < graph->count; v++) {
		qsort(grouped + start[v], start[v + 1] - start[v], sizeof(void *), by_name);
		if (start[v] < start[v + 1])
			firsts[groups++] = grouped[start[v]];
	}
	qsort(firsts, groups, sizeof(void *), by_name);
	for (uint32_t i = 0; i < groups; i++)
		for (uint32_t k = start[firsts[i]->vertex]; k < start[firsts[i]->vertex + 1]; k++)
			sorted[done++] = grouped[k];
	free(start);
	free(firsts);
	free(grouped);
	return sorted;
}

struct destination *destinations_list(const struct graph *graph, uint32_t lid_count,
				      uint32_t *count)
{
	const struct fabric *fabric = graph->fabric;
	uint32_t *owner = find_owners(fabric, lid_count), end_count = 0;
	struct end *ends = xcalloc(lid_count, sizeof(*ends));
	struct destination *list = xcalloc(lid_count, sizeof(*list));

	for (uint32_t lid = 1; lid < lid_count; lid++)
		if (owner[lid] != NO_INDEX && fabric->endpoints[owner[lid]].lid == lid)
			ends[end_count++] = describe_end(graph, owner[lid]);

	uint32_t seen = end_count;

	for (uint32_t i = 0; i < fabric->awaited_count; i++) {
		struct end end = describe_awaited(graph, &fabric->awaited[i]);

		if (end.vertex != NO_INDEX && end.lid + (1U << end.lmc) <= lid_count &&
		    owner[end.lid] == NO_INDEX)
			ends[end_count++] = end;
	}
	if (seen < end_count)
		borrow_names(fabric, ends, seen, end_count);
	find_storage(fabric, ends, end_count);

	const struct end **sorted = sort_ends(graph, ends, end_count);

	*count = 0;
	for (uint32_t i = 0; i < end_count; i++) {
		const struct end *end = sorted[i];

		for (uint32_t offset = 0; offset < 1U << end->lmc; offset++)
			if (owner[end->lid + offset] == end->endpoint)
				list[(*count)++] = (struct destination){
					.guid = end->guid,
					.lid = end->lid + offset,
					.endpoint = end->endpoint,
					.exit_port = end->exit_port,
					.lmc = end->lmc,
					.vertex = end->vertex,
					.offset = offset,
					.weighs = end->is_host && !offset,
					.storage = end->storage && !offset,
				};
	}
	free(sorted);
	free(ends);
	free(owner);
	return list;
}
