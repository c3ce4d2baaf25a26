#include "daemon/settings_check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/partitions/policy_warnings.h"
#include "daemon/partitions/port_grants.h"
#include "fabric/affected_ports.h"
#include "routing/vl_share.h"
#include "sa/mcast/join_failures.h"
#include "util/alloc.h"

#define NO_FULL_MEMBER "no-full-member"
#define TOO_FEW_VLS "too-few-vls"
#define SL_BLOCKED "sl-blocked"

enum { MOST_WARNINGS = 20, MOST_GUIDS = 4, MAX_DATA_VLS = 15 };

/* Partitions in which nobody can talk */

static void raise_no_full_member(const struct partition *partition,
				 const struct affected_ports *members, const struct fabric *fabric,
				 struct problems *problems)
{
	problems_raise_at(
		problems, NO_FULL_MEMBER, partition->pkey,
		(struct problem_details){ .places = affected_ports_places(members, fabric) },
		"nobody in %s can talk, since all its members are limited ones: %s",
		partition->name, affected_ports_names(members, fabric).text);
}

/* A partition with no member on the fabric harms nobody yet, and is no problem. */
static void check_full_members(const struct checked_settings *checked, struct problems *problems)
{
	const struct policy *policy = checked->policy;
	const struct fabric *fabric = checked->view->fabric;
	struct affected_ports *members = xcalloc(policy->count, sizeof(*members));
	struct guid_map lacking = { 0 }; /* From a P_Key to its partition's index. */
	uint16_t keys[MAX_GRANTED_KEYS];
	bool any_lacks = false;

	for (size_t i = 0; i < policy->count; i++) {
		if (partition_lacks_full_member(&policy->partitions[i])) {
			guid_map_set(&lacking, policy->partitions[i].pkey, i);
			any_lacks = true;
		}
	}
	for (uint32_t port = 0; any_lacks && port < fabric->port_count; port++) {
		size_t count = fabric_is_live_end_port(fabric, port)
				       ? granted_keys(policy, fabric, port, keys)
				       : 0;

		for (size_t i = 0; i < count; i++)
			if (guid_map_get(&lacking, keys[i]) != NO_INDEX)
				affected_ports_add(&members[guid_map_get(&lacking, keys[i])], port);
	}
	for (size_t i = 0; i < policy->count; i++) {
		if (members[i].count)
			raise_no_full_member(&policy->partitions[i], &members[i], fabric, problems);
		else
			guid_map_remove(&lacking, policy->partitions[i].pkey);
		free(members[i].ports);
	}
	problems_clear_except(problems, NO_FULL_MEMBER, &lacking);
	guid_map_clear(&lacking);
	free(members);
}

/* VLs */

static unsigned sls_of_partition(const struct partition *partition)
{
	unsigned sls = 1u << partition->sl;

	for (size_t i = 0; i < partition->group_count; i++)
		sls |= 1u << partition->groups[i].sl;
	return sls;
}

/* A bit for each SL that the SA gives to some path or group. */
static unsigned sls_in_use(const struct policy *policy, const struct qos *qos)
{
	unsigned sls = 0;

	for (size_t i = 0; i < policy->count; i++)
		sls |= sls_of_partition(&policy->partitions[i]);
	for (size_t i = 0; i < qos->service_count; i++)
		sls |= 1u << qos->services[i].sl;
	return sls;
}

/* Those of `sls` that the table keeps apart, but that share a VL in that place. */
static unsigned sls_merged(const uint8_t classes[SL_COUNT], unsigned sls, struct vl_place place)
{
	unsigned merged = 0;

	for (unsigned a = 0; a < SL_COUNT; a++)
		for (unsigned b = 0; sls >> a & 1 && classes[a] != VL_DROP && b < a; b++)
			if (sls >> b & 1 && classes[b] != VL_DROP && classes[a] != classes[b] &&
			    vl_share_pick(classes[a], place) == vl_share_pick(classes[b], place))
				merged |= 1u << a | 1u << b;
	return merged;
}

static const struct qos_port *qos_of(const struct qos *qos, const struct fabric *fabric,
				     uint32_t port)
{
	enum node_type type = fabric_node_of(fabric, port)->type;

	return &qos->ports[!fabric->ports[port].number ? QOS_SWITCH_PORT0
			   : type == NODE_SWITCH       ? QOS_SWITCH
			   : type == NODE_ROUTER       ? QOS_ROUTER
						       : QOS_ADAPTER];
}

