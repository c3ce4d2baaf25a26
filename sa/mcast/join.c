#include "sa/mcast/join.h"

#include <inttypes.h>
#include <sys/param.h>

#include "sa/mcast/ipoib.h"
#include "sa/mcast/mcmember_record.h"
#include "sa/pkey_checks.h"
#include "sa/sync/hidden_groups.h"
#include "sa/trust.h"

/* One port may create at most a quarter of the groups that the switches can hold. */
enum { MLID_SHARE = 4 };
/* Groups that share an MLID cost only memory, so a port may create more of them. */
enum { MAX_SHARED_GROUPS_OF_PORT = 1024 };
/* IPv6 joins a group for each neighbour that it looks up. This allows for the largest subnet. */
enum { MAX_MEMBERSHIPS_OF_PORT = 1 << 16 };

#define MEMBERSHIP_COMPONENTS \
	(COMPONENT(MCMEMBER_MGID) | COMPONENT(MCMEMBER_PORT_GID) | COMPONENT(MCMEMBER_JOIN_STATE))
/*
 * A join need not match the group in these fields. They describe the membership or, like the MLID
 * and the packet lifetime, are the SA's choice.
 */
#define UNCHECKED_COMPONENTS                                                                 \
	(MEMBERSHIP_COMPONENTS | COMPONENT(MCMEMBER_PROXY_JOIN) | COMPONENT(MCMEMBER_MLID) | \
	 COMPONENT(MCMEMBER_LIFETIME))

/* The endpoint whose membership a request is about. With a proxy join, it is not the requester. */
struct joiner {
	uint32_t endpoint;
	struct group_member member; /* Holds the request's JoinState. */
};

void multicast_release(struct multicast *multicast)
{
	group_members_release(&multicast->group_members);
	refusals_release(&multicast->refusals);
	guid_map_clear(&multicast->former_mlids);
}

/* The checks that a join and a leave have in common. */
static int check_request(const struct query *query, struct joiner *joiner, struct error *why)
{
	const struct pattern *pattern = &query->pattern;
	int field = pattern_invalid_field(pattern);

	if (MEMBERSHIP_COMPONENTS & ~pattern->mask)
		return error_set(why, SA_INSUFFICIENT_COMPONENTS,
				 "the request lacks an MGID, a PortGID or a JoinState");
	if (field != NO_FIELD)
		return error_set(why, SA_INVALID_REQUEST, "there is no %s",
				 pattern_phrase(pattern, field).text);
	if (!pattern_get(pattern, MCMEMBER_JOIN_STATE, 0))
		return error_set(why, SA_INVALID_REQUEST, "the JoinState is 0");

	const uint8_t *gid = pattern_bytes(pattern, MCMEMBER_PORT_GID);
	uint32_t endpoint;
	int status = query_endpoint_by_gid(query, gid, &endpoint);

	if (status == SA_SILENCE)
		return status;
	if (status == SA_INVALID_GID)
		return error_set(why, status,
				 "the PortGID has another subnet's prefix, 0x%016" PRIx64,
				 get64(gid));
	if (status != SA_OK || !query_may_act_for(query, endpoint))
		return error_set(why, SA_INVALID_REQUEST,
				 "it speaks for another port, 0x%016" PRIx64, get64(gid + 8));
	joiner->endpoint = endpoint;
	joiner->member = (struct group_member){
		.port_guid = query->view->fabric->endpoints[endpoint].guid,
		.guid = get64(gid + 8),
		.join_state = pattern_get(pattern, MCMEMBER_JOIN_STATE, 0),
		.by_proxy = endpoint != query->requester,
	};
	return SA_OK;
}

/*
 * Checks the request and the endpoint's link against the group's parameters. `holder` is the words
 * that introduce the group's value in an error.
 */
static int check_fit(const struct query *query, uint32_t endpoint,
		     const struct group_params *params, const char *holder, struct error *why)
{
	const struct fabric *fabric = query->view->fabric;
	struct capacity link = port_capacity(fabric, fabric_port_behind(fabric, endpoint));
	struct pattern pattern = query->pattern;
	uint8_t record[MCMEMBER_RECORD_SIZE];

	if (query_awaits_key(query, endpoint, params->pkey))
		return SA_SILENCE;
	if (!partition_has_endpoint(query->view, params->pkey, endpoint) ||
	    !partition_has_endpoint(query->view, params->pkey, query->requester))
		return error_set(why, SA_INVALID_REQUEST, "the port is not in partition %#x",
				 params->pkey);
	pattern.mask &= ~UNCHECKED_COMPONENTS;
	mcmember_put_group(record, params, 0);

	int field = pattern_mismatch(&pattern, record);

	if (field != NO_FIELD)
		return error_set(why, SA_INVALID_REQUEST, "it asks for %s, but %s %s",
				 pattern_phrase(&pattern, field).text, holder,
				 field_phrase(&mcmember_layout, record, field).text);
	return link_fits_group(link, (struct capacity){ params->mtu, params->rate_mbps }, holder,
			       why)
		       ? SA_OK
		       : SA_INVALID_REQUEST;
}

