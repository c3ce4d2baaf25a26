#include "sweep/program/mft_inherited.h"

#include <stdlib.h>

#include "mad/capabilities.h"
#include "routing/verify/verify.h"
#include "util/alloc.h"

/*
 * How long hosts get to join again. IPoIB waits up to 16 s between tries (Linux,
 * ipoib_multicast.c).
 */
#define GRACE_US SECONDS(60)

static void drop_tree(struct inherited_tree *inherited)
{
	free(inherited->tree.ports);
	inherited->tree = (struct multicast_tree){ 0 };
}

void mft_inherited_release(struct mft_inherited *mft_inherited)
{
	for (uint32_t mlid_index = 0; mlid_index < mft_inherited->count; mlid_index++) {
		drop_tree(&mft_inherited->by_mlid[mlid_index]);
		free(mft_inherited->by_mlid[mlid_index].receivers.members);
		free(mft_inherited->by_mlid[mlid_index].restarts);
	}
	free(mft_inherited->by_mlid);
}

void mft_inherited_begin(struct mft_inherited *mft_inherited, uint32_t count)
{
	mft_inherited_release(mft_inherited);
	memset(mft_inherited->groups->reserved, 0, sizeof(mft_inherited->groups->reserved));
	mft_inherited->by_mlid = xcalloc(count, sizeof(*mft_inherited->by_mlid));
	mft_inherited->count = count;
	mft_inherited->is_fresh = true;
	mft_inherited->until_us = survey_now(mft_inherited->survey) + GRACE_US;
}

/* The end port that a tree's port delivers to, or NO_INDEX. */
static uint32_t receiver_at(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (!fabric->ports[port].number)
		return port;
	return fabric_is_switch_port(fabric, peer) ? NO_INDEX : peer;
}

static void outdate(struct mft_inherited *mft_inherited, uint32_t mlid_index)
{
	bitset_add(mft_inherited->groups->stale, mlid_index);
	mft_inherited->groups->any_stale = true;
}

void mft_inherited_add(struct mft_inherited *mft_inherited, uint32_t mlid_index,
		       struct multicast_tree tree)
{
	const struct fabric *fabric = mft_inherited->survey->fabric;
	struct inherited_tree *inherited = &mft_inherited->by_mlid[mlid_index];

	inherited->tree = tree;
	inherited->receivers.members = xcalloc(tree.count, sizeof(*inherited->receivers.members));
	inherited->restarts = xcalloc(tree.count, sizeof(*inherited->restarts));
	for (size_t i = 0; i < tree.count; i++) {
		uint32_t port = receiver_at(fabric, tree.ports[i]);

		if (port == NO_INDEX || fabric->ports[port].state != PORT_ACTIVE)
			continue;
		inherited->restarts[inherited->receivers.member_count] =
			fabric_endpoint_of(fabric, port)->restarts;
		inherited->receivers.members[inherited->receivers.member_count++] =
			(struct group_member){ .port_guid = fabric_guid_of(fabric, port),
					       .join_state = JOIN_FULL };
	}
	if (inherited->receivers.member_count)
		bitset_add(mft_inherited->groups->reserved, mlid_index);
	else
		drop_tree(inherited);
	outdate(mft_inherited, mlid_index);
}

/*
 * Roots the tree at its first switch, by following its branches. A branch that closes a loop is
 * left out.
 */
static void orient(const struct fabric *fabric, const struct multicast_tree *tree,
		   uint8_t *toward_root)
{
	bool *is_branch = xcalloc(fabric->port_count, sizeof(*is_branch));
	struct index_list reached = { 0 };

	for (size_t i = 0; i < tree->count; i++)
		is_branch[tree->ports[i]] = !fabric->ports[tree->ports[i]].sidelined;
	index_list_add(&reached, fabric_switch_of(fabric, tree->ports[0]));
	toward_root[reached.at[0]] = 0;
	for (size_t i = 0; i < reached.count; i++) {
		const struct node *node = fabric_switch_node(fabric, reached.at[i]);

		for (unsigned number = 1; number <= node->port_count; number++) {
			uint32_t port = node->first_port + number, peer = fabric->ports[port].peer;
			uint32_t far = is_branch[port] ? fabric_switch_of(fabric, peer) : NO_INDEX;

			if (far == NO_INDEX || toward_root[far] != NO_ROUTE)
				continue;
			toward_root[far] = fabric->ports[peer].number;
			index_list_add(&reached, far);
		}
	}
	free(reached.at);
	free(is_branch);
}

