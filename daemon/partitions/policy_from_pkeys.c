#include "daemon/partitions/policy_from_pkeys.h"

#include <stdlib.h>
#include <sys/param.h>

#include "config/partition.h"
#include "daemon/partitions/policy_compare.h"
#include "mad/wire.h"
#include "util/alloc.h"

enum { PKEY_COUNT = PKEY_DEFAULT + 1 };

bool found_pkeys_read(struct found_pkeys *found, const struct fabric *fabric,
		      const struct attr_cache *attr_cache, uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, port);
	struct cached_pkeys table = { 0 };
	bool is_known = attr_cache->pkeys(attr_cache, port, &table);
	size_t capacity = 0;

	*found = (struct found_pkeys){ { fabric_guid_of(fabric, port), node->guid,
					 .node_type = node->type },
				       .is_active = fabric->ports[port].state == PORT_ACTIVE };
	for (size_t i = 0; i < table.count; i++) {
		if (!table.keys[i])
			continue;
		GROW(found->keys, capacity, found->count + 1);
		found->keys[found->count++] = table.keys[i];
		found->has_index0 |= !i;
	}
	found->is_full = found->count >= node->partition_capacity;
	return is_known;
}

bool found_pkeys_are_default(const struct found_pkeys *found)
{
	return !found->count || (found->count == 1 && found->keys[0] == FULL_DEFAULT_PKEY);
}

static enum membership level_in(const uint16_t *keys, size_t count, uint16_t pkey)
{
	unsigned level = MEMBER_NONE;

	for (size_t i = 0; i < count; i++)
		if ((keys[i] & PKEY_DEFAULT) == pkey)
			level |= membership_of_key(keys[i]);
	return level;
}

/*
 * An SM gives every port at least the limited default key, so a missing default key counts as
 * limited membership.
 */
static enum membership held_level(const struct found_pkeys *found, uint16_t pkey)
{
	return level_in(found->keys, found->count, pkey)
		       ?: (pkey == PKEY_DEFAULT ? MEMBER_LIMITED : MEMBER_NONE);
}

static bool lacks(const struct found_pkeys *found, uint16_t key)
{
	enum membership held = held_level(found, key & PKEY_DEFAULT);

	return membership_is_less(held, membership_of_key(key)) && (held || !found->is_full);
}

bool found_pkeys_differ(const struct found_pkeys *found, const struct policy *policy)
{
	uint16_t granted[MAX_GRANTED_KEYS];
	size_t count = policy_keys(policy, &found->subject, granted, MAX_GRANTED_KEYS);

	for (size_t i = 0; i < count; i++)
		if (lacks(found, granted[i]))
			return true;
	/*
	 * The full default key is never a difference, because every master gives it to its own
	 * port.
	 */
	for (size_t i = 0; i < found->count; i++)
		if (found->keys[i] != FULL_DEFAULT_PKEY &&
		    !level_in(granted, count, found->keys[i] & PKEY_DEFAULT))
			return true;
	return false;
}

struct found_pkeys *found_pkeys_map_get(const struct found_pkeys_map *tables, uint64_t port_guid)
{
	uint32_t at = guid_map_get(&tables->by_guid, port_guid);

	return at == NO_INDEX ? NULL : &tables->list[at];
}

void found_pkeys_map_set(struct found_pkeys_map *tables, struct found_pkeys *found)
{
	struct found_pkeys *slot = found_pkeys_map_get(tables, found->subject.port_guid);

	if (!slot) {
		GROW(tables->list, tables->capacity, tables->count + 1);
		guid_map_set(&tables->by_guid, found->subject.port_guid, tables->count);
		slot = &tables->list[tables->count++];
	}
	free(slot->keys);
	*slot = *found;
	found->keys = NULL;
}

void found_pkeys_map_release(struct found_pkeys_map *tables)
{
	for (size_t i = 0; i < tables->count; i++)
		free(tables->list[i].keys);
	free(tables->list);
	guid_map_clear(&tables->by_guid);
	*tables = (struct found_pkeys_map){ 0 };
}

/* Comparing the tables with the policy */

/*
 * What the tables show for one P_Key. The counts cover only ports that get the key through a
 * collective member such as `all`.
 */
struct finding {
	uint32_t ports_lost, ports_holding;
	bool is_unknown, is_at_index0;
	uint8_t left; /* The lowest membership that remains among the ports that lost some. */
};

