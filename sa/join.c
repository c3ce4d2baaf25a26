#include "sa/join.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "sa/mcmember.h"
#include "sa/partitions.h"
#include "util/rng.h"

/* One port may create this fraction of the groups that the switches can hold. */
enum { MLID_SHARE = 4 };
/* After this many different refusals, they may be logged a second time. */
enum { MAX_LOGGED = 1 << 17 };

#define MEMBERSHIP_COMPONENTS \
	(COMPONENT(MCMEMBER_MGID) | COMPONENT(MCMEMBER_PORT_GID) | COMPONENT(MCMEMBER_JOIN_STATE))
/* The MLID and the lifetime are ours to choose, and no reason to keep a host out. */
#define UNCHECKED_COMPONENTS                                                                 \
	(MEMBERSHIP_COMPONENTS | COMPONENT(MCMEMBER_PROXY_JOIN) | COMPONENT(MCMEMBER_MLID) | \
	 COMPONENT(MCMEMBER_LIFETIME))

void multicast_release(struct multicast *multicast)
{
	roster_release(&multicast->roster);
	guid_map_clear(&multicast->logged);
}

static uint64_t requester_guid(const struct query *query)
{
	return query->view->fabric->ports[query->requester].guid;
}

/* What joining and leaving both demand. */
static int check_request(const struct query *query, struct error *why)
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
	uint32_t port;
	int status = query_port_by_gid(query, gid, &port);

	if (status == SA_SILENCE)
		return status;
	if (status == SA_INVALID_GID)
		return error_set(why, status,
				 "the PortGID has another subnet's prefix, 0x%016" PRIx64,
				 get64(gid));
	if (status != SA_OK || port != query->requester)
		return error_set(why, SA_INVALID_REQUEST,
				 "it speaks for another port, 0x%016" PRIx64, get64(gid + 8));
	return SA_OK;
}

/* `holder` introduces the group's side of a mismatch. */
static int check_fit(const struct query *query, const struct group_params *params,
		     const char *holder, struct error *why)
{
	struct capacity link = port_capacity(query->view->fabric, query->requester);
	struct pattern pattern = query->pattern;
	uint8_t record[MCMEMBER_RECORD_SIZE];

	if (!partition_has_port(query->view, params->pkey, query->requester))
		return error_set(why, SA_INVALID_REQUEST, "the port is not in partition %#x",
				 params->pkey);
	pattern.mask &= ~UNCHECKED_COMPONENTS;
	mcmember_put_group(record, params, 0);

	int field = pattern_mismatch(&pattern, record);

	if (field != NO_FIELD)
		return error_set(why, SA_INVALID_REQUEST, "it asks for %s, but %s %s",
				 pattern_phrase(&pattern, field).text, holder,
				 field_phrase(&mcmember_layout, record, field).text);
	if (link.mtu < params->mtu)
		return error_set(why, SA_INVALID_REQUEST, "its link has MTU %u, but %s MTU %u",
				 link.mtu, holder, params->mtu);
	if (link.rate_mbps < params->rate_mbps)
		return error_set(why, SA_INVALID_REQUEST, "its link runs at %s, but %s rate %s",
				 rate_phrase(link.rate_mbps).text, holder,
				 rate_phrase(params->rate_mbps).text);
	return SA_OK;
}

static int choose_slot(const struct multicast *multicast, const struct query *query, uint32_t *slot,
		       struct error *why)
{
	uint32_t capacity = fabric_mlid_capacity(query->view->fabric);
	uint32_t share = MAX(capacity / MLID_SHARE, 1);

	if (roster_groups_created(&multicast->roster, requester_guid(query)) >= share)
		return error_set(why, SA_NO_RESOURCES,
				 "it has already created %u groups, the most that one port may",
				 share);
	*slot = groups_free_slot(query->groups, capacity);
	if (*slot == NO_INDEX)
		return error_set(why, SA_NO_RESOURCES,
				 "all %u MLIDs that the smallest switch can hold are in use",
				 capacity);
	return SA_OK;
}

static int create_group(struct multicast *multicast, const struct query *query, const uint8_t *mgid,
			struct group **group, struct error *why)
{
	struct group_params params;
	uint32_t slot;

