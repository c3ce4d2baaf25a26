/*
 * Converts between a partition policy and the record's items. "Decided" items come from the
 * administrator. "Found" items were inferred from the ports' P_Key tables at a takeover, and
 * override the decided ones until the doubt ends.
 */
#pragma once

#include "config/policy.h"
#include "store/record.h"

/* Why the record has "found" items. */
enum doubt {
	DOUBT_NONE,
	DOUBT_ABSENT_MANAGER, /* Lasts until we have read the record of every known manager. */
	DOUBT_FOREIGN_MASTER, /* The last master did not have our record. Lasts until a reload. */
};

/* Returns the greatest of the record's doubts. */
enum doubt record_doubt(const struct record *record);
/* Returns a hash that changes whenever the result of record_policy() would. */
uint64_t record_policy_digest(const struct record *record);
/*
 * Returns a reference to the record's policy: the decided items, overridden by the found ones. The
 * policy is undefined if there are no partitions. Returns NULL, with `err` filled in, if the items
 * are invalid.
 */
struct policy *record_policy(const struct record *record, struct error *err);

struct record_item record_member(enum item_kind kind, uint16_t pkey,
				 const struct partition_member *member);
void record_put_partition(struct record *record, enum item_kind kind,
			  const struct partition *partition, uint32_t position);
/* Returns the name in a partition item. The string belongs to the item. */
const char *record_partition_name(const struct record_item *item);

/* The functions below change a draft from record_begin(). */

/* Replaces all the record's doubts with this one. */
void record_set_doubt(struct record *record, enum doubt doubt);
/* Enters, as decided items, the differences between `policy` and the record's policy. */
void record_set_policy(struct record *record, const struct policy *policy);
/* If the partition of `policy` with that P_Key is only a found one, enters it as decided. */
void record_decide_partition(struct record *record, const struct policy *policy, uint16_t pkey);
/*
 * Stamps these members with the current edit, without changing them. A member that the record lacks
 * gets a tombstone.
 */
void record_confirm_members(struct record *record, uint16_t pkey,
			    const struct partition_member *members, size_t count);

/*
 * Which partitions' found items to drop: those of all partitions, of decided partitions, or of
 * decided partitions that were not made at run time.
 */
enum found_range { FOUND_ALL, FOUND_OF_DECIDED, FOUND_OF_FILES };

void record_drop_found(struct record *record, enum found_range range);
/* Turns the found items into decided items. */
void record_accept_found(struct record *record);
/*
 * Drops the found items that now agree with the decided items, or that would grant more than they
 * do.
 */
void record_prune_found(struct record *record);
