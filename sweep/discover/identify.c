#include "sweep/discover/identify.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "sweep/discover/dr_paths.h"
#include "sweep/discover/links.h"

/*
 * A moved cable contradicts the model once or twice. A second holder of a GUID does so every time,
 * and this limit is what makes discovery end.
 */
enum { MAX_CONTRADICTIONS = 3 };

/*
 * Describes what is invalid in the NodeInfo, or returns NULL. Real agents have reported a
 * LocalPortNum above NumPorts (OpenSM, commit 24b30d2a).
 */
static const char *nonsense_in(const struct node_info *info, bool is_local)
{
	if (info->type < NODE_ADAPTER || info->type > NODE_ROUTER)
		return "an unknown node type";
	if (!info->guid || !info->port_guid)
		return "a GUID of 0";
	if (!info->port_count || info->port_count > NODE_MAX_PORTS)
		return "an impossible number of ports";
	if (info->local_port > info->port_count ||
	    (!info->local_port && !(is_local && info->type == NODE_SWITCH)))
		return "an arrival port that it does not have";
	return NULL;
}

static void take_details(struct survey *survey, uint32_t end_port, const struct node_info *info)
{
	struct node *node = &survey->fabric->nodes[survey->fabric->ports[end_port].node];

	node->system_guid = info->system_guid;
	node->vendor_id = info->vendor_id;
	node->revision = info->revision;
	node->partition_capacity = info->partition_capacity;
	node->device_id = info->device_id;
	fabric_set_port_guid(survey->fabric, end_port, info->port_guid);
}

static bool same_kind(const struct node *node, const struct node_info *info)
{
	return node->type == info->type && node->port_count == info->port_count;
}

/* The node with that GUID, which is absent if it is new; NO_INDEX if there is no room for it. */
static uint32_t find_or_add(struct survey *survey, const struct node_info *info)
{
	struct fabric *fabric = survey->fabric;
	uint32_t node = fabric_node_by_guid(fabric, info->guid);

	if (node != NO_INDEX &&
	    (fabric->nodes[node].present || same_kind(&fabric->nodes[node], info)))
		return node;
	node = survey_add_node(survey, info->guid, info->type, info->port_count);
	if (node != NO_INDEX)
		fabric->nodes[node].present = false;
	return node;
}

bool identify_own_port(struct survey *survey, const struct node_info *info)
{
	uint32_t node = nonsense_in(info, true) ? NO_INDEX : find_or_add(survey, info);

	if (node == NO_INDEX)
		return false;

	bool is_switch = info->type == NODE_SWITCH;
	uint32_t port = fabric_port_at(survey->fabric, node, is_switch ? 0 : info->local_port);

	survey->fabric->own_port = port;
	take_details(survey, port, info);
	if (is_switch) {
		survey_switch_of(survey, port)->via = NO_INDEX;
		survey_switch_of(survey, port)->hops = 0;
		links_add_switch(survey, node);
	} else {
		links_add_end_port(survey, port);
	}
	return true;
}

bool identify_confirm(struct survey *survey, uint32_t end_port, const struct node_info *info)
{
	if (info->guid != fabric_node_of(survey->fabric, end_port)->guid ||
	    info->port_guid != fabric_guid_of(survey->fabric, end_port))
		return false;
	take_details(survey, end_port, info);
	return true;
}

bool identify_is_peer(const struct survey *survey, uint32_t near, const struct node_info *info)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t far = fabric->ports[near].peer;

	return far != NO_INDEX && info->guid == fabric_node_of(fabric, far)->guid &&
	       same_kind(fabric_node_of(fabric, far), info) &&
	       info->port_guid == fabric_guid_of(fabric, fabric_end_port_of(fabric, far)) &&
	       info->local_port == fabric->ports[far].number;
}

/*
 * Returns the live port that conflicts with this reply, or NO_INDEX. That is the replying port if
 * the model has it cabled elsewhere, or another port with one of the reply's GUIDs.
 */
static uint32_t incumbent_of(const struct fabric *fabric, uint32_t near, uint32_t node,
			     const struct node_info *info)
{
	if (!same_kind(&fabric->nodes[node], info)) {
		uint32_t port = fabric->nodes[node].first_port;

		while (port < fabric_port_at(fabric, node, fabric->nodes[node].port_count) &&
		       !fabric_is_live_end_port(fabric, port))
			port++;
		return port;
	}

	uint32_t far = fabric_port_at(fabric, node, info->local_port);
	uint32_t holder = fabric_port_by_guid(fabric, info->port_guid);

	if (fabric->ports[far].peer != NO_INDEX && fabric->ports[far].peer != near)
		return far;
	if (holder != NO_INDEX && holder != fabric_end_port_of(fabric, far) &&
	    fabric_is_live_end_port(fabric, holder))
		return holder;
	return NO_INDEX;
}

