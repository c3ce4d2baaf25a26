#include "daemon/commands/separated_hosts.h"

#include <stdlib.h>
#include <string.h>

#include "config/policy.h"
#include "routing/graph.h"
#include "util/alloc.h"
#include "util/rng.h"

/* The P_Keys that a host has on all its adapters together. */
struct host_keys {
	uint32_t port;
	uint16_t *keys;
	size_t count, capacity;
};

/* Hosts with the same keys are listed at most twice, which shows whether they can talk. */
struct search {
	struct host_keys *hosts;
	size_t count, capacity;
	struct guid_map seen;
};

static void add_keys(struct host_keys *host, const struct view *view, uint32_t port)
{
	const uint16_t *keys;
	size_t count =
		pkey_tables_keys(view->pkey_tables, view->fabric->ports[port].endpoint, &keys);

	if (!host->count)
		host->port = port;
	GROW(host->keys, host->capacity, host->count + count);
	for (size_t i = 0; i < count; i++)
		host->keys[host->count++] = keys[i];
}

/* A partition's full key comes before its limited one. */
static int by_partition(const void *left, const void *right)
{
	uint16_t a = *(const uint16_t *)left, b = *(const uint16_t *)right;

	return (a | PKEY_FULL) - (b | PKEY_FULL) ?: b - a;
}

static void end_host(struct search *search, struct host_keys *host)
{
	if (host->count)
		qsort(host->keys, host->count, sizeof(*host->keys), by_partition);
	if (host->count &&
	    guid_map_count(&search->seen, rng_digest(host->keys, host->count * sizeof(*host->keys)),
			   1) <= 2) {
		GROW(search->hosts, search->capacity, search->count + 1);
		search->hosts[search->count++] = *host;
	} else {
		free(host->keys);
	}
	*host = (struct host_keys){ 0 };
}

/* The default partition has the highest key and joins most hosts, so the search runs downwards. */
static bool can_talk(const struct host_keys *a, const struct host_keys *b)
{
	for (size_t i = a->count, k = b->count; i && k;) {
		uint16_t ours = a->keys[i - 1], theirs = b->keys[k - 1];
		int order = (ours | PKEY_FULL) - (theirs | PKEY_FULL);

		if (!order && (ours | theirs) & PKEY_FULL)
			return true;
		/* If both keys are limited, either host's next key may be the full one. */
		if (order > 0 ||
		    (!order && i > 1 && (a->keys[i - 2] | PKEY_FULL) == (ours | PKEY_FULL)))
			i--;
		else
			k--;
	}
	return false;
}

bool separated_hosts_find(const struct view *view, const struct place_set *set, uint32_t ports[2])
{
	const struct fabric *fabric = view->fabric;
	struct search search = { 0 };
	struct host_keys host = { 0 };
	struct label name = { "" };
	bool found = false;

	for (const struct place *place = set->places; place < set->places + set->count; place++) {
		struct label next = node_host_name(fabric, place->node);

		if (!*next.text || strcasecmp(next.text, name.text) != 0)
			end_host(&search, &host);
		name = next;
		for (unsigned number = 1; number <= fabric->nodes[place->node].port_count;
		     number++) {
			uint32_t port = fabric_port_at(fabric, place->node, number);

			if ((place->port == NO_INDEX || place->port == port) &&
			    fabric_is_in_service(fabric, port) && graph_is_host(fabric, port))
				add_keys(&host, view, port);
		}
	}
	end_host(&search, &host);
	for (size_t i = 0; i < search.count; i++) {
		for (size_t k = i + 1; !found && k < search.count; k++) {
			found = !can_talk(&search.hosts[i], &search.hosts[k]);
			ports[0] = search.hosts[i].port;
			ports[1] = search.hosts[k].port;
		}
		free(search.hosts[i].keys);
	}
	free(search.hosts);
	guid_map_clear(&search.seen);
	return found;
}
