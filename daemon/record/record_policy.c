#include "daemon/record/record_policy.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "config/partition.h"
#include "fabric/fabric.h"
#include "util/alloc.h"
#include "util/rng.h"

enum { MAX_NIBBLE = 15, MAX_MTU = 4096 };

static struct record_item *get_partition(const struct record *record, enum item_kind kind,
					 uint16_t pkey)
{
	return record_get(record, &(struct record_item){ kind, .scope = pkey });
}

struct record_item record_member(enum item_kind kind, uint16_t pkey,
				 const struct partition_member *member)
{
	return (struct record_item){ kind, member->kind, pkey,
				     member->kind == MEMBER_GUID ? member->guid : 0,
				     .level = member->membership };
}

static struct record_item *get_counterpart(const struct record *record,
					   const struct record_item *item, enum item_kind kind)
{
	return record_get(record, &(struct record_item){ kind, item->variant, item->scope,
							 .guid = item->guid });
}

enum doubt record_doubt(const struct record *record)
{
	enum doubt doubt = DOUBT_NONE;

	RECORD_FOREACH (at, record, ITEM_DOUBT, ANY_SCOPE)
		doubt = MAX(doubt, record->items[at].level);
	return doubt;
}

void record_set_doubt(struct record *record, enum doubt doubt)
{
	record_drop(record, ITEM_DOUBT, ANY_SCOPE);
	record_end(record);
	record_put(record, &(struct record_item){ ITEM_DOUBT, .level = doubt });
	record_end(record);
}

uint64_t record_policy_digest(const struct record *record)
{
	uint64_t digest = 1;

	for (const struct record_item *at = record->items;
	     at && at < record->items + record->count && at->kind <= ITEM_DOUBT; at++) {
		if (at->is_removed)
			continue;
		digest = rng_mix(digest ^ at->guid) + at->position;
		digest = rng_mix(digest ^ ((uint64_t)at->kind << 32 | (uint64_t)at->scope << 16 |
					   at->variant << 8 | at->level));
		if (at->text)
			digest += rng_digest(at->text, strlen(at->text));
	}
	return digest;
}

/*
 * A partition item's text is its settings as hexadecimal numbers, then a colon, and then its name,
 * which may contain any character.
 */

static char *encode_settings(const struct partition *partition)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort(); /* Only for lack of memory; see util/alloc.h. */
	fprintf(out, "%x %x %x %x", partition->origin, partition->sl, partition->ipoib,
		partition->index0);
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct partition_group *group = &partition->groups[i];
		uint32_t mgid[4];

		memcpy(mgid, group->mgid, sizeof(mgid));
		fprintf(out, " %x %x %x %x %x %x %x %x %x %x %x", ntohl(mgid[0]), ntohl(mgid[1]),
			ntohl(mgid[2]), ntohl(mgid[3]), group->qkey, group->flow_label,
			group->rate_mbps, group->mtu, group->sl, group->traffic_class,
			group->scope);
	}
	fprintf(out, ":%s", partition->name);
	if (fclose(out))
		abort();
	return text;
}

const char *record_partition_name(const struct record_item *item)
{
	const char *colon = strchr(item->text ?: "", ':');

	return colon ? colon + 1 : "";
}

/* Reads the next number. Clears `*is_sound` if there is none, or if it exceeds `max`. */
static uint32_t next_number(char **at, uint32_t max, bool *is_sound)
{
	const char *start = *at;
	unsigned long long number = strtoull(start, at, 16);

	*is_sound &= *at != start && number <= max;
	return number;
}

static void decode_group(char **at, struct partition_group *group, bool *is_sound)
{
	for (size_t i = 0; i < sizeof(group->mgid); i += sizeof(uint32_t))
		memcpy(group->mgid + i, &(uint32_t){ htonl(next_number(at, UINT32_MAX, is_sound)) },
		       sizeof(uint32_t));
	group->qkey = next_number(at, UINT32_MAX, is_sound);
	group->flow_label = next_number(at, GROUP_FLOW_LABEL_MAX, is_sound);
	group->rate_mbps = next_number(at, UINT32_MAX, is_sound);
	group->mtu = next_number(at, MAX_MTU, is_sound);
	group->sl = next_number(at, MAX_NIBBLE, is_sound);
	group->traffic_class = next_number(at, UINT8_MAX, is_sound);
	group->scope = next_number(at, MAX_NIBBLE, is_sound);
}