void mft_inherited_show_trees(const struct mft_inherited *mft_inherited,
			      const struct fabric *fabric, struct plan *held)
{
	for (uint32_t i = 0; i < PLAN_MAX_TREES && mft_inherited_keeps_trees(mft_inherited); i++) {
		struct multicast_tree largest = { 0 };
		uint8_t *toward_root = plan_add_tree(held)->toward_root;

		for (uint32_t mlid_index = i; mlid_index < mft_inherited->count;
		     mlid_index += PLAN_MAX_TREES)
			if (mft_inherited->by_mlid[mlid_index].tree.count > largest.count)
				largest = mft_inherited->by_mlid[mlid_index].tree;
		if (largest.count)
			orient(fabric, &largest, toward_root);
	}
}

struct multicast_tree *mft_inherited_copy_trees(const struct mft_inherited *mft_inherited)
{
	struct multicast_tree *copies = xcalloc(mft_inherited->count, sizeof(*copies));

	for (uint32_t mlid_index = 0; mlid_index < mft_inherited->count; mlid_index++) {
		const struct multicast_tree *tree = &mft_inherited->by_mlid[mlid_index].tree;

		if (tree->count)
			copies[mlid_index] = (struct multicast_tree){
				xmemdup(tree->ports, tree->count, sizeof(*tree->ports)), tree->count
			};
	}
	return copies;
}

void mft_inherited_examine(struct multicast_tree *copies, uint32_t count, struct channels *proof)
{
	for (struct multicast_tree *tree = copies; tree < copies + count; tree++)
		if (tree->count && !verify_foreign_tree(proof, tree->ports, tree->count))
			tree->count = 0;
}

void mft_inherited_keep_only(struct mft_inherited *mft_inherited, struct multicast_tree *copies)
{
	for (uint32_t mlid_index = 0; mlid_index < mft_inherited->count; mlid_index++) {
		if (!copies[mlid_index].count)
			drop_tree(&mft_inherited->by_mlid[mlid_index]);
		free(copies[mlid_index].ports);
	}
	free(copies);
}

void mft_inherited_drop_trees(struct mft_inherited *mft_inherited)
{
	for (uint32_t mlid_index = 0; mlid_index < mft_inherited->count; mlid_index++)
		drop_tree(&mft_inherited->by_mlid[mlid_index]);
}

bool mft_inherited_keeps_trees(const struct mft_inherited *mft_inherited)
{
	for (uint32_t mlid_index = 0; mlid_index < mft_inherited->count; mlid_index++)
		if (mft_inherited->by_mlid[mlid_index].tree.count)
			return true;
	return false;
}

static bool leads_to_root(const struct fabric *fabric, const struct plan *plan, uint32_t mlid_index,
			  uint32_t port)
{
	uint32_t sw = fabric_switch_of(fabric, port);

	return sw < plan->switch_count && plan->tree_count &&
	       plan->trees[mlid_index % plan->tree_count].toward_root[sw] ==
		       fabric->ports[port].number;
}

bool mft_inherited_follows(const struct mft_inherited *mft_inherited, const struct plan *plan)
{
	const struct fabric *fabric = mft_inherited->survey->fabric;

	for (uint32_t mlid_index = 0; mlid_index < mft_inherited->count; mlid_index++) {
		const struct multicast_tree *tree = &mft_inherited->by_mlid[mlid_index].tree;

		for (size_t i = 0; i < tree->count; i++) {
			uint32_t port = tree->ports[i], peer = fabric->ports[port].peer;

			if (fabric_is_switch_port(fabric, peer) &&
			    !leads_to_root(fabric, plan, mlid_index, port) &&
			    !leads_to_root(fabric, plan, mlid_index, peer))
				return false;
		}
	}
	return true;
}

static void outdate_receivers(struct mft_inherited *mft_inherited)
{
	for (uint32_t mlid_index = 0; mlid_index < mft_inherited->count; mlid_index++)
		if (mft_inherited->by_mlid[mlid_index].receivers.member_count)
			outdate(mft_inherited, mlid_index);
}

void mft_inherited_end_round(struct mft_inherited *mft_inherited)
{
	if (mft_inherited->is_fresh)
		outdate_receivers(mft_inherited);
	mft_inherited->is_fresh = false;
}

void mft_inherited_expire(struct mft_inherited *mft_inherited)
{
	if (!mft_inherited->until_us || survey_now(mft_inherited->survey) < mft_inherited->until_us)
		return;
	mft_inherited->until_us = 0;
	outdate_receivers(mft_inherited);
}

static void list_members(const struct group *group, struct guid_map *members)
{
	for (; group; group = group->next_on_mlid)
		for (uint32_t i = 0; i < group->member_count; i++)
			guid_map_set(members, group->members[i].port_guid, 0);
}