struct inference {
	struct record *draft;
	const struct inheritance *inheritance;
	struct finding findings[PKEY_COUNT];
};

/*
 * Returns the member item that puts the port in the partition. Returns NULL for the implied
 * membership that every port has in the default partition.
 */
static const struct record_item *grant_of(const struct record *record,
					  const struct policy_subject *subject, uint16_t pkey)
{
	const struct partition_member candidates[] = {
		{ .guid = subject->port_guid },
		{ .guid = subject->node_guid },
		{ .kind = subject->node_type == NODE_ROUTER ? MEMBER_ALL_ROUTERS
							    : MEMBER_ALL_ADAPTERS },
		{ .kind = MEMBER_ALL },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(candidates); i++) {
		struct record_item key = record_member(i % 2 ? ITEM_MEMBER : ITEM_FOUND_MEMBER,
						       pkey, &candidates[i / 2]);
		const struct record_item *item = record_get(record, &key);

		if (item)
			return item;
	}
	return NULL;
}

static bool has_lost(const struct inference *inference, const struct found_pkeys *found,
		     uint16_t key, const struct record_item *grant)
{
	return found->may_be_from_other_sm && lacks(found, key) &&
	       (grant->kind == ITEM_FOUND_MEMBER ||
		!inference->inheritance->is_certain(inference->inheritance, grant->stamp, found));
}

static bool is_narrowed(const struct finding *finding)
{
	return finding->ports_lost > finding->ports_holding;
}

static void put_found(struct inference *inference, const struct found_pkeys *found, uint16_t pkey,
		      enum membership level)
{
	record_put(inference->draft,
		   &(struct record_item){ ITEM_FOUND_MEMBER, MEMBER_GUID, pkey,
					  found->subject.port_guid, .level = level,
					  .number = found->subject.node_guid,
					  .position = MEMBER_SELF });
}

static void count_grant(struct inference *inference, const struct found_pkeys *found, uint16_t key,
			const struct record_item *grant)
{
	struct finding *finding = &inference->findings[key & PKEY_DEFAULT];
	enum membership held = held_level(found, key & PKEY_DEFAULT);

	if (grant->variant == MEMBER_GUID)
		return;
	if (has_lost(inference, found, key, grant))
		finding->left = finding->ports_lost++ ? MIN(finding->left, held) : held;
	else if (!lacks(found, key) &&
		 (found->may_be_from_other_sm || !found_pkeys_are_default(found)))
		finding->ports_holding++;
}

static void enter_grant(struct inference *inference, const struct found_pkeys *found, uint16_t key,
			const struct record_item *grant)
{
	uint16_t pkey = key & PKEY_DEFAULT;
	const struct finding *finding = &inference->findings[pkey];
	bool loses_grant = grant->variant != MEMBER_GUID && is_narrowed(finding);
	enum membership held = held_level(found, pkey);

	if (has_lost(inference, found, key, grant)) {
		if (!loses_grant || held != finding->left)
			put_found(inference, found, pkey, held);
	} else if (loses_grant && !lacks(found, key) &&
		   (found->may_be_from_other_sm || !found_pkeys_are_default(found))) {
		put_found(inference, found, pkey, grant->level);
	}
}

static void visit_grants(struct inference *inference, const struct found_pkeys *found,
			 void (*visit)(struct inference *inference, const struct found_pkeys *found,
				       uint16_t key, const struct record_item *grant))
{
	uint16_t keys[MAX_GRANTED_KEYS];
	size_t count = policy_keys(inference->inheritance->policy, &found->subject, keys,
				   MAX_GRANTED_KEYS);

	for (size_t i = 0; i < count; i++) {
		const struct record_item *grant =
			grant_of(inference->draft, &found->subject, keys[i] & PKEY_DEFAULT);

		/* If a port is granted both keys of a partition, only the full key is visited. */
		if (grant && (!i || keys[i - 1] != (keys[i] | PKEY_FULL)))
			visit(inference, found, keys[i], grant);
	}
}

/*
 * If most ports have lost a membership that is granted to `all`, the collective member itself is
 * reduced. Otherwise ports that appear later would get the key.
 */
