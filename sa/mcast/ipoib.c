#include "sa/mcast/ipoib.h"

#include "mad/sa_records.h"

enum { IPV4_SIGNATURE = 0x401b, IPV6_SIGNATURE = 0x601b };

static void put_broadcast_mgid(uint8_t mgid[16], unsigned scope, uint16_t pkey)
{
	memset(mgid, 0, GID_SIZE);
	put16(mgid, 0xff10 | scope);
	put16(mgid + 2, IPV4_SIGNATURE);
	put16(mgid + 4, pkey);
	put32(mgid + 12, UINT32_MAX);
}

void ipoib_all_hosts_mgid(uint8_t mgid[16], const uint8_t broadcast[16], bool ipv6)
{
	memcpy(mgid, broadcast, GID_SIZE);
	put16(mgid + 2, ipv6 ? IPV6_SIGNATURE : IPV4_SIGNATURE);
	put32(mgid + 12, 1);
}

bool mgid_is_ipoib(const uint8_t mgid[16])
{
	return get16(mgid + 2) == IPV4_SIGNATURE || get16(mgid + 2) == IPV6_SIGNATURE;
}

uint16_t ipoib_pkey_of(const uint8_t mgid[16])
{
	return get16(mgid + 4);
}

bool mgid_is_broadcast(const uint8_t mgid[16])
{
	uint8_t broadcast[GID_SIZE];

	put_broadcast_mgid(broadcast, mgid[1] & 0xf, ipoib_pkey_of(mgid));
	return !memcmp(mgid, broadcast, GID_SIZE);
}

bool mgid_is_solicited_node(const uint8_t mgid[16])
{
	return get16(mgid + 2) == IPV6_SIGNATURE && !get16(mgid + 6) &&
	       get64(mgid + 8) >> 24 == 0x1ff;
}

struct group *ipoib_broadcast_of(const struct groups *groups, const uint8_t mgid[16])
{
	uint8_t broadcast[GID_SIZE];

	put_broadcast_mgid(broadcast, mgid[1] & 0xf, ipoib_pkey_of(mgid));
	return groups_find(groups, broadcast);
}