	if (!(pattern_get(&query->pattern, MCMEMBER_JOIN_STATE, 0) & JOIN_SUSTAINS))
		return error_set(why, SA_INVALID_REQUEST,
				 "there is no such group, and only a full member can create one");

	int status = new_group_params(query, &multicast->common, mgid, &params, why);

	if (status == SA_OK)
		status = check_fit(query, &params, "the new group would have", why);
	if (status == SA_OK)
		status = choose_slot(multicast, query, &slot, why);
	if (status == SA_OK)
		*group = roster_create(&multicast->roster, query->view->fabric, query->requester,
				       &params, slot);
	return status;
}

/* The kernel caches the whole record, and later leaves with the JoinState in it. */
static int answer(struct query *query, const struct group *group, uint8_t join_state)
{
	uint8_t record[MCMEMBER_RECORD_SIZE];

	mcmember_put_group(record, &group->params, group->slot);
	mcmember_put_member(record, pattern_bytes(&query->pattern, MCMEMBER_PORT_GID), join_state);
	return query_add(query, record);
}

static int join(struct multicast *multicast, struct query *query, struct error *why)
{
	uint8_t mgid[GID_SIZE];
	int status = check_request(query, why);

	if (status != SA_OK)
		return status;
	new_group_mgid(query, mgid);

	struct group *group = groups_find(query->groups, mgid);

	status = group ? check_fit(query, &group->params, "the group has", why)
		       : create_group(multicast, query, mgid, &group, why);
	if (status != SA_OK)
		return status;

	uint8_t join_state = group_join_state(group, requester_guid(query)) |
			     pattern_get(&query->pattern, MCMEMBER_JOIN_STATE, 0);

	roster_set(&multicast->roster, query->view->fabric, query->requester, group, join_state);
	return answer(query, group, join_state);
}

/* Hosts retry for ever. A refusal that the rate limit leaves out is logged at a later retry. */
static void log_refusal(struct multicast *multicast, const struct query *query, const char *why)
{
	const uint8_t *mgid = query->pattern.record + sa_field_at(&mcmember_layout, MCMEMBER_MGID);
	uint64_t hash = rng_mix(rng_mix(requester_guid(query)) ^ get64(mgid));
	char name[INET6_ADDRSTRLEN];

	hash = rng_mix(hash ^ get64(mgid + 8));
	for (const char *at = why; *at; at++)
		hash = rng_mix(hash ^ (uint8_t)*at);
	if (guid_map_get(&multicast->logged, hash) != NO_INDEX ||
	    !log_limit_allows(&multicast->log_limit, query->io->now_us(query->io)))
		return;
	if (++multicast->logged_count % MAX_LOGGED == 0)
		guid_map_clear(&multicast->logged);
	guid_map_set(&multicast->logged, hash, 0);
	log_warning("%s cannot join multicast group %s: %s",
		    port_label(query->view->fabric, query->requester).text,
		    inet_ntop(AF_INET6, mgid, name, sizeof(name)), why);
}

int multicast_join(struct multicast *multicast, struct query *query)
{
	struct error why = { "" };
	int status = join(multicast, query, &why);

	if (status != SA_OK && status != SA_SILENCE)
		log_refusal(multicast, query, why.text);
	return status;
}

/* Refusals are not logged: hosts that reregister routinely leave what we never knew them in. */
int multicast_leave(struct multicast *multicast, struct query *query)
{
	struct error why;
	int status = check_request(query, &why);

	if (status != SA_OK)
		return status;

	struct group *group =
		groups_find(query->groups, pattern_bytes(&query->pattern, MCMEMBER_MGID));
	uint8_t held = group ? group_join_state(group, requester_guid(query)) : 0;
	uint8_t leaving = pattern_get(&query->pattern, MCMEMBER_JOIN_STATE, 0);
	uint8_t kept = held & ~leaving;

	if (!group || leaving & ~held)
		return SA_INVALID_REQUEST;
	/* The answer is the record as it now stands or, if that is gone, as it was. */
	status = answer(query, group, kept ? kept : held);
	roster_set(&multicast->roster, query->view->fabric, query->requester, group, kept);
	return status;
}