/* The partition's name points into the item. The caller frees the groups, even after a failure. */
static bool decode_settings(const struct record_item *item, struct partition *partition)
{
	char *at = item->text;
	bool is_sound = at && item->scope && item->scope <= PKEY_DEFAULT;
	struct error ignored;

	if (!is_sound)
		return false;
	partition->pkey = item->scope;
	partition->origin = next_number(&at, ORIGIN_RUN_TIME, &is_sound);
	partition->sl = next_number(&at, MAX_NIBBLE, &is_sound);
	partition->ipoib = next_number(&at, 1, &is_sound);
	partition->index0 = next_number(&at, 1, &is_sound);
	while (is_sound && *at == ' ') {
		struct partition_group group = { 0 };

		decode_group(&at, &group, &is_sound);
		is_sound &= partition_add_group(partition, &group, &ignored) == 0;
	}
	partition->name = at + 1;
	return is_sound && *at == ':' && (!partition->ipoib || partition->group_count);
}

void record_put_partition(struct record *record, enum item_kind kind,
			  const struct partition *partition, uint32_t position)
{
	struct record_item item = { kind, .scope = partition->pkey,
				    .text = encode_settings(partition), .position = position };

	record_put(record, &item);
	free(item.text);
}

/* From items to a policy */

/*
 * Lists the items of kind `decided`, and the items of kind `found` that have no decided
 * counterpart, sorted by position.
 */
static struct item_list list_items(const struct record *record, enum item_kind decided,
				   enum item_kind found, int scope)
{
	struct item_list list = { 0 };

	for (int round = 0; round < 2; round++) {
		RECORD_FOREACH (at, record, round ? found : decided, scope) {
			if (round && get_counterpart(record, &record->items[at], decided))
				continue;
			item_list_add(&list, &record->items[at]);
		}
	}
	item_list_sort(&list);
	return list;
}

/* Checks all members, even those of no partition, because a merge reads them too. */
static bool has_sound_members(const struct record *record)
{
	for (const struct record_item *at = record->items; at && at < record->items + record->count;
	     at++)
		if ((at->kind == ITEM_MEMBER || at->kind == ITEM_FOUND_MEMBER) &&
		    (at->variant > MEMBER_SELF || at->level > MEMBER_BOTH ||
		     !at->guid != (at->variant != MEMBER_GUID)))
			return false;
	return true;
}

static void gather_members(const struct record *record, struct partition *partition)
{
	struct item_list list = list_items(record, ITEM_MEMBER, ITEM_FOUND_MEMBER, partition->pkey);
	bool has_found = record_doubt(record);

	partition->members = xcalloc(list.count, sizeof(*partition->members));
	partition->member_count = list.count;
	for (size_t i = 0; i < list.count; i++) {
		const struct record_item *item = list.items[i];

		if (has_found)
			item = get_counterpart(record, item, ITEM_FOUND_MEMBER) ?: item;
		partition->members[i] =
			(struct partition_member){ item->guid, item->variant, item->level };
	}
	free(list.items);
}

struct policy *record_policy(const struct record *record, struct error *err)
{
	struct item_list list = list_items(record, ITEM_PARTITION, ITEM_FOUND_PARTITION, ANY_SCOPE);
	struct partition *partitions = xcalloc(list.count, sizeof(*partitions));
	struct policy *policy = NULL;
	size_t sound = 0;

	while (sound < list.count && decode_settings(list.items[sound], &partitions[sound]))
		gather_members(record, &partitions[sound++]);
	if (sound < list.count)
		error_format(err, "partition 0x%04x is malformed", list.items[sound]->scope);
	else if (!has_sound_members(record))
		error_format(err, "a member is malformed");
	else
		policy = policy_create(partitions, list.count, err);
	if (policy)
		policy->is_defined = list.count;
	for (size_t i = 0; i < list.count; i++) {
		free(partitions[i].members);
		free(partitions[i].groups);
	}
	free(partitions);
	free(list.items);
	return policy;
}

/* From a policy to items */

static void drop_counterpart(struct record *record, const struct record_item *item,
			     enum item_kind kind)
{
	struct record_item *counterpart = get_counterpart(record, item, kind);

	if (counterpart)
		record_drop_item(record, counterpart);
}

/* `is_listed` is indexed like the record's items, and marks those that the policy has. */
static void set_member(struct record *record, const struct record_item *member, bool has_found,
		       bool *is_listed)
{
	struct record_item *decided = record_get(record, member);
	struct record_item *found =
		has_found ? get_counterpart(record, member, ITEM_FOUND_MEMBER) : NULL;
	const struct record_item *in_force = found ?: decided;

	if (in_force && is_listed[in_force - record->items])
		return;
	if (found)
		is_listed[found - record->items] = true;
	if (!in_force || in_force->level != member->level) {
		drop_counterpart(record, member, ITEM_FOUND_MEMBER);
		record_put(record, member);
		decided = record_get(record, member);
	} else if (decided) {
		record->is_changed |= decided->position != member->position;
		decided->position = member->position;
	}
	if (decided)
		is_listed[decided - record->items] = true;
}

