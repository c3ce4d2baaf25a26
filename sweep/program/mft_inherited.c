#include "sweep/program/mft_inherited.h"

#include <stdlib.h>

#include "mad/capabilities.h"
#include "routing/fattree/spanning_trees.h"
#include "routing/verify/verify.h"
#include "util/alloc.h"

/* IPoIB backs off for up to 16 s between tries. */
#define GRACE_US SECONDS(60)

static void drop_tree(struct legacy *legacy)
{
	free(legacy->tree.ports);
	legacy->tree = (struct multicast_tree){ 0 };
}

void heritage_release(struct heritage *heritage)
{
	for (uint32_t slot = 0; slot < heritage->count; slot++) {
		drop_tree(&heritage->slots[slot]);
		free(heritage->slots[slot].heirs.members);
		free(heritage->slots[slot].restarts);
	}
	free(heritage->slots);
}

void heritage_begin(struct heritage *heritage, uint32_t count)
{
	heritage_release(heritage);
	memset(heritage->groups->reserved, 0, sizeof(heritage->groups->reserved));
	heritage->slots = xcalloc(count, sizeof(*heritage->slots));
	heritage->count = count;
	heritage->is_fresh = true;
	heritage->until_us = survey_now(heritage->survey) + GRACE_US;
}

/* The end port that a tree's port delivers to, or NO_INDEX. */
static uint32_t receiver_at(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (!fabric->ports[port].number)
		return port;
	return fabric_is_switch_port(fabric, peer) ? NO_INDEX : peer;
}

static void outdate(struct heritage *heritage, uint32_t slot)
{
	bitset_add(heritage->groups->stale, slot);
	heritage->groups->any_stale = true;
}

void heritage_add(struct heritage *heritage, uint32_t slot, struct multicast_tree tree)
{
	const struct fabric *fabric = heritage->survey->fabric;
	struct legacy *legacy = &heritage->slots[slot];

	legacy->tree = tree;
	legacy->heirs.members = xcalloc(tree.count, sizeof(*legacy->heirs.members));
	legacy->restarts = xcalloc(tree.count, sizeof(*legacy->restarts));
	for (size_t i = 0; i < tree.count; i++) {
		uint32_t port = receiver_at(fabric, tree.ports[i]);

		if (port == NO_INDEX || fabric->ports[port].state != PORT_ACTIVE)
			continue;
		legacy->restarts[legacy->heirs.member_count] = fabric->ports[port].restarts;
		legacy->heirs.members[legacy->heirs.member_count++] =
			(struct group_member){ .port_guid = fabric->ports[port].guid,
					       .join_state = JOIN_FULL };
	}
	if (legacy->heirs.member_count)
		bitset_add(heritage->groups->reserved, slot);
	else
		drop_tree(legacy);
	outdate(heritage, slot);
}

/* Follows the branches outward from one switch. What would close a ring is left out. */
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

void heritage_show_trees(const struct heritage *heritage, const struct fabric *fabric,
			 struct plan *held)
{
	for (uint32_t i = 0; i < TREE_COUNT && heritage_keeps_trees(heritage); i++) {
		struct multicast_tree largest = { 0 };
		uint8_t *toward_root = plan_add_tree(held)->toward_root;

		for (uint32_t slot = i; slot < heritage->count; slot += TREE_COUNT)
			if (heritage->slots[slot].tree.count > largest.count)
				largest = heritage->slots[slot].tree;
		if (largest.count)
			orient(fabric, &largest, toward_root);
	}
}

struct multicast_tree *heritage_copy_trees(const struct heritage *heritage)
{
	struct multicast_tree *copies = xcalloc(heritage->count, sizeof(*copies));

	for (uint32_t slot = 0; slot < heritage->count; slot++) {
		const struct multicast_tree *tree = &heritage->slots[slot].tree;

		if (tree->count)
			copies[slot] = (struct multicast_tree){
				xmemdup(tree->ports, tree->count, sizeof(*tree->ports)), tree->count
			};
	}
	return copies;
}

void heritage_examine(struct multicast_tree *copies, uint32_t count, struct channels *proof)
{
	for (struct multicast_tree *tree = copies; tree < copies + count; tree++)
		if (tree->count && !verify_foreign_tree(proof, tree->ports, tree->count))
			tree->count = 0;
}

void heritage_keep_only(struct heritage *heritage, struct multicast_tree *copies)
{
	for (uint32_t slot = 0; slot < heritage->count; slot++) {
		if (!copies[slot].count)
			drop_tree(&heritage->slots[slot]);
		free(copies[slot].ports);
	}
	free(copies);
}

void heritage_drop_trees(struct heritage *heritage)
{
	for (uint32_t slot = 0; slot < heritage->count; slot++)
		drop_tree(&heritage->slots[slot]);
}

