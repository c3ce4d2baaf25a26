#include "tests/unit/sa/sa_tenants.h"

void tenants_give_keys(uint16_t host0, uint16_t host1, uint16_t host2, uint16_t host3)
{
	const uint16_t own[HOSTS] = { host0, host1, host2, host3 };

	pkey_tables_put(rig.pkey_tables);
	rig.pkey_tables = pkey_tables_create(rig.fabric->endpoint_count);
	for (unsigned host = 0; host < HOSTS; host++) {
		const uint16_t keys[] = { own[host], host ? 0x7fff : 0xffff };

		pkey_tables_add(rig.pkey_tables, rig.fabric->ports[rig.host[host]].endpoint,
				keys + !own[host], 2 - !own[host]);
	}
	pkey_tables_close(rig.pkey_tables);
	rig_publish();
}

static struct partition_group group_of(uint64_t high, uint64_t low, uint16_t mtu)
{
	struct partition_group group = { .qkey = 0xb1b, .rate_mbps = 8000, .mtu = mtu, .scope = 2 };

	put64(group.mgid, high);
	put64(group.mgid + 8, low);
	return group;
}

void tenants_set_policy(uint16_t blue_mtu)
{
	struct partition_group red[] = { group_of(IPV4_OF(RED), BROADCAST_LOW, 2048),
					 group_of(IPV4_OF(RED), 1, 2048) };
	struct partition_group blue = group_of(IPV4_OF(BLUE), BROADCAST_LOW, blue_mtu);
	char names[][8] = { "red", "blue" };
	const struct partition partitions[] = {
		{ names[0], RED & 0x7fff, ORIGIN_FILE, .ipoib = true, .groups = red,
		  .group_count = 2 },
		{ names[1], BLUE & 0x7fff, ORIGIN_FILE, .ipoib = true, .groups = &blue,
		  .group_count = 1 },
	};
	struct policy *policy = policy_create(partitions, blue_mtu ? 2 : 1, &(struct error){ 0 });

	assert_non_null(policy);
	sa_set_policy(rig.sa, policy);
	policy_put(policy);
}

uint8_t *tenants_ask_join(unsigned host, uint8_t method, uint64_t high, uint64_t low)
{
	uint8_t *record = rig_request(host, method, 0x38, 0x130c7);

	put64(record, high);
	put64(record + 8, low);
	rig_put_gid(record + 16, host);
	put32(record + 32, 0x0b1b);
	put16(record + 40, get16(record + 4));
	record[48] = 1;
	return record;
}

int tenants_join(unsigned host, uint64_t high, uint64_t low)
{
	tenants_ask_join(host, SET, high, low);
	return rig_send();
}

struct group *tenants_group(uint64_t high, uint64_t low)
{
	uint8_t mgid[16];

	put64(mgid, high);
	put64(mgid + 8, low);
	return groups_find(rig.groups, mgid);
}

uint8_t *tenants_ask_service(unsigned host, uint8_t method, uint64_t id, uint16_t pkey)
{
	uint8_t *record = rig_request(host, method, 0x31, 0x67);

	put64(record, id);
	rig_put_gid(record + 8, host);
	put16(record + 24, pkey);
	memset(record + 32, 0x5a, 16);
	return record;
}

size_t tenants_count(unsigned host, uint16_t attribute, uint64_t sa_key)
{
	rig_request(host, GET_TABLE, attribute, 0);
	put64(rig.request + 36, sa_key);
	rig_send();
	return rig_table_size();
}
