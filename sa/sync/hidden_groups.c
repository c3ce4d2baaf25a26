#include "sa/sync/hidden_groups.h"

#include "sa/mcast/ipoib.h"
#include "util/alloc.h"
#include "util/rng.h"

/* A collision is harmless: one of the two groups merely gets a new MLID. */
static uint64_t digest_of(const uint8_t mgid[GID_SIZE])
{
	return rng_mix(get64(mgid)) ^ get64(mgid + 8);
}

static void expect(struct blob *mgids, const struct guid_map *shown, const uint8_t mgid[GID_SIZE])
{
	if (guid_map_get(shown, digest_of(mgid)) != NO_INDEX)
		return;
	GROW(mgids->bytes, mgids->capacity, mgids->length + GID_SIZE);
	memcpy(mgids->bytes + mgids->length, mgid, GID_SIZE);
	mgids->length += GID_SIZE;
}

static void expect_of(struct blob *mgids, const struct guid_map *shown,
		      const struct partition *partition)
{
	for (size_t i = 0; i < partition->group_count; i++)
		expect(mgids, shown, partition->groups[i].mgid);
	if (!partition->ipoib ||
	    guid_map_get(shown, digest_of(partition->groups[0].mgid)) != NO_INDEX)
		return;
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		uint8_t mgid[GID_SIZE];

		ipoib_all_hosts_mgid(mgid, partition->groups[0].mgid, ipv6);
		expect(mgids, shown, mgid);
	}
}

struct blob hidden_groups_expected(const struct policy *policy, const struct blob *members)
{
	size_t mgid_at = sa_field_at(&mcmember_layout, MCMEMBER_MGID);
	struct guid_map shown = { 0 };
	struct blob mgids = { 0 };

	for (size_t at = 0; at < members->length; at += MCMEMBER_RECORD_SIZE)
		guid_map_set(&shown, digest_of(members->bytes + at + mgid_at), 0);
	for (size_t i = 0; i < policy->count; i++)
		expect_of(&mgids, &shown, &policy->partitions[i]);
	guid_map_clear(&shown);
	return mgids;
}

void former_mlids_add(struct guid_map *former, const uint8_t mgid[GID_SIZE], uint32_t mlid_index)
{
	guid_map_set(former, digest_of(mgid), mlid_index);
}

uint32_t former_mlids_find(const struct guid_map *former, const struct groups *groups,
			   const uint8_t mgid[GID_SIZE])
{
	uint32_t mlid_index = guid_map_get(former, digest_of(mgid));

	return mlid_index != NO_INDEX && !groups->by_mlid[mlid_index] ? mlid_index : NO_INDEX;
}