bool heritage_keeps_trees(const struct heritage *heritage)
{
	for (uint32_t slot = 0; slot < heritage->count; slot++)
		if (heritage->slots[slot].tree.count)
			return true;
	return false;
}

static bool leads_to_root(const struct fabric *fabric, const struct plan *plan, uint32_t slot,
			  uint32_t port)
{
	uint32_t sw = fabric_switch_of(fabric, port);

	return sw < plan->switch_count && plan->tree_count &&
	       plan->trees[slot % plan->tree_count].toward_root[sw] == fabric->ports[port].number;
}

bool heritage_follows(const struct heritage *heritage, const struct plan *plan)
{
	const struct fabric *fabric = heritage->survey->fabric;

	for (uint32_t slot = 0; slot < heritage->count; slot++) {
		const struct multicast_tree *tree = &heritage->slots[slot].tree;

		for (size_t i = 0; i < tree->count; i++) {
			uint32_t port = tree->ports[i], peer = fabric->ports[port].peer;

			if (fabric_is_switch_port(fabric, peer) &&
			    !leads_to_root(fabric, plan, slot, port) &&
			    !leads_to_root(fabric, plan, slot, peer))
				return false;
		}
	}
	return true;
}

static void outdate_heirs(struct heritage *heritage)
{
	for (uint32_t slot = 0; slot < heritage->count; slot++)
		if (heritage->slots[slot].heirs.member_count)
			outdate(heritage, slot);
}

void heritage_end_round(struct heritage *heritage)
{
	if (heritage->is_fresh)
		outdate_heirs(heritage);
	heritage->is_fresh = false;
}

void heritage_expire(struct heritage *heritage)
{
	if (!heritage->until_us || survey_now(heritage->survey) < heritage->until_us)
		return;
	heritage->until_us = 0;
	outdate_heirs(heritage);
}

static void list_members(const struct group *group, struct guid_map *members)
{
	for (; group; group = group->next_in_slot)
		for (uint32_t i = 0; i < group->member_count; i++)
			guid_map_set(members, group->members[i].port_guid, 0);
}

/* A port that cannot be asked to join again stays an heir for as long as it stays up. */
static void settle_heirs(struct heritage *heritage, const struct fabric *fabric, uint32_t slot)
{
	struct legacy *legacy = &heritage->slots[slot];
	struct guid_map members = { 0 };
	uint32_t kept = 0;

	list_members(heritage->groups->slots[slot], &members);
	for (uint32_t i = 0; i < legacy->heirs.member_count; i++) {
		uint64_t guid = legacy->heirs.members[i].port_guid;
		uint32_t port = fabric_port_by_guid(fabric, guid);

		if (port == NO_INDEX || !fabric_is_live_end_port(fabric, port) ||
		    fabric->ports[port].restarts != legacy->restarts[i] ||
		    guid_map_get(&members, guid) != NO_INDEX ||
		    (!heritage->until_us &&
		     fabric->ports[port].capabilities & CAP_CLIENT_REREGISTER))
			continue;
		legacy->restarts[kept] = legacy->restarts[i];
		legacy->heirs.members[kept++] = legacy->heirs.members[i];
	}
	legacy->heirs.member_count = kept;
	if (!kept)
		bitset_remove(heritage->groups->reserved, slot);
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
	for (; group; group = group->next_in_slot) {
		for (uint32_t i = 0; i < group->member_count; i++) {
			uint32_t port = verify_delivering_port(
				fabric, fabric_port_by_guid(fabric, group->members[i].port_guid));

			serves &=
				port == NO_INDEX ||
				guid_map_get(&switches, fabric_switch_of(fabric, port)) != NO_INDEX;
		}
	}
	guid_map_clear(&ports);
	guid_map_clear(&switches);
	return serves && !spare_receivers;
}

int heritage_route(struct heritage *heritage, const struct fabric *fabric, const struct plan *plan,
		   uint32_t slot, struct multicast_tree *tree, struct error *err)
{
	struct group *groups = heritage->groups->slots[slot];
	struct legacy *legacy = slot < heritage->count ? &heritage->slots[slot] : NULL;

	if (legacy && legacy->heirs.member_count) {
		if (!heritage->is_fresh)
			settle_heirs(heritage, fabric, slot);
		legacy->heirs.next_in_slot = groups;
		if (legacy->heirs.member_count)
			groups = &legacy->heirs;
	}

	int rc = multicast_route(fabric, plan, groups, slot, tree, err);

	if (!legacy || !legacy->tree.count)
		return rc;
	if (rc || !is_intact(fabric, &legacy->tree) ||
	    !(heritage->is_fresh || serves_as_well(fabric, &legacy->tree, tree, groups))) {
		drop_tree(legacy);
		return rc;
	}
	free(tree->ports);
	tree->ports = xmemdup(legacy->tree.ports, legacy->tree.count, sizeof(*tree->ports));
	tree->count = legacy->tree.count;
	return 0;
}
