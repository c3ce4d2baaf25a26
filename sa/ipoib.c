#include "sa/ipoib.h"

#include "sa/match.h"
#include "sa/partitions.h"

enum { IPV4_SIGNATURE = 0x401b, IPV6_SIGNATURE = 0x601b, IPOIB_QKEY = 0x0b1b };

static const char change_waits[] = "ipoib-change-waits";

static void put_broadcast_mgid(uint8_t *mgid, unsigned scope, uint16_t pkey)
{
	memset(mgid, 0, GID_SIZE);
	put16(mgid, 0xff10 | scope);
	put16(mgid + 2, IPV4_SIGNATURE);
	put16(mgid + 4, pkey);
	put32(mgid + 12, UINT32_MAX);
}

bool mgid_is_ipoib(const uint8_t mgid[16])
{
	return get16(mgid + 2) == IPV4_SIGNATURE || get16(mgid + 2) == IPV6_SIGNATURE;
}

struct group *ipoib_broadcast_of(const struct groups *groups, const uint8_t mgid[16])
{
	uint8_t broadcast[GID_SIZE];

	put_broadcast_mgid(broadcast, mgid[1] & 0xf, get16(mgid + 4));
	return groups_find(groups, broadcast);
}

void ipoib_settle(struct groups *groups, const struct config *config, struct problems *problems)
{
	struct group_params params = {
		.qkey = IPOIB_QKEY,
		.pkey = DEFAULT_PKEY,
		.mtu = config->ipoib_mtu,
		.rate_mbps = config->ipoib_rate,
		.scope = LINK_SCOPE,
		.packet_life = config->subnet_timeout,
	};

	put_broadcast_mgid(params.mgid, params.scope, params.pkey);

	struct group *group = groups_find(groups, params.mgid);

	if (!group) {
		group = groups_add(groups, &params, groups_free_slot(groups, GROUP_SLOTS));
		group->permanent = true;
	}
	if (group->member_count &&
	    (group->params.mtu != params.mtu || group->params.rate_mbps != params.rate_mbps)) {
		problems_raise(problems, change_waits, params.pkey,
			       "IPoIB stays at MTU %u and %s, which its hosts are using; "
			       "restart weftd to move them to MTU %u and %s",
			       group->params.mtu, rate_phrase(group->params.rate_mbps).text,
			       params.mtu, rate_phrase(params.rate_mbps).text);
		return;
	}
	group->params = params;
	problems_clear(problems, change_waits, params.pkey);
}
