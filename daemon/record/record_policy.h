/* Between a policy and the items of a record that stand for it. Pure. */
#pragma once

#include "config/policy.h"
#include "store/record.h"

/* Why the record has items that were found on the ports. */
enum doubt {
	DOUBT_NONE,
	DOUBT_ABSENT_MANAGER, /* Until every manager that has the record has been heard. */
	DOUBT_FOREIGN_MASTER, /* Until a reload. The last master had no record of ours. */
};

enum doubt record_doubt(const struct record *record);
/* Changes whenever record_policy() would. */
uint64_t record_policy_digest(const struct record *record);
/*
 * The partitions that were decided, with what was found on the ports in their place. One reference,
 * undefined if there are none; NULL, with `err` filled in, if the items make no policy.
 */
struct policy *record_policy(const struct record *record, struct error *err);

struct record_item record_member(enum item_kind kind, uint16_t pkey,
				 const struct partition_member *member);
void record_put_partition(struct record *record, enum item_kind kind,
			  const struct partition *partition, uint32_t position);
/* The name in a partition's item, borrowed from it. */
const char *record_partition_name(const struct record_item *item);

/* These are parts of an edit. */

/* Enters whatever sets `policy` apart from record_policy(), as decided. */
void record_set_policy(struct record *record, const struct policy *policy);
/* Enters these members as they are in the record, removed or not, as decided anew. */
void record_confirm_members(struct record *record, uint16_t pkey,
			    const struct partition_member *members, size_t count);

/* Of which partitions: all, those that were decided, or those of them that a file defines. */
enum found_range { FOUND_ALL, FOUND_OF_DECIDED, FOUND_OF_FILES };

void record_drop_found(struct record *record, enum found_range range);
/* Makes what was found on the ports the decision. */
void record_accept_found(struct record *record);
/* Drops what was found and no longer differs from the decision, or would now grant more. */
void record_prune_found(struct record *record);