static int check_usage(const struct multicast *multicast, uint64_t port_guid, bool shared,
		       struct error *why)
{
	struct usage usage = group_members_usage(&multicast->group_members, port_guid);
	uint32_t created = shared ? usage.shared_groups : usage.groups;
	uint32_t most =
		shared ? MAX_SHARED_GROUPS_OF_PORT : MAX(multicast->mlid_count / MLID_SHARE, 1);

	if (created >= most)
		return error_set(why, SA_NO_RESOURCES,
				 "it has already created %u %sgroups, the most that one port may",
				 most, shared ? "solicited-node " : "");
	if (multicast->group_members.groups->count >= MAX_GROUPS)
		return error_set(why, SA_NO_RESOURCES, "there are already %u groups", MAX_GROUPS);
	return SA_OK;
}

/* Keeps `*mlid_index` if every switch can hold that MLID, and otherwise finds a free one. */
static int choose_mlid_index(const struct multicast *multicast, const struct query *query,
			     uint32_t *mlid_index, struct error *why)
{
	if (*mlid_index >= multicast->mlid_count)
		*mlid_index = groups_free_mlid_index(query->groups, multicast->mlid_count);
	if (*mlid_index == NO_INDEX)
		return error_set(why, SA_NO_RESOURCES,
				 "all %u MLIDs that the smallest switch can hold are in use",
				 multicast->mlid_count);
	return SA_OK;
}

static int create_group(struct multicast *multicast, const struct query *query,
			const struct joiner *joiner, const uint8_t *mgid, struct group **group,
			struct error *why)
{
	bool shared = query->config->share_solicited_node_mlid && mgid_is_solicited_node(mgid);
	struct group_members *group_members = &multicast->group_members;
	struct group_params params;

	if (!(joiner->member.join_state & JOIN_SUSTAINS))
		return error_set(why, SA_INVALID_REQUEST,
				 "there is no such group, and only a full member can create one");

	int status =
		new_group_params(query, fabric_port_behind(query->view->fabric, joiner->endpoint),
				 &multicast->common, mgid, &params, why);

	if (status == SA_OK)
		status = check_fit(query, joiner->endpoint, &params, "the new group would have",
				   why);
	if (status == SA_OK)
		status = check_usage(multicast, joiner->member.port_guid, shared, why);
	if (status != SA_OK)
		return status;

	uint32_t mlid_index =
		shared ? groups_shared_mlid_index(query->groups, params.pkey)
		       : former_mlids_find(&multicast->former_mlids, query->groups, mgid);

	status = choose_mlid_index(multicast, query, &mlid_index, why);
	if (status == SA_OK)
		*group = group_members_create(group_members, query->view, joiner->endpoint, &params,
					      mlid_index, shared);
	return status;
}

/*
 * Joins an existing group. A group of the policy gets its MLID before the switches are known, or
 * while all MLIDs are in use, so its first member may have to move it to a usable MLID.
 */
static int enter_group(struct multicast *multicast, const struct query *query, uint32_t endpoint,
		       struct group **group, struct error *why)
{
	uint32_t mlid_index = (*group)->mlid_index;
	int status = check_fit(query, endpoint, &(*group)->params, "the group has", why);

	if (status != SA_OK || (*group)->member_count)
		return status;
	status = choose_mlid_index(multicast, query, &mlid_index, why);
	if (status == SA_OK && mlid_index != (*group)->mlid_index)
		*group =
			group_members_move_permanent(&multicast->group_members, *group, mlid_index);
	return status;
}

/* Answers with the whole record: Linux caches it, and later leaves with its JoinState. */
static int answer(struct query *query, const struct group *group, const struct group_member *member)
{
	uint8_t record[MCMEMBER_RECORD_SIZE];

	mcmember_put_group(record, &group->params, group->mlid_index);
	mcmember_put_member(record, pattern_bytes(&query->pattern, MCMEMBER_PORT_GID), member);
	return query_add(query, record);
}

static int join(struct multicast *multicast, struct query *query, const struct joiner *joiner,
		struct error *why)
{
	struct group_member member = joiner->member;
	uint8_t mgid[GID_SIZE];

