/*
 * Each member's branch runs all the way to the root, so a join or a leave changes no other branch.
 */
#include "routing/multicast.h"

#include <errno.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "routing/verify/verify.h"
#include "util/alloc.h"
#include "util/bitset.h"

struct pruner {
	const struct fabric *fabric;
	const uint8_t *toward_root;
	uint64_t (*taken)[BITSET_WORDS(NO_ROUTE)]; /* By switch: the ports that are in the tree. */
	struct multicast_tree *tree;
	size_t capacity;
};

/* Adds a port to the tree. Returns false if the tree had it already. */
static bool take_port(struct pruner *p, uint32_t port)
{
	uint64_t *taken = p->taken[fabric_switch_of(p->fabric, port)];

	if (bitset_has(taken, p->fabric->ports[port].number))
		return false;
	bitset_add(taken, p->fabric->ports[port].number);
	GROW(p->tree->ports, p->capacity, p->tree->count + 1);
	p->tree->ports[p->tree->count++] = port;
	return true;
}

static int take_branch(struct pruner *p, uint32_t sw, struct error *err)
{
	while (p->toward_root[sw]) {
		const struct node *node = fabric_switch_node(p->fabric, sw);
		uint32_t port = node->first_port + p->toward_root[sw];
		uint32_t peer = p->toward_root[sw] > node->port_count ? NO_INDEX
								      : p->fabric->ports[port].peer;

		if (fabric_switch_of(p->fabric, peer) == NO_INDEX)
			return error_set(err, -EINVAL, "the spanning tree ends at %s",
					 port_label(p->fabric, node->first_port).text);
		if (!take_port(p, port))
			break;
		take_port(p, peer);
		sw = fabric_switch_of(p->fabric, peer);
	}
	return 0;
}

static int take_member(struct pruner *p, const struct group_member *member, struct error *err)
{
	const struct fabric *fabric = p->fabric;
	uint32_t port = group_member_port(fabric, member);

	if (port == NO_INDEX || !fabric_is_live_end_port(fabric, port) ||
	    fabric->ports[port].sidelined)
		return 0;
	if (fabric_switch_of(fabric, port) == NO_INDEX)
		port = fabric->ports[port].peer;
	if (fabric_switch_of(fabric, port) == NO_INDEX || !fabric_node_of(fabric, port)->present)
		return 0;
	if (member->join_state & JOIN_RECEIVES)
		take_port(p, port);
	return take_branch(p, fabric_switch_of(fabric, port), err);
}

int multicast_route(const struct fabric *fabric, const struct plan *plan,
		    const struct group *groups, uint32_t mlid_index, struct multicast_tree *tree,
		    struct error *err)
{
	*tree = (struct multicast_tree){ 0 };
	if (plan->switch_count != fabric->switch_count)
		return error_set(err, -EINVAL, "the routes were made for another fabric");
	if (!plan->tree_count || !groups)
		return 0;

	const struct spanning_tree *spanning = &plan->trees[mlid_index % plan->tree_count];
	struct pruner p = {
		.fabric = fabric,
		.toward_root = spanning->toward_root,
		.taken = xcalloc(fabric->switch_count, sizeof(*p.taken)),
		.tree = tree,
	};
	int rc = 0;

	for (const struct group *group = groups; group; group = group->next_on_mlid)
		for (uint32_t i = 0; !rc && i < group->member_count; i++)
			rc = take_member(&p, &group->members[i], err);
	free(p.taken);
	if (!rc)
		rc = verify_multicast(fabric, spanning, groups, tree->ports, tree->count, err);
	if (rc) {
		free(tree->ports);
		*tree = (struct multicast_tree){ 0 };
	}
	return rc;
}

/* Switches that cannot be written */

static bool leads_to_root(const struct fabric *fabric, const uint8_t *toward_root, uint32_t port)
{
	return toward_root[fabric_switch_of(fabric, port)] == fabric->ports[port].number;
}

/* A sidelined link is never brought up, but it may have been Active before it was sidelined. */
static bool may_carry(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_trunk(fabric, port) &&
	       (!fabric->ports[port].sidelined || fabric->ports[port].state == PORT_ACTIVE);
}

void multicast_exclude_frozen(const struct fabric *fabric, const struct plan *plan,
			      uint32_t mlid_index, const struct multicast_tree *fixed,
			      struct multicast_tree *tree)
{
	if (!fixed->count || !tree->count)
		return;

	const uint8_t *toward_root = plan->trees[mlid_index % plan->tree_count].toward_root;
	uint64_t *in_tree = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(*in_tree));
	bool *excluded = xcalloc(fabric->switch_count, sizeof(*excluded));
	size_t kept = 0;

	for (size_t i = 0; i < tree->count; i++)
		bitset_add(in_tree, tree->ports[i]);
	/*
	 * A frozen switch that sends to an excluded one cannot be stopped, so it is excluded too.
	 */
	for (bool more = true; more;) {
		more = false;
		for (size_t i = 0; i < fixed->count; i++) {
			uint32_t port = fixed->ports[i], peer = fabric->ports[port].peer;
			uint32_t sw = fabric_switch_of(fabric, port);

			if (excluded[sw] || !may_carry(fabric, port))
				continue;
			excluded[sw] = excluded[fabric_switch_of(fabric, peer)] ||
				       !(bitset_has(in_tree, port) ||
					 leads_to_root(fabric, toward_root, port) ||
					 leads_to_root(fabric, toward_root, peer));
			more |= excluded[sw];
		}
	}
	for (size_t i = 0; i < tree->count; i++) {
		uint32_t far = fabric_switch_of(fabric, fabric->ports[tree->ports[i]].peer);

		if (far == NO_INDEX || !excluded[far])
			tree->ports[kept++] = tree->ports[i];
	}
	tree->count = kept;
	free(excluded);
	free(in_tree);
}