/*
 * If a member is listed twice, the last entry wins: here for existing items, and in record_end()
 * for added ones.
 */
static void set_members(struct record *record, const struct partition *partition, bool *is_listed)
{
	bool has_found =
		record_next(record, ITEM_FOUND_MEMBER, partition->pkey, SIZE_MAX) != SIZE_MAX;

	for (uint32_t i = partition->member_count; i--;) {
		struct record_item member =
			record_member(ITEM_MEMBER, partition->pkey, &partition->members[i]);

		member.position = i;
		set_member(record, &member, has_found, is_listed);
	}
}

static void drop_unlisted_members(struct record *record, uint16_t pkey, const bool *is_listed)
{
	RECORD_FOREACH (at, record, ITEM_FOUND_MEMBER, pkey)
		if (!is_listed[at])
			record_drop_item(record, &record->items[at]);
	RECORD_FOREACH (at, record, ITEM_MEMBER, pkey)
		if (!is_listed[at])
			record_remove(record, &record->items[at]);
}

static bool is_as_found(const struct record *record, const struct partition *partition,
			const char *settings)
{
	const struct record_item *item =
		get_partition(record, ITEM_FOUND_PARTITION, partition->pkey);
	size_t count = 0;

	if (!item || strcmp(item->text, settings) != 0)
		return false;
	RECORD_FOREACH (at, record, ITEM_FOUND_MEMBER, partition->pkey)
		count++;
	for (size_t i = 0; i < partition->member_count; i++) {
		struct record_item key =
			record_member(ITEM_FOUND_MEMBER, partition->pkey, &partition->members[i]);

		item = record_get(record, &key);
		if (!item || item->level != key.level)
			return false;
	}
	return count == partition->member_count;
}

static void drop_found_of(struct record *record, int pkey)
{
	record_drop(record, ITEM_FOUND_PARTITION, pkey);
	record_drop(record, ITEM_FOUND_MEMBER, pkey);
}

/*
 * Enters the partition's settings as decided. Returns false, and enters nothing, if the partition
 * is an unchanged found one and `must_decide` is false.
 */
static bool set_settings(struct record *record, const struct partition *partition,
			 uint32_t position, bool must_decide)
{
	struct record_item *decided = get_partition(record, ITEM_PARTITION, partition->pkey);
	char *settings = encode_settings(partition);
	bool is_decided = decided || must_decide || !is_as_found(record, partition, settings);

	if (decided && !strcmp(decided->text, settings)) {
		record->is_changed |= decided->position != position;
		decided->position = position;
	} else if (is_decided) {
		if (!decided)
			drop_found_of(record, partition->pkey);
		record_put_partition(record, ITEM_PARTITION, partition, position);
	}
	free(settings);
	return is_decided;
}

static void remove_others(struct record *record, const struct policy *policy, enum item_kind kind)
{
	RECORD_FOREACH (at, record, kind, ANY_SCOPE) {
		uint16_t pkey = record->items[at].scope;

		if (policy_find(policy, pkey))
			continue;
		drop_found_of(record, pkey);
		record_drop(record, ITEM_MEMBER, pkey);
		record_remove(record, &(struct record_item){ ITEM_PARTITION, .scope = pkey });
	}
}

void record_set_policy(struct record *record, const struct policy *policy)
{
	if (!policy->is_defined)
		return;
	record_end(record);

	/* `is_listed` also needs room for the items that will be added. */
	size_t room = record->count + policy->count;

	for (size_t i = 0; i < policy->count; i++)
		room += policy->partitions[i].member_count;

	bool *is_listed = xcalloc(room, sizeof(*is_listed));

	/*
	 * The default partition is handled last, because it must become decided as soon as any
	 * other partition does.
	 */
	for (size_t turn = 1; turn <= policy->count; turn++) {
		size_t i = turn % policy->count;
		const struct partition *partition = &policy->partitions[i];

		if (!set_settings(record, partition, i, !i && record->is_changed))
			continue;
		set_members(record, partition, is_listed);
		drop_unlisted_members(record, partition->pkey, is_listed);
	}
	free(is_listed);
	remove_others(record, policy, ITEM_PARTITION);
	remove_others(record, policy, ITEM_FOUND_PARTITION);
	record_end(record);
}