	new_group_mgid(query, member.guid, mgid);

	struct group *group = groups_find(query->groups, mgid);
	uint8_t held = group ? group_join_state(group, member.guid) : 0;

	if (!held && group_members_usage(&multicast->group_members, member.port_guid).memberships >=
			     MAX_MEMBERSHIPS_OF_PORT)
		return error_set(why, SA_NO_RESOURCES,
				 "it already has %u memberships, the most that one port may",
				 MAX_MEMBERSHIPS_OF_PORT);

	int status = group ? enter_group(multicast, query, joiner->endpoint, &group, why)
			   : create_group(multicast, query, joiner, mgid, &group, why);

	if (status != SA_OK)
		return status;
	member.join_state |= held;
	group_members_set(&multicast->group_members, query->view, joiner->endpoint, group, member);
	return answer(query, group, &member);
}

/*
 * Whether the requester should be in the partition. A host that has just been removed from one may
 * still try to join once, and refusing it is no problem to report.
 */
static bool belongs_in(const struct query *query, uint16_t pkey)
{
	return !query->policy->is_defined || query_policy_grants(query, query->requester, pkey) ||
	       partition_has_endpoint(query->view, pkey, query->requester);
}

/* The request's own fault would mislead if the partition has no broadcast group at all. */
static void blame_partition(const struct query *query, struct join_cause *cause, struct error *why)
{
	const struct partition *partition = policy_find(query->policy, ipoib_pkey_of(cause->mgid));

	if (!partition || partition->ipoib)
		return;
	error_format(why, "partition %s has no IPoIB", partition->name);
	cause->advice =
		partition->origin == ORIGIN_RUN_TIME && partition->pkey != PKEY_DEFAULT
			? "Delete the partition and create it again with `--ipoib`, or take "
			  "down the hosts' IPoIB interfaces in it."
			: "Add `ipoib` to the partition's definition and run `weftctl "
			  "reload`, or take down the hosts' IPoIB interfaces in it.";
}

/* The joiner has no GUID if the request was malformed. */
static void note_refusal(struct multicast *multicast, const struct query *query,
			 const struct joiner *joiner, const uint8_t *mgid, struct error *why)
{
	const struct group_member *member = &joiner->member;
	const struct group *group = groups_find(query->groups, mgid);
	bool cut_off = member->guid && !member->by_proxy && mgid_is_broadcast(mgid) &&
		       belongs_in(query, ipoib_pkey_of(mgid)) &&
		       !(group && group_find_member(group, member->guid));
	bool would_create = member->join_state & JOIN_SUSTAINS && new_group_is_described(query);
	struct join_cause cause = { .reason = why->text };

	if (member->guid && !group && !would_create && !mgid_is_broadcast(mgid)) {
		refusals_count_routine(&multicast->refusals, query, mgid);
		return;
	}
	memcpy(cause.mgid, mgid, GID_SIZE);
	if (cut_off && !group)
		blame_partition(query, &cause, why);
	refusals_add(&multicast->refusals, query, &cause, cut_off);
}

int multicast_join(struct multicast *multicast, struct query *query)
{
	const uint8_t *mgid = query->pattern.record + sa_field_at(&mcmember_layout, MCMEMBER_MGID);
	struct joiner joiner = { .endpoint = query->requester };
	struct error why = { "" };
	int status = check_request(query, &joiner, &why);

	if (status == SA_OK)
		status = join(multicast, query, &joiner, &why);
	if (status == SA_OK)
		refusals_note_join(&multicast->refusals, joiner.member.port_guid, mgid);
	else if (status != SA_SILENCE)
		note_refusal(multicast, query, &joiner, mgid, &why);
	return status;
}

/*
 * Refused leaves are not logged: after ClientReregister, hosts routinely leave groups in which this
 * manager never knew them.
 */
int multicast_leave(struct multicast *multicast, struct query *query)
{
	struct joiner joiner;
	struct error why;
	int status = check_request(query, &joiner, &why);

	if (status != SA_OK)
		return status;

	struct group *group =
		groups_find(query->groups, pattern_bytes(&query->pattern, MCMEMBER_MGID));
	const struct group_member *held =
		group ? group_find_member(group, joiner.member.guid) : NULL;

	if (!held || joiner.member.join_state & ~held->join_state ||
	    !partition_has_endpoint(query->view, group->params.pkey, query->requester))
		return SA_INVALID_REQUEST;

	struct group_member kept = *held;

	kept.join_state &= ~joiner.member.join_state;
	status = answer(query, group, &kept);
	group_members_set(&multicast->group_members, query->view, joiner.endpoint, group, kept);
	return status;
}
