#include "routing/lids/lid_order.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

struct switch_key {
	uint64_t guid, pod_guid;
	uint32_t sw;
	/* The parent in a union-find forest, whose roots have each pod's lowest GUID. */
	uint32_t pod;
	uint32_t hosts, links, neighbours_hosts;
	bool leaf, in_pod;
};

/*
 * A leaf is a switch with more hosts than its neighbours have on average. Having hosts is not
 * enough, since spines have some too: storage, managers and aggregation nodes.
 */
static void find_leaves(const struct fabric *fabric, struct switch_key *all)
{
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t far = fabric_switch_of(fabric, fabric->ports[port].peer);

		if (far != NO_INDEX && fabric_switch_of(fabric, port) == NO_INDEX)
			all[far].hosts++;
	}
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t near = fabric_switch_of(fabric, port);
		uint32_t far = fabric_switch_of(fabric, fabric->ports[port].peer);

		if (near != NO_INDEX && far != NO_INDEX) {
			all[near].links++;
			all[near].neighbours_hosts += all[far].hosts;
		}
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		all[sw].leaf = all[sw].hosts * all[sw].links > all[sw].neighbours_hosts;
}

static struct switch_key *pod_of(struct switch_key *all, uint32_t sw)
{
	while (all[sw].pod != sw)
		sw = all[sw].pod = all[all[sw].pod].pod;
	return &all[sw];
}

/*
 * Returns how many hosts make a leaf "full": half the mean number of hosts on a switch. The mean is
 * weighted by hosts, so that spines and nearly empty leaves hardly lower it.
 */
static uint32_t hosts_of_a_full_leaf(const struct fabric *fabric, const struct switch_key *all)
{
	uint64_t hosts = 0, seen = 0;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		hosts += all[sw].hosts;
		seen += all[sw].hosts * all[sw].hosts;
	}
	return hosts ? (seen / hosts + 1) / 2 : 0;
}

/* A pod is a set of switches that are connected by the cables of full leaves. */
static void find_pods(const struct fabric *fabric, struct switch_key *all)
{
	uint32_t full = hosts_of_a_full_leaf(fabric, all);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t near = fabric_switch_of(fabric, port);
		uint32_t far = fabric_switch_of(fabric, fabric->ports[port].peer);

		if (near == NO_INDEX || far == NO_INDEX || !all[near].leaf ||
		    all[near].hosts < full)
			continue;

		struct switch_key *a = pod_of(all, near), *b = pod_of(all, far);

		a->pod = b->pod = a->guid < b->guid ? a->sw : b->sw;
		all[near].in_pod = all[far].in_pod = true;
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		all[sw].pod_guid = all[sw].in_pod ? pod_of(all, sw)->guid : UINT64_MAX;
}

/*
 * A nearly empty leaf looks like a core switch with a host. So it joins a neighbour's pod, and
 * never merges two pods.
 */
static void join_pods(const struct fabric *fabric, struct switch_key *all)
{
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t near = fabric_switch_of(fabric, port);
		uint32_t far = fabric_switch_of(fabric, fabric->ports[port].peer);

		if (near != NO_INDEX && far != NO_INDEX && !all[near].in_pod && all[far].in_pod)
			all[near].pod_guid = MIN(all[near].pod_guid, all[far].pod_guid);
	}
}

static int compare_keys(const void *left, const void *right)
{
	const struct switch_key *a = left, *b = right;

	if (a->leaf != b->leaf)
		return a->leaf ? -1 : 1;
	if (a->pod_guid != b->pod_guid)
		return a->pod_guid < b->pod_guid ? -1 : 1;
	if (a->guid != b->guid)
		return a->guid < b->guid ? -1 : 1;
	return (int)a->sw - (int)b->sw;
}

uint32_t *lid_order_switches(const struct fabric *fabric)
{
	struct switch_key *all = xcalloc(fabric->switch_count, sizeof(*all));
	uint32_t *ranks = xcalloc(fabric->switch_count, sizeof(*ranks));

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		all[sw].guid = fabric_switch_node(fabric, sw)->guid;
		all[sw].sw = all[sw].pod = sw;
	}
	find_leaves(fabric, all);
	find_pods(fabric, all);
	join_pods(fabric, all);
	qsort(all, fabric->switch_count, sizeof(*all), compare_keys);
	for (uint32_t i = 0; i < fabric->switch_count; i++)
		ranks[all[i].sw] = i;
	free(all);
	return ranks;
}
