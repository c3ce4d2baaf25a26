#include "sa/mcast/mcmember_record.h"

#include "mad/encoding.h"
#include "sa/pkey_checks.h"

#define MEMBER_COMPONENTS                                                \
	(COMPONENT(MCMEMBER_PORT_GID) | COMPONENT(MCMEMBER_JOIN_STATE) | \
	 COMPONENT(MCMEMBER_PROXY_JOIN))

static void put(uint8_t *record, enum mcmember_field field, uint32_t value)
{
	sa_field_put(&mcmember_layout, record, field, value);
}

void mcmember_put_group(uint8_t *record, const struct group_params *params, uint32_t mlid_index)
{
	memset(record, 0, MCMEMBER_RECORD_SIZE);
	memcpy(record + sa_field_at(&mcmember_layout, MCMEMBER_MGID), params->mgid, GID_SIZE);
	put(record, MCMEMBER_QKEY, params->qkey);
	put(record, MCMEMBER_MLID, FIRST_MLID + mlid_index);
	put(record, MCMEMBER_TRAFFIC_CLASS, params->traffic_class);
	put(record, MCMEMBER_PKEY, params->pkey);
	put(record, MCMEMBER_SL, params->sl);
	put(record, MCMEMBER_FLOW_LABEL, params->flow_label);
	put(record, MCMEMBER_HOP_LIMIT, params->hop_limit);
	put(record, MCMEMBER_SCOPE, params->scope);
	sa_field_put_exactly(&mcmember_layout, record, MCMEMBER_MTU, mtu_to_code(params->mtu));
	sa_field_put_exactly(&mcmember_layout, record, MCMEMBER_RATE,
			     rate_to_code(params->rate_mbps));
	sa_field_put_exactly(&mcmember_layout, record, MCMEMBER_LIFETIME, params->packet_life);
}

void mcmember_put_member(uint8_t *record, const uint8_t *port_gid,
			 const struct group_member *member)
{
	memcpy(record + sa_field_at(&mcmember_layout, MCMEMBER_PORT_GID), port_gid, GID_SIZE);
	put(record, MCMEMBER_JOIN_STATE, member->join_state);
	put(record, MCMEMBER_PROXY_JOIN, member->by_proxy);
}

/* Only a trusted requester is shown a member's PortGID and JoinState. */
static int offer_member(struct query *query, const uint8_t *group_record, const uint8_t *port_gid,
			const struct group_member *member)
{
	uint8_t record[MCMEMBER_RECORD_SIZE];

	query->steps++;
	memcpy(record, group_record, sizeof(record));
	mcmember_put_member(record, port_gid, member);
	if (pattern_mismatch(&query->pattern, record) != NO_FIELD)
		return SA_OK;
	return query_add(query, query->trusted ? record : group_record);
}

static int offer_members(struct query *query, const struct group *group, const uint8_t *record)
{
	int status = SA_OK;

	for (uint32_t i = 0; i < group->member_count && status == SA_OK; i++) {
		uint8_t gid[GID_SIZE];

		gid_put(gid, query->config->subnet_prefix, group->members[i].guid);
		status = offer_member(query, record, gid, &group->members[i]);
	}
	return status;
}

static int offer_group(struct query *query, const struct group *group)
{
	const uint8_t *port_gid = pattern_bytes(&query->pattern, MCMEMBER_PORT_GID);
	struct pattern of_group = query->pattern;
	uint8_t record[MCMEMBER_RECORD_SIZE];

	query->steps++;
	of_group.mask &= ~MEMBER_COMPONENTS;
	mcmember_put_group(record, &group->params, group->mlid_index);
	if (!partition_has_endpoint(query->view, group->params.pkey, query->requester) ||
	    pattern_mismatch(&of_group, record) != NO_FIELD)
		return SA_OK;
	if (port_gid) {
		const struct group_member *member = group_find_member(group, get64(port_gid + 8));

		return member ? offer_member(query, record, port_gid, member) : SA_OK;
	}
	if (query->trusted && group->member_count)
		return offer_members(query, group, record);
	return pattern_mismatch(&query->pattern, record) == NO_FIELD ? query_add(query, record)
								     : SA_OK;
}

int mcmember_find(struct query *query)
{
	const struct groups *groups = query->groups;
	const uint8_t *mgid = pattern_bytes(&query->pattern, MCMEMBER_MGID);
	const uint8_t *port_gid = pattern_bytes(&query->pattern, MCMEMBER_PORT_GID);
	uint32_t endpoint;
	int status = port_gid ? query_endpoint_by_gid(query, port_gid, &endpoint) : SA_OK;

	if (pattern_invalid_field(&query->pattern) != NO_FIELD)
		return SA_INVALID_REQUEST;
	if (status == SA_OK && port_gid &&
	    !endpoints_share_partition(query->view, query->requester, endpoint))
		return SA_NO_RECORDS;
	if (status == SA_OK && mgid) {
		const struct group *group = groups_find(groups, mgid);

		return group ? offer_group(query, group) : SA_NO_RECORDS;
	}
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end && status == SA_OK;
	     mlid_index++)
		for (const struct group *group = groups->by_mlid[mlid_index];
		     group && status == SA_OK; group = group->next_on_mlid)
			status = offer_group(query, group);
	return status;
}