void record_decide_partition(struct record *record, const struct policy *policy, uint16_t pkey)
{
	if (!get_partition(record, ITEM_FOUND_PARTITION, pkey))
		return;
	drop_found_of(record, pkey);
	record_set_policy(record, policy);
}

void record_confirm_members(struct record *record, uint16_t pkey,
			    const struct partition_member *members, size_t count)
{
	for (size_t i = 0; i < count && get_partition(record, ITEM_PARTITION, pkey); i++) {
		struct record_item key = record_member(ITEM_MEMBER, pkey, &members[i]);
		const struct record_item *item = record_get(record, &key);

		if (item)
			record_put(record, item);
		else
			record_remove(record, &key);
	}
	record_end(record);
}

/* What was found on the ports */

static void end_doubt_if_nothing_found(struct record *record)
{
	if (record_next(record, ITEM_FOUND_PARTITION, ANY_SCOPE, SIZE_MAX) == SIZE_MAX &&
	    record_next(record, ITEM_FOUND_MEMBER, ANY_SCOPE, SIZE_MAX) == SIZE_MAX)
		record_drop(record, ITEM_DOUBT, ANY_SCOPE);
	record_end(record);
}

void record_drop_found(struct record *record, enum found_range range)
{
	if (range == FOUND_ALL)
		drop_found_of(record, ANY_SCOPE);
	RECORD_FOREACH (at, record, ITEM_PARTITION, ANY_SCOPE) {
		struct partition partition = { 0 };

		if (decode_settings(&record->items[at], &partition) &&
		    (range != FOUND_OF_FILES || partition.origin != ORIGIN_RUN_TIME))
			drop_found_of(record, partition.pkey);
		free(partition.groups);
	}
	end_doubt_if_nothing_found(record);
}

void record_accept_found(struct record *record)
{
	struct error err;
	struct policy *in_force = record_doubt(record) ? record_policy(record, &err) : NULL;

	if (!in_force)
		return;
	record_drop_found(record, FOUND_ALL);
	record_set_policy(record, in_force);
	policy_put(in_force);
}

static enum membership decided_level(const struct policy *decided, const struct record *record,
				     const struct record_item *found)
{
	if (found->variant != MEMBER_GUID) {
		const struct record_item *counterpart = get_counterpart(record, found, ITEM_MEMBER);

		return counterpart ? counterpart->level : MEMBER_NONE;
	}

	struct policy_subject subject = { found->guid, found->number, .node_type = NODE_ADAPTER };
	uint16_t keys[MAX_GRANTED_KEYS];
	size_t count = policy_keys(decided, &subject, keys, MAX_GRANTED_KEYS);
	unsigned level = MEMBER_NONE;

	for (size_t i = 0; i < count; i++)
		if ((keys[i] & PKEY_DEFAULT) == found->scope)
			level |= membership_of_key(keys[i]);
	return level;
}

/* Walks backwards, because collective members sort after GUID members and must be seen first. */
static void prune_members(struct record *record, const struct policy *decided)
{
	/*
	 * The P_Key whose collective member, such as `all`, was reduced by a found item. Ports that
	 * still hold the key keep their own found items, or they would lose it too.
	 */
	int narrowed = ANY_SCOPE;

	for (size_t at = record->count; at--;) {
		struct record_item *item = &record->items[at];

		if (item->kind != ITEM_FOUND_MEMBER || item->is_purged ||
		    get_partition(record, ITEM_FOUND_PARTITION, item->scope))
			continue;

		enum membership level = decided_level(decided, record, item);
		bool is_less = membership_is_less(item->level, level);

		if (is_less && item->variant != MEMBER_GUID)
			narrowed = item->scope;
		if (!is_less && !(item->scope == narrowed && item->level == level && level &&
				  item->variant == MEMBER_GUID))
			record_drop_item(record, item);
	}
}

void record_prune_found(struct record *record)
{
	struct error err;

	if (!record_doubt(record)) {
		drop_found_of(record, ANY_SCOPE);
		record_end(record);
		return;
	}
	RECORD_FOREACH (at, record, ITEM_FOUND_PARTITION, ANY_SCOPE) {
		struct record_item key = { ITEM_PARTITION, .scope = record->items[at].scope };

		if (record_find(record, &key))
			drop_found_of(record, key.scope);
	}

	struct record bare = record_copy(record);

	drop_found_of(&bare, ANY_SCOPE);

	struct policy *decided = record_policy(&bare, &err);

	if (decided)
		prune_members(record, decided);
	policy_put(decided);
	record_release(&bare);
	end_doubt_if_nothing_found(record);
}