static void narrow_grants(struct inference *inference)
{
	const struct policy *policy = inference->inheritance->policy;

	for (const struct partition *at = policy->partitions;
	     at < policy->partitions + policy->count; at++) {
		const struct finding *finding = &inference->findings[at->pkey];

		for (size_t i = 0; is_narrowed(finding) && i < at->member_count; i++) {
			struct record_item item =
				record_member(ITEM_FOUND_MEMBER, at->pkey, &at->members[i]);

			if (item.variant == MEMBER_GUID || item.variant == MEMBER_SELF ||
			    item.variant == MEMBER_ALL_SWITCHES || item.level <= finding->left)
				continue;
			item.level = finding->left;
			record_put(inference->draft, &item);
		}
	}
}

/*
 * Partitions that the record does not know. A partition that the record has as deleted is not
 * inherited.
 */

static void enter_unknown_keys(struct inference *inference, const struct found_pkeys *found)
{
	for (size_t i = 0; found->may_be_from_other_sm && found->is_active && i < found->count;
	     i++) {
		uint16_t pkey = found->keys[i] & PKEY_DEFAULT;
		struct finding *finding = &inference->findings[pkey];

		if (pkey == PKEY_DEFAULT || grant_of(inference->draft, &found->subject, pkey) ||
		    record_find(inference->draft,
				&(struct record_item){ ITEM_PARTITION, .scope = pkey }))
			continue;
		finding->is_unknown = !policy_find(inference->inheritance->policy, pkey);
		finding->is_at_index0 |= !i && found->has_index0;
		put_found(inference, found, pkey, held_level(found, pkey));
	}
}

/*
 * A partition inherited from a foreign SM counts as a file's, so that a reload replaces it. One
 * that may be an absent weftd's stays editable at run time.
 */
static enum partition_origin origin_of(const struct inheritance *inheritance)
{
	return inheritance->is_one_absent ? ORIGIN_RUN_TIME : ORIGIN_FILE;
}

static void enter_unknown_partitions(struct inference *inference)
{
	const struct config *config = inference->inheritance->config;
	size_t count = inference->inheritance->policy->count;

	record_end(inference->draft);
	for (unsigned pkey = 1; pkey < PKEY_DEFAULT; pkey++) {
		if (!inference->findings[pkey].is_unknown)
			continue;

		struct partition_group broadcast =
			partition_broadcast_group(pkey, config->ipoib_mtu, config->ipoib_rate, 0);
		struct partition unknown = { xasprintf("inherited-%04x", pkey),
					     pkey,
					     origin_of(inference->inheritance),
					     .ipoib = true,
					     .index0 = inference->findings[pkey].is_at_index0,
					     .groups = &broadcast,
					     .group_count = 1 };

		if (count++ < POLICY_MAX_PARTITIONS &&
		    !policy_find_name(inference->inheritance->policy, unknown.name))
			record_put_partition(inference->draft, ITEM_FOUND_PARTITION, &unknown,
					     pkey);
		free(unknown.name);
	}
}

/*
 * If no partitions are defined, the record has no default partition to amend, so the implied one is
 * entered first.
 */
static void enter_implied_default(struct record *draft, const struct inheritance *inheritance)
{
	struct partition first = inheritance->policy->partitions[0];
	struct record_item all = record_member(ITEM_FOUND_MEMBER, PKEY_DEFAULT, first.members);

	first.origin = origin_of(inheritance);
	record_put_partition(draft, ITEM_FOUND_PARTITION, &first, 0);
	record_put(draft, &all);
	record_end(draft);
}

void policy_inherit(struct record *draft, const struct inheritance *inheritance,
		    const struct found_pkeys *ports, size_t count)
{
	struct inference *inference = xcalloc(1, sizeof(*inference));
	struct record_item doubt = { ITEM_DOUBT, .scope = inheritance->master_lid };
	const struct record_item *earlier = record_get(draft, &doubt);

	doubt.level = MAX(inheritance->doubt, earlier ? earlier->level : DOUBT_NONE);
	inference->draft = draft;
	inference->inheritance = inheritance;
	if (!inheritance->policy->is_defined)
		enter_implied_default(draft, inheritance);
	for (size_t i = 0; i < count; i++)
		visit_grants(inference, &ports[i], count_grant);
	for (size_t i = 0; i < count; i++) {
		visit_grants(inference, &ports[i], enter_grant);
		enter_unknown_keys(inference, &ports[i]);
	}
	narrow_grants(inference);
	enter_unknown_partitions(inference);
	free(inference);
	if (!record_end(draft))
		return;
	record_put(draft, &doubt);
	record_end(draft);
	record_prune_found(draft);
}