void identify_forget_duplicate(struct survey *survey, uint32_t near)
{
	for (int is_port_guid = 0; is_port_guid < 2; is_port_guid++) {
		struct duplicate any = duplicate_behind(survey->fabric, near, is_port_guid, 0);

		duplicates_drop(&survey->duplicates, &any);
	}
}

static struct duplicate claim_of(const struct survey *survey, uint32_t near,
				 const struct node_info *info, bool is_port_guid)
{
	return duplicate_behind(survey->fabric, near, is_port_guid,
				is_port_guid ? info->port_guid : info->guid);
}

static void remember_duplicate(struct survey *survey, uint32_t near, uint32_t incumbent,
			       const struct node_info *info)
{
	const struct fabric *fabric = survey->fabric;
	const uint64_t held[] = { fabric_node_of(fabric, incumbent)->guid,
				  fabric_guid_of(fabric, fabric_end_port_of(fabric, incumbent)) };

	for (int is_port_guid = 0; is_port_guid < 2; is_port_guid++) {
		struct duplicate claim = claim_of(survey, near, info, is_port_guid);

		if (claim.guid == held[is_port_guid])
			duplicates_put(&survey->duplicates, &claim);
	}
}

/*
 * A host that is let in is the rightful holder of its GUIDs, even if a partition names them later.
 */
static void accept_duplicate(struct survey *survey, uint32_t near, const struct node_info *info)
{
	for (int is_port_guid = 0; is_port_guid < 2; is_port_guid++) {
		struct duplicate claim = claim_of(survey, near, info, is_port_guid);

		if (duplicates_have(&survey->duplicates, &claim))
			duplicates_drop(&survey->duplicates, &claim);
	}
}

/* Partitions name GUIDs, so a duplicate would get the original's partitions once that has gone. */
static bool would_get_partitions(const struct survey *survey, uint32_t near,
				 const struct node_info *info)
{
	for (int is_port_guid = 0; is_port_guid < 2; is_port_guid++) {
		struct duplicate claim = claim_of(survey, near, info, is_port_guid);

		if (duplicates_have(&survey->duplicates, &claim) && survey->policy &&
		    policy_names(survey->policy, claim.guid))
			return true;
	}
	return false;
}

static enum identity refuse_former_duplicate(struct survey *survey, uint32_t near, uint64_t guid)
{
	survey_raise(survey, near, PORT_DUPLICATE,
		     "the node behind %s was set aside for its GUID 0x%016" PRIx64
		     ", and stays so, since it would get the partitions of that GUID's holder. "
		     "If they are its own, run `weftctl port enable` on that port",
		     port_label(survey->fabric, near).text, guid);
	return IDENTITY_REFUSED;
}

static enum identity refuse_duplicate(struct survey *survey, uint32_t near, uint32_t incumbent,
				      const struct node_info *info)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t place = dr_paths_last_hop(survey, fabric_end_port_of(fabric, incumbent));

	if (!fabric_node_of(fabric, incumbent)->present) {
		survey_raise(survey, near, PORT_BAD_REPLY,
			     "the node behind %s keeps changing, and is left out",
			     port_label(fabric, near).text);
		return IDENTITY_REFUSED;
	}

	remember_duplicate(survey, near, incumbent, info);
	survey_raise(survey, near, PORT_DUPLICATE,
		     "the node behind %s has GUID 0x%016" PRIx64 ", like %s behind %s; "
		     "the newcomer is set aside",
		     port_label(fabric, near).text, info->guid,
		     node_plain_name(fabric, fabric->ports[incumbent].node).text,
		     place == NO_INDEX ? "this manager" : port_label(fabric, place).text);
	return IDENTITY_REFUSED;
}

/*
 * Has the link of the GUID's present holder read again, from its far end, and defers `near` till
 * then.
 */
static void dispute(struct survey *survey, uint32_t near, uint32_t incumbent)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t far_end = fabric->ports[incumbent].peer;

	if (far_end == NO_INDEX)
		far_end = dr_paths_last_hop(survey, incumbent);
	if (far_end != NO_INDEX && !fabric_is_switch_port(fabric, far_end) &&
	    far_end != fabric->own_port)
		far_end = incumbent;
	survey_defer(survey, near, far_end);
	if (far_end == NO_INDEX)
		return;
	survey_mark_link(survey, far_end);
	survey_mark(survey, far_end, STALE_PEER);
}