/* Between switches, the routing engine's lanes take their share of the VLs. */
static struct vl_place place_of(const struct checked_settings *checked, uint32_t port)
{
	const struct fabric *fabric = checked->view->fabric;
	const struct qos *qos = &checked->config->qos;
	uint32_t peer = fabric->ports[port].peer;
	struct vl_place place = { .lane_count = 1, .data_vls = fabric->ports[port].data_vls };

	place.data_vls = MIN(place.data_vls, qos_of(qos, fabric, port)->max_vls ?: MAX_DATA_VLS);
	if (peer == NO_INDEX)
		return place;
	place.data_vls = MIN(place.data_vls, qos_of(qos, fabric, peer)->max_vls ?: MAX_DATA_VLS);
	if (fabric_is_trunk(fabric, port))
		place.lane_count = MAX(checked->view->plan->lane_count, 1);
	return place;
}

static unsigned sls_merged_on_link(const struct checked_settings *checked, unsigned sls,
				   uint32_t port)
{
	const struct fabric *fabric = checked->view->fabric;
	const struct qos *qos = &checked->config->qos;
	struct vl_place place = place_of(checked, port);

	return sls_merged(qos_of(qos, fabric, port)->sl2vl, sls, place) |
	       sls_merged(qos_of(qos, fabric, fabric->ports[port].peer)->sl2vl, sls, place);
}

/* A link is listed by its host's port, or else by the port with the lower index. */
static bool stands_for_link(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (peer == NO_INDEX || fabric->ports[port].state != PORT_ACTIVE)
		return false;
	return fabric_is_switch_port(fabric, port) == fabric_is_switch_port(fabric, peer)
		       ? port < peer
		       : fabric_is_switch_port(fabric, peer);
}

static void check_vls(const struct checked_settings *checked, struct problems *problems)
{
	const struct fabric *fabric = checked->view->fabric;
	const struct qos *qos = &checked->config->qos;
	unsigned sls = qos->enabled ? sls_in_use(checked->policy, qos) : 0, merged = 0;
	struct affected_ports links = { 0 };
	struct error list = { "" };

	for (uint32_t port = 0; sls & (sls - 1) && port < fabric->port_count; port++) {
		unsigned here =
			stands_for_link(fabric, port) ? sls_merged_on_link(checked, sls, port) : 0;

		if (checked->only && !(here >> checked->only->sl & 1))
			continue;
		if (here)
			affected_ports_add(&links, port);
		merged |= here;
	}
	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		if (merged >> sl & 1)
			error_format(&list, "%s%s%u", list.text, *list.text ? ", " : "", sl);
	if (merged)
		problems_raise_at(
			problems, TOO_FEW_VLS, 0,
			(struct problem_details){ .places = affected_ports_places(&links, fabric) },
			"`qos` gives SLs %s VLs of their own, but they share VLs on links that "
			"have "
			"too few: %s",
			list.text, affected_ports_names(&links, fabric).text);
	else
		problems_clear(problems, TOO_FEW_VLS, 0);
	free(links.ports);
}

/* SLs that carry nothing */

enum blockage { DROPPED, UNWEIGHTED, BLOCKAGES };

/* For each blockage, a bit for each SL. */
struct blocked_sls {
	bool is_known;
	uint16_t sls[BLOCKAGES];
};

/* A bit for each VL of that place to which the table gives a turn. */
static unsigned weighted_vls(const struct qos_arbitration *table, struct vl_place place)
{
	unsigned vls = 0;

	for (size_t i = 0; i < table->count; i++)
		if (table->entries[i].weight)
			vls |= 1u << vl_share_pick(table->entries[i].vl, place);
	return vls;
}

static struct blocked_sls find_blocked(const struct qos_port *qos, struct vl_place place)
{
	unsigned vls = weighted_vls(&qos->high, place) | weighted_vls(&qos->low, place);
	struct blocked_sls blocked = { .is_known = true };

	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		if (qos->sl2vl[sl] == VL_DROP)
			blocked.sls[DROPPED] |= 1u << sl;
		else if (!(vls >> vl_share_pick(qos->sl2vl[sl], place) & 1))
			blocked.sls[UNWEIGHTED] |= 1u << sl;
	}
	return blocked;
}

/* Those of `sls` that the port must carry. A switch's own port needs only the default SL. */
static unsigned sls_needed_at(const struct checked_settings *checked, unsigned sls, uint32_t port)
{
	const struct fabric *fabric = checked->view->fabric;

	if (fabric->ports[port].number)
		return fabric->ports[port].peer == NO_INDEX ? 0 : sls;

	const struct partition *usual = policy_find(checked->policy, PKEY_DEFAULT);

	if (!usual || !fabric_is_live_end_port(fabric, port) || fabric_is_base_port0(fabric, port))
		return 0;
	return sls & 1u << usual->sl;
}