/*
 * Drops the inherited receivers that have joined, left or restarted, or whose time is over. A port
 * without ClientReregister cannot be asked to join again, so it stays for as long as it is up.
 */
static void update_receivers(struct mft_inherited *mft_inherited, const struct fabric *fabric,
			     uint32_t mlid_index)
{
	struct inherited_tree *inherited = &mft_inherited->by_mlid[mlid_index];
	struct guid_map members = { 0 };
	uint32_t kept = 0;

	list_members(mft_inherited->groups->by_mlid[mlid_index], &members);
	for (uint32_t i = 0; i < inherited->receivers.member_count; i++) {
		uint64_t guid = inherited->receivers.members[i].port_guid;
		uint32_t endpoint = fabric_endpoint_by_guid(fabric, guid);
		uint32_t port = fabric_port_behind(fabric, endpoint);

		if (port == NO_INDEX || !fabric_is_live_end_port(fabric, port) ||
		    fabric->endpoints[endpoint].restarts != inherited->restarts[i] ||
		    guid_map_get(&members, guid) != NO_INDEX ||
		    (!mft_inherited->until_us &&
		     fabric->ports[port].capabilities & CAP_CLIENT_REREGISTER))
			continue;
		inherited->restarts[kept] = inherited->restarts[i];
		inherited->receivers.members[kept++] = inherited->receivers.members[i];
	}
	inherited->receivers.member_count = kept;
	if (!kept)
		bitset_remove(mft_inherited->groups->reserved, mlid_index);
	guid_map_clear(&members);
}

static bool is_intact(const struct fabric *fabric, const struct multicast_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		const struct port *port = &fabric->ports[tree->ports[i]];

		if (port->sidelined || (port->number && port->peer == NO_INDEX))
			return false;
	}
	return true;
}

/* Whether the old tree has the receivers of the new one, and takes in what every member sends. */
static bool serves_as_well(const struct fabric *fabric, const struct multicast_tree *old,
			   const struct multicast_tree *new, const struct group *group)
{
	struct guid_map ports = { 0 }, switches = { 0 };
	long spare_receivers = 0;
	bool serves = true;

	for (size_t i = 0; i < old->count; i++) {
		guid_map_set(&ports, old->ports[i], 0);
		guid_map_set(&switches, fabric_switch_of(fabric, old->ports[i]), 0);
		spare_receivers += receiver_at(fabric, old->ports[i]) != NO_INDEX;
	}
	for (size_t i = 0; i < new->count; i++) {
		if (receiver_at(fabric, new->ports[i]) == NO_INDEX)
			continue;
		serves &= guid_map_get(&ports, new->ports[i]) != NO_INDEX;
		spare_receivers--;
	}
	for (; group; group = group->next_on_mlid) {
		for (uint32_t i = 0; i < group->member_count; i++) {
			uint32_t port = verify_delivering_port(
				fabric, group_member_port(fabric, &group->members[i]));

			serves &=
				port == NO_INDEX ||
				guid_map_get(&switches, fabric_switch_of(fabric, port)) != NO_INDEX;
		}
	}
	guid_map_clear(&ports);
	guid_map_clear(&switches);
	return serves && !spare_receivers;
}

int mft_inherited_route(struct mft_inherited *mft_inherited, const struct fabric *fabric,
			const struct plan *plan, uint32_t mlid_index, struct multicast_tree *tree,
			struct error *err)
{
	struct group *groups = mft_inherited->groups->by_mlid[mlid_index];
	struct inherited_tree *inherited =
		mlid_index < mft_inherited->count ? &mft_inherited->by_mlid[mlid_index] : NULL;

	if (inherited && inherited->receivers.member_count) {
		if (!mft_inherited->is_fresh)
			update_receivers(mft_inherited, fabric, mlid_index);
		inherited->receivers.next_on_mlid = groups;
		if (inherited->receivers.member_count)
			groups = &inherited->receivers;
	}

	int rc = multicast_route(fabric, plan, groups, mlid_index, tree, err);

	if (!inherited || !inherited->tree.count)
		return rc;
	if (rc || !is_intact(fabric, &inherited->tree) ||
	    !(mft_inherited->is_fresh || serves_as_well(fabric, &inherited->tree, tree, groups))) {
		drop_tree(inherited);
		return rc;
	}
	free(tree->ports);
	tree->ports = xmemdup(inherited->tree.ports, inherited->tree.count, sizeof(*tree->ports));
	tree->count = inherited->tree.count;
	return 0;
}