static void take_new_link(struct survey *survey, uint32_t near, uint32_t far)
{
	struct fabric *fabric = survey->fabric;
	uint32_t node = fabric->ports[far].node, sw = fabric->nodes[node].switch_index;

	links_connect(survey, near, far);
	if (sw != NO_INDEX && !fabric->nodes[node].present) {
		dr_paths_extend(survey, near, sw);
		links_add_switch(survey, node);
	} else if (sw != NO_INDEX) {
		/*
		 * It may be another switch with the same GUID, so directed routes avoid this link
		 * until the known switch confirms it from its side.
		 */
		survey->ports[near].reads.dr_avoided = survey->ports[far].reads.dr_avoided = true;
		survey->ports[far].reads.stale |= STALE_PEER;
		/* A switch that is still being read will come to this port by itself. */
		if (survey->ports[far].known)
			survey_mark_link(survey, far);
	} else if (far != fabric->own_port) {
		links_add_end_port(survey, far);
	}
}

/* The same cable as before, but it has been down: the far end has started afresh too. */
static void take_restarted_link(struct survey *survey, uint32_t near, uint32_t far)
{
	const struct fabric *fabric = survey->fabric;

	if (fabric->ports[near].state == PORT_ACTIVE || far == fabric->own_port)
		return;
	if (!fabric_is_switch_port(fabric, far))
		survey_mark(survey, far, STALE_INFO | STALE_DESCRIPTION);
	else if (fabric->ports[far].state == PORT_ACTIVE)
		survey_mark_link(survey, far);
}

/* If another node is behind `near` now, SMPs through that port may have reached the wrong node. */
static void drop_if_moved(struct survey *survey, uint32_t near, const struct node_info *info)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t old = fabric->ports[near].peer;

	if (old == NO_INDEX || (fabric_node_of(fabric, old)->guid == info->guid &&
				fabric->ports[old].number == info->local_port))
		return;
	if (info->type == NODE_SWITCH || fabric_is_switch_port(fabric, old))
		survey_request(survey, REASON_DISTRUST);
	links_disconnect(survey, near, "moved");
	dr_paths_doubt(survey, near);
}

enum identity identify_peer(struct survey *survey, uint32_t near, const struct node_info *info)
{
	struct fabric *fabric = survey->fabric;

	const char *nonsense = nonsense_in(info, false);

	drop_if_moved(survey, near, info);

	uint32_t node = nonsense ? NO_INDEX : find_or_add(survey, info);

	if (node == NO_INDEX) {
		survey_raise(survey, near, PORT_BAD_REPLY, "the node behind %s is left out: %s%s",
			     port_label(fabric, near).text, nonsense ? "it reports " : "",
			     nonsense ?: "the limit on nodes and ports is reached; restart weftd");
		return IDENTITY_REFUSED;
	}

	uint32_t incumbent = incumbent_of(fabric, near, node, info);
	uint32_t far = fabric_port_at(fabric, node, info->local_port);

	if (incumbent == NO_INDEX && far == near) {
		survey_raise(
			survey, near, PORT_DUPLICATE,
			"%s leads back to itself: a loopback plug, or a node with the same GUID",
			port_label(fabric, near).text);
		return IDENTITY_REFUSED;
	}
	if (incumbent == NO_INDEX && fabric->ports[near].peer == far) {
		/*
		 * A standby may have accepted this node before it got the administrator's record.
		 */
		if (info->type != NODE_SWITCH && would_get_partitions(survey, near, info))
			return refuse_former_duplicate(survey, near, info->guid);
		take_details(survey, fabric_end_port_of(fabric, far), info);
		take_restarted_link(survey, near, far);
		survey->ports[near].reads.dr_avoided = survey->ports[far].reads.dr_avoided = false;
		return IDENTITY_TAKEN;
	}
	if (survey->ports[near].reads.contradictions == MAX_CONTRADICTIONS)
		return refuse_duplicate(survey, near, incumbent == NO_INDEX ? far : incumbent,
					info);
	if (incumbent == NO_INDEX && would_get_partitions(survey, near, info))
		return refuse_former_duplicate(survey, near, info->guid);
	survey->ports[near].reads.contradictions++;
	if (incumbent != NO_INDEX) {
		dispute(survey, near, incumbent);
		return IDENTITY_DISPUTED;
	}
	if (info->type != NODE_SWITCH)
		accept_duplicate(survey, near, info);
	take_details(survey, fabric_end_port_of(fabric, far), info);
	take_new_link(survey, near, far);
	return IDENTITY_TAKEN;
}
