#include "daemon/policy_heir.h"

#include <infiniband/umad_sm.h>
#include <stdlib.h>

#include "config/partition.h"
#include "daemon/holders.h"
#include "mad/smp.h"
#include "mad/wire.h"
#include "util/alloc.h"

enum { PKEY_COUNT = PKEY_DEFAULT + 1 };

/* One for each P_Key. Memberships are bits: limited and full make both. */
struct finding {
	struct member_list holders;
	uint8_t held, granted; /* At the port in hand. */
	bool differs;
};

struct inquiry {
	struct finding findings[PKEY_COUNT];
	uint16_t keys[PKEY_COUNT * 2 + MAX_GRANTED_KEYS]; /* The port's: held, and then granted. */
};

static size_t read_keys(struct inquiry *inquiry, const struct recall *recall, uint32_t port)
{
	uint8_t data[SMP_DATA_SIZE];
	size_t count = 0;

	for (uint32_t block = 0; recall->get(recall, port, UMAD_SM_ATTR_PKEY_TABLE, block, data);
	     block++) {
		for (size_t at = 0; at < sizeof(data); at += sizeof(uint16_t)) {
			uint16_t key = get16(data + at);
			struct finding *finding = &inquiry->findings[key & PKEY_DEFAULT];

			if (!(key & PKEY_DEFAULT) || finding->held & membership_of_key(key))
				continue;
			finding->held |= membership_of_key(key);
			inquiry->keys[count++] = key;
		}
	}
	return count;
}

static void hear(struct inquiry *inquiry, const struct policy *ours,
		 const struct witnesses *witnesses, uint32_t port)
{
	const struct node *node = fabric_node_of(witnesses->fabric, port);
	uint64_t guid = witnesses->fabric->ports[port].guid;
	struct policy_subject subject = { guid, node->guid, node->type,
					  guid == witnesses->last_master_guid };
	size_t count = read_keys(inquiry, witnesses->recall, port), held_count = count;

	count += policy_keys(ours, &subject, inquiry->keys + count, MAX_GRANTED_KEYS);
	for (size_t i = held_count; i < count; i++)
		inquiry->findings[inquiry->keys[i] & PKEY_DEFAULT].granted |=
			membership_of_key(inquiry->keys[i]);
	for (size_t i = 0; i < count; i++) {
		struct finding *finding = &inquiry->findings[inquiry->keys[i] & PKEY_DEFAULT];

		/* A full key allows all that a limited one beside it does. */
		finding->differs |= finding->held != finding->granted &&
				    !(finding->held & finding->granted & MEMBER_FULL);
		if (finding->held)
			member_list_add(
				&finding->holders,
				(struct partition_member){ guid, MEMBER_GUID, finding->held });
		finding->held = finding->granted = 0;
	}
}

static void list_holders(struct partition *partition, struct member_list *holders, size_t everyone)
{
	size_t full = 0;

	for (size_t i = 0; i < holders->count; i++)
		full += holders->members[i].membership == MEMBER_FULL;
	/* An open default partition was open to newcomers too. */
	if (partition->pkey == PKEY_DEFAULT && full && full == everyone) {
		holders->members[0] = (struct partition_member){ 0, MEMBER_ALL, MEMBER_FULL };
		holders->count = 1;
	}
	partition->members = holders->members;
	partition->member_count = holders->count;
	if (partition->origin == ORIGIN_IMPLIED)
		partition->origin = ORIGIN_FILE;
}

static struct partition stranger(uint16_t pkey, const struct config *config)
{
	struct partition_group broadcast =
		partition_broadcast_group(pkey, config->ipoib_mtu, config->ipoib_rate, 0);

	return (struct partition){ xasprintf("inherited-%04x", pkey),
				   pkey,
				   ORIGIN_FILE,
				   .ipoib = true,
				   .groups = xmemdup(&broadcast, 1, sizeof(broadcast)),
				   .group_count = 1 };
}

static struct policy *conclude(struct inquiry *inquiry, struct policy *ours,
			       const struct config *config, size_t everyone, struct error *err)
{
	struct partition *list = xcalloc(ours->count + PKEY_COUNT, sizeof(*list));
	size_t count = ours->count;
	bool differs = false;

	memcpy(list, ours->partitions, count * sizeof(*list));
	for (unsigned pkey = 1; pkey < PKEY_COUNT; pkey++)
		if (inquiry->findings[pkey].differs && !policy_find(ours, pkey))
			list[count++] = stranger(pkey, config);
	for (size_t i = 0; i < count; i++) {
		struct finding *finding = &inquiry->findings[list[i].pkey];

		if (finding->differs)
			list_holders(&list[i], &finding->holders, everyone);
		differs |= finding->differs;
	}

	struct policy *policy = differs ? policy_create(list, count, err) : policy_get(ours);

	if (policy && differs)
		policy->is_defined = true;
	for (size_t i = ours->count; i < count; i++) {
		free(list[i].name);
		free(list[i].groups);
	}
	free(list);
	return policy;
}

struct policy *policy_from_ports(struct policy *ours, const struct config *config,
				 const struct witnesses *witnesses, struct error *err)
{
	struct inquiry *inquiry = xcalloc(1, sizeof(*inquiry));

	for (size_t i = 0; i < witnesses->count; i++)
		hear(inquiry, ours, witnesses, witnesses->ports[i]);

	struct policy *policy = conclude(inquiry, ours, config, witnesses->count, err);

	for (size_t pkey = 0; pkey < PKEY_COUNT; pkey++)
		free(inquiry->findings[pkey].holders.members);
	free(inquiry);
	return policy;
}