/* Fills in, by blockage and SL, the ports that send nothing on that SL. */
static void list_blocking_ports(const struct checked_settings *checked, unsigned sls,
				struct affected_ports ports[BLOCKAGES][SL_COUNT])
{
	const struct fabric *fabric = checked->view->fabric;
	const struct qos *qos = &checked->config->qos;
	/* By the port's type, its number of data VLs, and whether its link has lanes. */
	struct blocked_sls known[QOS_PORT_TYPES][MAX_DATA_VLS + 1][2] = { 0 };

	for (uint32_t port = 0; sls && port < fabric->port_count; port++) {
		unsigned needed = sls_needed_at(checked, sls, port);

		if (!needed)
			continue;

		const struct qos_port *tables = qos_of(qos, fabric, port);
		struct vl_place place = place_of(checked, port);
		struct blocked_sls *blocked =
			&known[tables - qos->ports][place.data_vls][place.lane_count > 1];

		if (!blocked->is_known)
			*blocked = find_blocked(tables, place);
		for (enum blockage how = 0; how < BLOCKAGES; how++)
			for (unsigned rest = blocked->sls[how] & needed; rest; rest &= rest - 1)
				affected_ports_add(&ports[how][__builtin_ctz(rest)], port);
	}
}

/* Names one user of an SL that is in use. */
static struct error user_of_sl(const struct checked_settings *checked, unsigned sl)
{
	struct error user = { "a service in `qos`" };

	for (size_t i = 0; i < checked->policy->count; i++) {
		const struct partition *partition =
			checked->only ?: &checked->policy->partitions[i];

		if (sls_of_partition(partition) >> sl & 1) {
			error_format(&user, "%spartition %s",
				     partition->sl == sl ? "" : "a multicast group of ",
				     partition->name);
			break;
		}
	}
	return user;
}

static void check_blocked_sls(const struct checked_settings *checked, struct problems *problems)
{
	static const char *const causes[BLOCKAGES] = {
		[DROPPED] = "`sl2vl` drops it",
		[UNWEIGHTED] = "neither `vlarb_high` nor `vlarb_low` gives its VL a weight",
	};
	const struct fabric *fabric = checked->view->fabric;
	const struct qos *qos = &checked->config->qos;
	struct affected_ports ports[BLOCKAGES][SL_COUNT] = { 0 };

	if (qos->enabled)
		list_blocking_ports(checked,
				    checked->only ? sls_of_partition(checked->only)
						  : sls_in_use(checked->policy, qos),
				    ports);
	for (enum blockage how = 0; how < BLOCKAGES; how++) {
		for (unsigned sl = 0; sl < SL_COUNT; sl++) {
			struct affected_ports *at = &ports[how][sl];

			if (at->count)
				problems_raise_at(
					problems, SL_BLOCKED, how * SL_COUNT + sl,
					(struct problem_details){
						.places = affected_ports_places(at, fabric) },
					"no packet passes on SL %u, which %s uses, since %s at %s",
					sl, user_of_sl(checked, sl).text, causes[how],
					affected_ports_names(at, fabric).text);
			else
				problems_clear(problems, SL_BLOCKED, how * SL_COUNT + sl);
			free(at->ports);
		}
	}
}

void settings_check_raise(const struct checked_settings *checked, struct problems *problems)
{
	if (!checked->view->plan) {
		problems_clear_kind(problems, NO_FULL_MEMBER);
		problems_clear_kind(problems, TOO_FEW_VLS);
		problems_clear_kind(problems, SL_BLOCKED);
		return;
	}
	check_full_members(checked, problems);
	check_vls(checked, problems);
	check_blocked_sls(checked, problems);
}

/* Warnings alone */

/* A host's keys must also fit into the table of its switch's port, which enforces them. */
static uint32_t key_capacity(const struct checked_settings *checked, uint32_t port)
{
	const struct fabric *fabric = checked->view->fabric;
	const struct attr_cache *cache = checked->attr_cache;
	uint32_t capacity = fabric_node_of(fabric, port)->partition_capacity ?: UINT32_MAX;
	uint32_t peer = fabric->ports[port].peer;
	struct cached_switch info;

	if (cache && fabric_is_switch_port(fabric, peer) &&
	    cache->switch_info(cache, fabric_end_port_of(fabric, peer), &info) &&
	    info.enforcement_capacity)
		capacity = MIN(capacity, info.enforcement_capacity);
	return capacity;
}

