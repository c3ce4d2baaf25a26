#include "daemon/record/record_merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "config/partition.h"
#include "daemon/record/record_policy.h"
#include "util/alloc.h"
#include "util/bitset.h"

struct merge {
	const struct record *sides[2];
	struct record result;
	struct conflicts *conflicts;
};

/* Returns whether `item` exists and comes from an edit that the other side has not seen. */
static bool is_new_edit(const struct merge *merge, int side, const struct record_item *item)
{
	return item && !record_has_seen(merge->sides[!side], item->stamp);
}

static const struct record_item *partition_of(const struct record *record, uint16_t pkey)
{
	return record_find(record, &(struct record_item){ ITEM_PARTITION, .scope = pkey });
}

static bool stamps_equal(const struct record_item *a, const struct record_item *b)
{
	return a && b && a->stamp.writer == b->stamp.writer && a->stamp.count == b->stamp.count;
}

static void note_conflict(struct merge *merge, const struct record_item *item)
{
	struct error *words = &merge->conflicts->first;

	if (merge->conflicts->count++)
		return;
	if (item->kind == ITEM_DRAIN || item->kind == ITEM_DISABLED_PORT) {
		error_format(words, "%s port %u of switch 0x%016" PRIx64,
			     item->kind == ITEM_DRAIN ? "the drain at" : "disabling", item->scope,
			     item->guid);
	} else if (item->kind == ITEM_PARTITION) {
		error_format(words, "partition 0x%04x", item->scope);
	} else {
		char *word = member_format(
			&(struct partition_member){ item->guid, item->variant, item->level });

		error_format(words, "member %.*s of partition 0x%04x", (int)strcspn(word, "="),
			     word, item->scope);
		free(word);
	}
}

/* Which of two conflicting items grants less */

static size_t count_members(const struct record *record, uint16_t pkey)
{
	size_t count = 0;

	RECORD_FOREACH (at, record, ITEM_MEMBER, pkey)
		count += record->items[at].variant == MEMBER_GUID ? 1 : POLICY_MAX_MEMBERS;
	return count;
}

/*
 * Returns the membership that `item` leaves. A port without an item of its own may still be a
 * member through `all` or its node type.
 */
static enum membership level_of(const struct merge *merge, const struct record_item *key,
				const struct record_item *item)
{
	enum member_kind widest = key->variant == MEMBER_GUID ? MEMBER_ALL_ROUTERS : MEMBER_ALL;
	enum membership level = MEMBER_NONE;

	if (item && !item->is_removed)
		return item->level;
	for (enum member_kind kind = MEMBER_ALL; kind <= widest && kind != key->variant; kind++) {
		for (int side = 0; side < 2; side++) {
			item = record_get(
				merge->sides[side],
				&(struct record_item){ ITEM_MEMBER, kind, .scope = key->scope });
			level = MAX(level, item ? item->level : MEMBER_NONE);
		}
	}
	return level;
}

/* Returns the side whose item wins a conflict. */
static int lesser_side(const struct merge *merge, const struct record_item *const items[2])
{
	switch (items[0]->kind) {
	case ITEM_PARTITION:
		if (items[0]->is_removed || items[1]->is_removed)
			return items[1]->is_removed;
		return count_members(merge->sides[1], items[1]->scope) <
		       count_members(merge->sides[0], items[0]->scope);
	case ITEM_MEMBER:
	case ITEM_FOUND_MEMBER: {
		enum membership ours = level_of(merge, items[0], items[0]);
		enum membership theirs = level_of(merge, items[1], items[1]);

		return ours == theirs ? items[1]->is_removed : theirs < ours;
	}
	case ITEM_DRAIN:
		/* An administrator's drain beats an isolation, which may end by itself. */
		return items[0]->is_removed ||
		       (!items[1]->is_removed && items[1]->level < items[0]->level);
	case ITEM_DOUBT:
		return items[1]->level > items[0]->level;
	default:
		return items[0]->is_removed;
	}
}

