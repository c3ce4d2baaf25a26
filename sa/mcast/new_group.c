#include "sa/mcast/new_group.h"

#include <sys/param.h>

#include "mad/encoding.h"
#include "sa/mcast/ipoib.h"
#include "sa/pkey_checks.h"
#include "util/rng.h"

enum { ASSIGNED_SIGNATURE = 0xa01b, RESERVED_FLAGS = 0xe0 };

#define CREATE_COMPONENTS                                                                          \
	(COMPONENT(MCMEMBER_QKEY) | COMPONENT(MCMEMBER_TRAFFIC_CLASS) | COMPONENT(MCMEMBER_PKEY) | \
	 COMPONENT(MCMEMBER_SL) | COMPONENT(MCMEMBER_FLOW_LABEL))

static bool asks_for_mgid(const struct query *query)
{
	const uint8_t *mgid = pattern_bytes(&query->pattern, MCMEMBER_MGID);

	return !get64(mgid) && !get64(mgid + 8);
}

void new_group_mgid(const struct query *query, uint64_t guid, uint8_t mgid[GID_SIZE])
{
	if (!asks_for_mgid(query)) {
		memcpy(mgid, pattern_bytes(&query->pattern, MCMEMBER_MGID), GID_SIZE);
		return;
	}

	/* Derive the MGID from the TID, so that a retry finds the group that its first try made. */
	struct rng rng = { rng_mix(guid) ^ get64(query->packet->bytes + MAD_TID) };
	const struct group *taken;

	put16(mgid, 0xff10 | pattern_get(&query->pattern, MCMEMBER_SCOPE, LINK_SCOPE));
	put16(mgid + 2, ASSIGNED_SIGNATURE);
	put64(mgid + 4, query->config->subnet_prefix);
	do {
		put32(mgid + 12, rng_next(&rng));
		taken = groups_find(query->groups, mgid);
	} while (taken && !group_join_state(taken, guid));
}

/* Links below IPoIB's MTU or rate are left out, so one bad cable cannot slow every new group. */
static void find_common_capacity(const struct query *query, struct common_capacity *common)
{
	const struct fabric *fabric = query->view->fabric;

	*common = (struct common_capacity){ CAPACITY_UNLIMITED, UINT32_MAX };
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (fabric->ports[port].peer == NO_INDEX || fabric->ports[port].sidelined)
			continue;

		struct capacity link = port_capacity(fabric, port);

		if (link.mtu < query->config->ipoib_mtu ||
		    link.rate_mbps < query->config->ipoib_rate)
			continue;
		common->capacity.mtu = MIN(common->capacity.mtu, link.mtu);
		common->capacity.rate_mbps = MIN(common->capacity.rate_mbps, link.rate_mbps);
		if (fabric_is_end_port(fabric, port))
			common->rate_codes &= port_rate_codes(&fabric->ports[port]);
	}
}

/* Where the creator asks for no MTU or rate, choose one at which slower hosts can join too. */
static void choose_capacity(const struct query *query, uint32_t port,
			    struct common_capacity *common, struct group_params *params)
{
	const struct fabric *fabric = query->view->fabric;
	const struct pattern *pattern = &query->pattern;
	struct capacity best = port_capacity(fabric, port);
	uint32_t codes = port_rate_codes(&fabric->ports[port]) &
			 rate_codes_up_to(query->config->max_rate_code);

	if (!common->rate_codes)
		find_common_capacity(query, common);
	if (!pattern_selects(pattern, MCMEMBER_MTU) || best.mtu == UNLIMITED)
		best.mtu = MIN(best.mtu, common->capacity.mtu);
	if (!pattern_selects(pattern, MCMEMBER_RATE) || best.rate_mbps == UNLIMITED) {
		best.rate_mbps = MIN(best.rate_mbps, common->capacity.rate_mbps);
		codes &= common->rate_codes;
	}
	best = capacity_or_least(best);
	params->mtu = mtu_from_code(mtu_to_code(pattern_limit(pattern, MCMEMBER_MTU, best.mtu)));
	params->rate_mbps = rate_from_code(
		rate_code_among(codes, pattern_limit(pattern, MCMEMBER_RATE, best.rate_mbps)));
}

static void take_from_request(const struct query *query, const uint8_t *mgid,
			      struct group_params *params)
{
	const struct pattern *pattern = &query->pattern;

	*params = (struct group_params){
		.qkey = pattern_get(pattern, MCMEMBER_QKEY, 0),
		.pkey = pattern_get(pattern, MCMEMBER_PKEY, 0) | PKEY_FULL,
		.sl = pattern_get(pattern, MCMEMBER_SL, 0),
		.flow_label = pattern_get(pattern, MCMEMBER_FLOW_LABEL, 0),
		.traffic_class = pattern_get(pattern, MCMEMBER_TRAFFIC_CLASS, 0),
		.hop_limit = pattern_get(pattern, MCMEMBER_HOP_LIMIT, 0),
		.scope = pattern_get(pattern, MCMEMBER_SCOPE, mgid[1] & 0xf),
		.packet_life =
			pattern_limit(pattern, MCMEMBER_LIFETIME, query->config->subnet_timeout),
	};
}

static int check_mgid(const struct query *query, const uint8_t *mgid, struct error *why)
{
	if (asks_for_mgid(query))
		return SA_OK;
	if (!gid_is_multicast(mgid) || mgid[1] & RESERVED_FLAGS)
		return error_set(why, SA_INVALID_REQUEST, "this is not a valid multicast GID");
	if (get16(mgid + 2) == ASSIGNED_SIGNATURE && (mgid[1] & 0xf) == LINK_SCOPE)
		return error_set(why, SA_INVALID_REQUEST,
				 "there is no such group, and only the SA assigns such an MGID");
	return SA_OK;
}

bool new_group_is_described(const struct query *query)
{
	return !(CREATE_COMPONENTS & ~query->pattern.mask);
}

int new_group_params(const struct query *query, uint32_t port, struct common_capacity *common,
		     const uint8_t mgid[GID_SIZE], struct group_params *params, struct error *why)
{
	uint64_t missing = CREATE_COMPONENTS & ~query->pattern.mask;

	if (missing)
		return error_set(why, SA_INSUFFICIENT_COMPONENTS,
				 "there is no such group, and the request gives no %s to create it",
				 mcmember_layout.fields[__builtin_ctzll(missing)].name);

	int status = check_mgid(query, mgid, why);

	if (status != SA_OK)
		return status;
	if (mgid_is_ipoib(mgid)) {
		/* Copy the broadcast group's parameters, as every other host will ask for those. */
		const struct group *broadcast = ipoib_broadcast_of(query->groups, mgid);

		if (!broadcast)
			return error_set(
				why, SA_INVALID_REQUEST,
				"there is no IPoIB broadcast group with P_Key %#x and scope %u",
				get16(mgid + 4), mgid[1] & 0xfu);
		*params = broadcast->params; /* The request must then match these. */
	} else {
		take_from_request(query, mgid, params);
		choose_capacity(query, port, common, params);
	}
	memcpy(params->mgid, mgid, GID_SIZE);
	return SA_OK;
}