static void warn_of_full_tables(const struct checked_settings *checked, json_t *warnings)
{
	const struct fabric *fabric = checked->view->fabric;
	struct affected_ports overfull = { 0 };
	uint16_t keys[MAX_GRANTED_KEYS];
	uint32_t smallest = UINT32_MAX;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!fabric_is_live_end_port(fabric, port) ||
		    (checked->only &&
		     !is_granted(checked->policy, fabric, port, checked->only->pkey)))
			continue;

		uint32_t capacity = key_capacity(checked, port);

		if (granted_keys(checked->policy, fabric, port, keys) <= capacity)
			continue;
		affected_ports_add(&overfull, port);
		smallest = MIN(smallest, capacity);
	}
	if (overfull.count)
		json_array_append_new(
			warnings,
			json_sprintf(
				"these ports are in more partitions than their P_Key tables, or "
				"their switches', can hold (as few as %u), and are left out of "
				"some: %s",
				smallest, affected_ports_names(&overfull, fabric).text));
	free(overfull.ports);
}

/* GUIDs that no node has had since weftd started. */
struct unknown_guids {
	struct error names;
	size_t count;
};

static void note_if_unknown(struct unknown_guids *unknown, const struct checked_settings *checked,
			    uint64_t guid)
{
	const char *name = name_map_find(checked->config->names, guid);

	if (fabric_has_guid(checked->view->fabric, guid) || ++unknown->count > MOST_GUIDS)
		return;
	error_format(&unknown->names, "%s%s0x%016" PRIx64 "%s%.64s%s", unknown->names.text,
		     unknown->count > 1 ? ", " : "", guid, name ? " (" : "", name ?: "",
		     name ? ")" : "");
}

static void warn_of_unknown(struct unknown_guids *unknown, const char *what, const char *name,
			    json_t *warnings)
{
	if (unknown->count > MOST_GUIDS)
		error_format(&unknown->names, "%s and %zu more", unknown->names.text,
			     unknown->count - MOST_GUIDS);
	if (unknown->count)
		json_array_append_new(
			warnings,
			json_sprintf("%s%s lists what has not been seen on the fabric: %s", what,
				     name, unknown->names.text));
}

/* Such a node may only be switched off, so status lists no problem for it. */
static void warn_of_unknown_nodes(const struct checked_settings *checked, json_t *warnings)
{
	const struct config *config = checked->config;
	const struct policy *policy = checked->policy;
	struct unknown_guids managers = { 0 };
	bool names_any = !config->names || !config->names->count;

	for (size_t i = 0; i < config->allowed_manager_count; i++)
		note_if_unknown(&managers, checked, config->allowed_managers[i]);
	warn_of_unknown(&managers, "", "allowed_managers", warnings);
	for (size_t i = 0; !names_any && i < config->names->count; i++)
		names_any = fabric_has_guid(checked->view->fabric, config->names->names[i].guid);
	if (!names_any)
		json_array_append_new(
			warnings, json_string("the node-name-map names no node of this fabric"));
	for (size_t i = 0; i < policy->count; i++) {
		const struct partition *partition = &policy->partitions[i];
		struct unknown_guids members = { 0 };

		for (size_t j = 0; j < partition->member_count; j++)
			if (partition->members[j].kind == MEMBER_GUID)
				note_if_unknown(&members, checked, partition->members[j].guid);
		warn_of_unknown(&members, "partition ", partition->name, warnings);
	}
}

static void warn_of_problems(const struct checked_settings *checked, json_t *warnings)
{
	struct problems problems = { .is_unlogged = true };
	struct join_failures failures = { 0 };

	check_blocked_sls(checked, &problems);
	join_failures_foresee(&failures, checked->view->fabric, checked->policy, checked->config,
			      NULL, checked->only);
	join_failures_report(&failures, checked->view->fabric, &problems);
	check_vls(checked, &problems);
	for (size_t i = 0; i < problems.count; i++)
		json_array_append_new(warnings, json_string(problems.list[i].message));
	problems_release(&problems);
}

void settings_check_warn(const struct checked_settings *checked, json_t *warnings)
{
	if (!checked->view->plan)
		return;

	json_t *found = json_array();

	warn_of_full_tables(checked, found);
	warn_of_problems(checked, found);
	/* An edit's answer marks the members that are not on the fabric. */
	if (!checked->only)
		warn_of_unknown_nodes(checked, found);
	for (size_t i = 0; i < MIN(json_array_size(found), MOST_WARNINGS); i++)
		json_array_append(warnings, json_array_get(found, i));
	if (json_array_size(found) > MOST_WARNINGS)
		json_array_append_new(warnings,
				      json_sprintf("%zu more such warnings are left out",
						   json_array_size(found) - MOST_WARNINGS));
	json_decref(found);
}