static bool is_decision(const struct record_item *item)
{
	return item->kind == ITEM_PARTITION || item->kind == ITEM_MEMBER ||
	       item->kind == ITEM_DRAIN || item->kind == ITEM_DISABLED_PORT;
}

/* Returns the side that decides this key. If that side has no item, the result has none. */
static int choose(struct merge *merge, const struct record_item *const items[2])
{
	bool is_ours_new = is_new_edit(merge, 0, items[0]),
	     is_theirs_new = is_new_edit(merge, 1, items[1]);

	if (is_ours_new != is_theirs_new)
		return is_theirs_new;
	if (!items[0] || !items[1])
		return items[0] != NULL; /* The other side has seen the item, and has deleted it. */
	if (record_values_equal(items[0], items[1]))
		return 0;
	/* Two drains or disabled ports that differ only in their notes are no conflict. */
	if (is_decision(items[0]) &&
	    (items[0]->kind <= ITEM_MEMBER || items[0]->is_removed != items[1]->is_removed))
		note_conflict(merge, items[0]);
	return lesser_side(merge, items);
}

/* Members */

/* Returns the settings of a partition that rename_namesakes() has renamed. The caller frees them.
 */
static char *renamed_text(const struct record_item *partition)
{
	return xasprintf("%s.%04x", partition->text, partition->scope);
}

static bool is_only_renamed(const struct record_item *before, const struct record_item *after)
{
	char *text = before && !before->is_removed ? renamed_text(before) : NULL;
	bool is_renamed = text && !strcmp(text, after->text);

	free(text);
	return is_renamed;
}

/*
 * Returns whether that side's members were added to the partition that is in the result. They were
 * not if the other side has meanwhile deleted, replaced or redefined the partition.
 */
static bool means_same_partition(const struct merge *merge, int side, uint16_t pkey)
{
	const struct record_item *own = partition_of(merge->sides[side], pkey);
	const struct record_item *other = partition_of(merge->sides[!side], pkey);

	if (!stamps_equal(own, partition_of(&merge->result, pkey)))
		return !is_new_edit(merge, side, own) &&
		       is_only_renamed(own, partition_of(&merge->result, pkey));
	/*
	 * If both sides defined a partition with the same name and P_Key, only the members that
	 * both have are kept.
	 */
	return stamps_equal(own, other) || !is_new_edit(merge, !side, other) ||
	       strcasecmp(record_partition_name(own), record_partition_name(other)) != 0;
}

/*
 * Returns whether a collective member such as `all` would undo the other side's removal of a
 * member.
 */
static bool undoes_removal(const struct merge *merge, int side, const struct record_item *item)
{
	const struct record *other = merge->sides[!side];

	for (size_t i = 0; item->variant != MEMBER_GUID && i < other->count; i++) {
		const struct record_item *at = &other->items[i];

		if (at->kind == ITEM_MEMBER && at->scope == item->scope && at->is_removed &&
		    is_new_edit(merge, !side, at))
			return true;
	}
	return false;
}

/* Returns the member item for the result, or NULL for none. */
static const struct record_item *choose_member(struct merge *merge,
					       const struct record_item *const items[2])
{
	int side = choose(merge, items);
	const struct record_item *item = items[side], *other = items[!side];
	const struct record_item *partition =
		item ? partition_of(&merge->result, item->scope) : NULL;
	bool is_gone = !partition || partition->is_removed;

	if (!is_new_edit(merge, side, item) || item->is_removed)
		return is_gone ? NULL : item;
	if (!is_gone && (level_of(merge, item, other) >= item->level ||
			 (means_same_partition(merge, side, item->scope) &&
			  !undoes_removal(merge, side, item))))
		return item;
	note_conflict(merge, item);
	return is_gone ? NULL : other;
}

/* Merging whole records */

static void merge_items(struct merge *merge)
{
	const struct record *ours = merge->sides[0], *theirs = merge->sides[1];

	for (size_t i = 0, k = 0; i < ours->count || k < theirs->count;) {
		int order = i == ours->count ? 1
			    : k == theirs->count
				    ? -1
				    : record_compare_keys(&ours->items[i], &theirs->items[k]);
		const struct record_item *const items[] = { order <= 0 ? &ours->items[i++] : NULL,
							    order >= 0 ? &theirs->items[k++]
								       : NULL };
		const struct record_item *item = items[order > 0]->kind == ITEM_MEMBER
							 ? choose_member(merge, items)
							 : items[choose(merge, items)];

		if (item)
			record_append(&merge->result, item);
	}
}

