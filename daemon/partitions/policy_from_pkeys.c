#include "daemon/partitions/policy_from_pkeys.h"

#include <infiniband/umad_sm.h>
#include <stdlib.h>
#include <sys/param.h>

#include "config/partition.h"
#include "daemon/partitions/policy_compare.h"
#include "mad/wire.h"
#include "util/alloc.h"

enum { PKEY_COUNT = PKEY_DEFAULT + 1 };

bool found_keys_read(struct found_keys *found, const struct fabric *fabric,
		     const struct attr_cache *attr_cache, uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, port);
	struct cached_pkeys table = { 0 };
	bool is_known = attr_cache->pkeys(attr_cache, port, &table);
	size_t capacity = 0;

	*found = (struct found_keys){ { fabric_guid_of(fabric, port), node->guid,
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

bool found_keys_are_plain(const struct found_keys *found)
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

/* No manager leaves a port without the default key, so its lack is no decision. */
static enum membership held_level(const struct found_keys *found, uint16_t pkey)
{
	return level_in(found->keys, found->count, pkey)
		       ?: (pkey == PKEY_DEFAULT ? MEMBER_LIMITED : MEMBER_NONE);
}

static bool lacks(const struct found_keys *found, uint16_t key)
{
	enum membership held = held_level(found, key & PKEY_DEFAULT);

	return membership_is_less(held, membership_of_key(key)) && (held || !found->is_full);
}

bool found_keys_differ(const struct found_keys *found, const struct policy *policy)
{
	uint16_t granted[MAX_GRANTED_KEYS];
	size_t count = policy_keys(policy, &found->subject, granted, MAX_GRANTED_KEYS);

	for (size_t i = 0; i < count; i++)
		if (lacks(found, granted[i]))
			return true;
	/* Every master gives its own port the full default key. */
	for (size_t i = 0; i < found->count; i++)
		if (found->keys[i] != FULL_DEFAULT_PKEY &&
		    !level_in(granted, count, found->keys[i] & PKEY_DEFAULT))
			return true;
	return false;
}

struct found_keys *found_tables_get(const struct found_tables *tables, uint64_t port_guid)
{
	uint32_t at = guid_map_get(&tables->by_guid, port_guid);

	return at == NO_INDEX ? NULL : &tables->list[at];
}

void found_tables_set(struct found_tables *tables, struct found_keys *found)
{
	struct found_keys *slot = found_tables_get(tables, found->subject.port_guid);

	if (!slot) {
		GROW(tables->list, tables->capacity, tables->count + 1);
		guid_map_set(&tables->by_guid, found->subject.port_guid, tables->count);
		slot = &tables->list[tables->count++];
	}
	free(slot->keys);
	*slot = *found;
	found->keys = NULL;
}

void found_tables_release(struct found_tables *tables)
{
	for (size_t i = 0; i < tables->count; i++)
		free(tables->list[i].keys);
	free(tables->list);
	guid_map_clear(&tables->by_guid);
	*tables = (struct found_tables){ 0 };
}

/* The inquiry */

/* For one P_Key. The counts are of ports that are granted it as one of many. */
struct finding {
	uint32_t losers, holders;
	bool is_unknown, is_at_index0;
	uint8_t left; /* The least membership that a loser has left. */
};

struct inquiry {
	struct record *draft;
	const struct inheritance *inheritance;
	struct finding findings[PKEY_COUNT];
};

/* The item by which the port has the partition; NULL for what every port has of the default one. */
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

static bool has_lost(const struct inquiry *inquiry, const struct found_keys *found, uint16_t key,
		     const struct record_item *grant)
{
	return found->is_witness && lacks(found, key) &&
	       (grant->kind == ITEM_FOUND_MEMBER ||
		!inquiry->inheritance->is_certain(inquiry->inheritance, grant->stamp, found));
}

static bool is_narrowed(const struct finding *finding)
{
	return finding->losers > finding->holders;
}

static void put_found(struct inquiry *inquiry, const struct found_keys *found, uint16_t pkey,
		      enum membership level)
{
	record_put(inquiry->draft, &(struct record_item){ ITEM_FOUND_MEMBER, MEMBER_GUID, pkey,
							  found->subject.port_guid, .level = level,
							  .number = found->subject.node_guid,
							  .position = MEMBER_SELF });
}

static void count_grant(struct inquiry *inquiry, const struct found_keys *found, uint16_t key,
			const struct record_item *grant)
{
	struct finding *finding = &inquiry->findings[key & PKEY_DEFAULT];
	enum membership held = held_level(found, key & PKEY_DEFAULT);

	if (grant->variant == MEMBER_GUID)
		return;
	if (has_lost(inquiry, found, key, grant))
		finding->left = finding->losers++ ? MIN(finding->left, held) : held;
	else if (!lacks(found, key) && (found->is_witness || !found_keys_are_plain(found)))
		finding->holders++;
}

static void enter_grant(struct inquiry *inquiry, const struct found_keys *found, uint16_t key,
			const struct record_item *grant)
{
	uint16_t pkey = key & PKEY_DEFAULT;
	const struct finding *finding = &inquiry->findings[pkey];
	bool loses_grant = grant->variant != MEMBER_GUID && is_narrowed(finding);
	enum membership held = held_level(found, pkey);

	if (has_lost(inquiry, found, key, grant)) {
		if (!loses_grant || held != finding->left)
			put_found(inquiry, found, pkey, held);
	} else if (loses_grant && !lacks(found, key) &&
		   (found->is_witness || !found_keys_are_plain(found))) {
		put_found(inquiry, found, pkey, grant->level);
	}
}

static void visit_grants(struct inquiry *inquiry, const struct found_keys *found,
			 void (*visit)(struct inquiry *inquiry, const struct found_keys *found,
				       uint16_t key, const struct record_item *grant))
{
	uint16_t keys[MAX_GRANTED_KEYS];
	size_t count =
		policy_keys(inquiry->inheritance->policy, &found->subject, keys, MAX_GRANTED_KEYS);

	for (size_t i = 0; i < count; i++) {
		const struct record_item *grant =
			grant_of(inquiry->draft, &found->subject, keys[i] & PKEY_DEFAULT);

		/* Of a port that is granted both keys, the full one speaks for the two. */
		if (grant && (!i || keys[i - 1] != (keys[i] | PKEY_FULL)))
			visit(inquiry, found, keys[i], grant);
	}
}

/* If most ports have lost what was granted to all, ports that arrive later must not get it either.
 */
static void narrow_grants(struct inquiry *inquiry)
{
	const struct policy *policy = inquiry->inheritance->policy;

	for (const struct partition *at = policy->partitions;
	     at < policy->partitions + policy->count; at++) {
		const struct finding *finding = &inquiry->findings[at->pkey];

		for (size_t i = 0; is_narrowed(finding) && i < at->member_count; i++) {
			struct record_item item =
				record_member(ITEM_FOUND_MEMBER, at->pkey, &at->members[i]);

			if (item.variant == MEMBER_GUID || item.variant == MEMBER_SELF ||
			    item.variant == MEMBER_ALL_SWITCHES || item.level <= finding->left)
				continue;
			item.level = finding->left;
			record_put(inquiry->draft, &item);
		}
	}
}

/* Tenants that the record lacks. One that it has deleted is not among them. */

static void enter_strange_keys(struct inquiry *inquiry, const struct found_keys *found)
{
	for (size_t i = 0; found->is_witness && found->is_active && i < found->count; i++) {
		uint16_t pkey = found->keys[i] & PKEY_DEFAULT;
		struct finding *finding = &inquiry->findings[pkey];

		if (pkey == PKEY_DEFAULT || grant_of(inquiry->draft, &found->subject, pkey) ||
		    record_find(inquiry->draft,
				&(struct record_item){ ITEM_PARTITION, .scope = pkey }))
			continue;
		finding->is_unknown = !policy_find(inquiry->inheritance->policy, pkey);
		finding->is_at_index0 |= !i && found->has_index0;
		put_found(inquiry, found, pkey, held_level(found, pkey));
	}
}

/* A reload replaces what another make of manager left. A tenant of weft's stays editable. */
static enum partition_origin origin_of(const struct inheritance *inheritance)
{
	return inheritance->is_one_absent ? ORIGIN_RUN_TIME : ORIGIN_FILE;
}

static void enter_strangers(struct inquiry *inquiry)
{
	const struct config *config = inquiry->inheritance->config;
	size_t count = inquiry->inheritance->policy->count;

	record_end(inquiry->draft);
	for (unsigned pkey = 1; pkey < PKEY_DEFAULT; pkey++) {
		if (!inquiry->findings[pkey].is_unknown)
			continue;

		struct partition_group broadcast =
			partition_broadcast_group(pkey, config->ipoib_mtu, config->ipoib_rate, 0);
		struct partition stranger = { xasprintf("inherited-%04x", pkey),
					      pkey,
					      origin_of(inquiry->inheritance),
					      .ipoib = true,
					      .index0 = inquiry->findings[pkey].is_at_index0,
					      .groups = &broadcast,
					      .group_count = 1 };

		if (count++ < POLICY_MAX_PARTITIONS &&
		    !policy_find_name(inquiry->inheritance->policy, stranger.name))
			record_put_partition(inquiry->draft, ITEM_FOUND_PARTITION, &stranger, pkey);
		free(stranger.name);
	}
}

/* With no partitions, the open default one is not in the record, and cannot be amended. */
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
		    const struct found_keys *ports, size_t count)
{
	struct inquiry *inquiry = xcalloc(1, sizeof(*inquiry));
	enum doubt doubt = MAX(inheritance->doubt, record_doubt(draft));

	inquiry->draft = draft;
	inquiry->inheritance = inheritance;
	if (!inheritance->policy->is_defined)
		enter_implied_default(draft, inheritance);
	for (size_t i = 0; i < count; i++)
		visit_grants(inquiry, &ports[i], count_grant);
	for (size_t i = 0; i < count; i++) {
		visit_grants(inquiry, &ports[i], enter_grant);
		enter_strange_keys(inquiry, &ports[i]);
	}
	narrow_grants(inquiry);
	enter_strangers(inquiry);
	free(inquiry);
	if (!record_end(draft))
		return;
	record_put(draft, &(struct record_item){ ITEM_DOUBT, .level = doubt });
	record_end(draft);
	record_prune_found(draft);
}