/*
 * The order of members matters, because the last match decides. If only one side has edited a
 * partition's members, its order is used. Otherwise collective members come before GUIDs.
 */
static void order_members(struct merge *merge)
{
	uint64_t edited[2][BITSET_WORDS(UINT16_MAX + 1)] = { 0 };
	struct record *result = &merge->result;

	for (int side = 0; side < 2; side++)
		RECORD_FOREACH (at, merge->sides[side], ITEM_MEMBER, ANY_SCOPE)
			if (is_new_edit(merge, side, &merge->sides[side]->items[at]))
				bitset_add(edited[side], merge->sides[side]->items[at].scope);
	RECORD_FOREACH (at, result, ITEM_MEMBER, ANY_SCOPE) {
		struct record_item *item = &result->items[at];
		const struct record_item *ours = record_get(merge->sides[0], item);
		const struct record_item *theirs = record_get(merge->sides[1], item);

		if (!bitset_has(edited[1], item->scope))
			item->position = (ours ?: item)->position;
		else if (!bitset_has(edited[0], item->scope))
			item->position = (theirs ?: item)->position;
		else if (item->variant != MEMBER_GUID)
			item->position = item->variant - MEMBER_ALL;
		else
			item->position = (ours ?: item)->position + MEMBER_SELF;
	}
}

/*
 * If two partitions were given the same name, both are kept, and the other side's gets its P_Key
 * appended to the name.
 */
static void rename_namesakes(struct merge *merge)
{
	struct record *result = &merge->result;

	RECORD_FOREACH (at, result, ITEM_PARTITION, ANY_SCOPE) {
		struct record_item item = result->items[at];

		if (stamps_equal(&item, partition_of(merge->sides[0], item.scope)))
			continue;
		RECORD_FOREACH (other, result, ITEM_PARTITION, ANY_SCOPE) {
			if (other == at ||
			    strcasecmp(record_partition_name(&item),
				       record_partition_name(&result->items[other])) != 0)
				continue;
			item.text = renamed_text(&item);
			record_put(result, &item);
			free(item.text);
			note_conflict(merge, &result->items[at]);
			break;
		}
	}
}

static bool has_manager_at(const struct record *record, uint16_t lid)
{
	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE)
		if (record->items[at].number == lid)
			return true;
	return false;
}

/*
 * One side has taken the master at an unknown LID for a foreign one. If the other side has
 * meanwhile had a manager at that LID, the ports showed only that manager's edits.
 */
static void identify_masters(struct merge *merge)
{
	RECORD_FOREACH (at, &merge->result, ITEM_DOUBT, ANY_SCOPE) {
		struct record_item doubt = merge->result.items[at];

		for (int side = 0; doubt.scope && side < 2; side++) {
			if (!is_new_edit(merge, side, &doubt) ||
			    !has_manager_at(merge->sides[!side], doubt.scope))
				continue;
			doubt.level = DOUBT_ABSENT_MANAGER;
			record_put(&merge->result, &doubt);
		}
	}
}

struct record record_merge(const struct record *ours, const struct record *theirs, uint64_t writer,
			   struct conflicts *conflicts)
{
	struct record versions = { 0 };

	for (size_t i = 0; i < ours->writer_count; i++)
		record_see(&versions, ours->version[i]);
	for (size_t i = 0; i < theirs->writer_count; i++)
		record_see(&versions, theirs->version[i]);

	struct merge merge = { { ours, theirs }, record_begin(&versions, writer), conflicts };

	record_release(&versions);
	merge.result.is_changed = true;
	merge_items(&merge);
	order_members(&merge);
	rename_namesakes(&merge);
	identify_masters(&merge);
	record_end(&merge.result);
	record_prune_found(&merge.result);
	return merge.result;
}
