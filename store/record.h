/*
 * The record holds the administrator's decisions: partitions, drains and disabled ports. With them
 * it holds what all managers must know to apply them, such as duplicate GUIDs. It is a set of
 * items, and each item is stamped with the edit that last changed it. A version vector lists the
 * edits that the record includes ("has seen"). Comparing two version vectors shows which record is
 * newer, or that both have been edited independently.
 *
 * A writer is one run of one manager. So no stamp is ever used twice, even if a state directory is
 * copied or restored.
 *
 * To edit a record, get a copy from record_begin(), change the copy, and call record_end().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The writer of everything that release 0.1.0 stored, since that release had no versions. */
enum { WRITER_UNVERSIONED = 1 };

struct stamp {
	uint64_t writer;
	uint64_t count; /* The edit's number among that writer's edits, starting at 1. */
};

/* Items are sorted by kind, and an item may refer to items of earlier kinds. */
enum item_kind {
	ITEM_PARTITION, /* scope: the P_Key. text: its settings. */
	ITEM_MEMBER, /* scope: the P_Key. variant: enum member_kind. level: enum membership. */
	/*
	 * The two "found" kinds describe what the ports' P_Key tables held at a takeover. They
	 * override the two kinds above for as long as another manager may have a newer record.
	 */
	ITEM_FOUND_PARTITION,
	ITEM_FOUND_MEMBER, /* number: the GUID of the port's node. */
	/*
	 * Says why there are "found" items. level: enum doubt. scope: the LID of a master that
	 * seemed foreign, but may have been an absent manager with a new LID; otherwise 0.
	 */
	ITEM_DOUBT,
	/* guid: a switch. scope: its port, or 0. The value is as daemon/record/drain_note.c has it.
	 */
	ITEM_DRAIN,
	ITEM_DISABLED_PORT, /* The fields are as for a drain. */
	/*
	 * A node with a duplicate GUID. guid and scope: the node and port number that the duplicate
	 * is cabled to. number: the duplicated GUID, which is a port GUID if variant is 1.
	 */
	ITEM_DUPLICATE,
	/* A manager that has this record. guid: its port GUID. number: its LID. text: its name. */
	ITEM_MANAGER,
	ITEM_CONFLICT, /* text: describes the conflict that the last merge had to resolve. */
	/*
	 * A fault that is no problem for as long as it lasts. variant, guid and scope: its key.
	 * number: its start time, or a slow link's rate.
	 */
	ITEM_ACKNOWLEDGED,
	ITEM_CABLING, /* text: the accepted cabling, as store/cabling_file.h writes it. */
	/* guid: the job's digest. level: 1 once it has ended. text: as job_encode() writes it. */
	ITEM_JOB,
	ITEM_KINDS,
};

struct record_item {
	/* The key. */
	uint8_t kind, variant;
	uint16_t scope;
	uint64_t guid;

	/*
	 * The value: `is_removed`, `level`, `number` and `text`. A removed item stays as a
	 * tombstone for a while, so that the removal can win a merge.
	 */
	bool is_removed;
	uint8_t level;
	bool is_purged; /* record_end() will delete the item, and leave no tombstone. */
	uint32_t position; /* The item's place in its list of members, partitions or drains. */
	uint64_t number;
	char *text; /* Printable ASCII, or NULL. The record owns it. */
	struct stamp stamp;
};

/* A zeroed record is valid, and holds no decisions. */
struct record {
	struct record_item *items;
	size_t count, capacity;
	/* The items from this index on were added by the current edit, and are unsorted. */
	size_t sorted;
	struct stamp *version; /* The version vector: each writer's last edit, sorted by writer. */
	size_t writer_count;

	struct stamp edit; /* The current edit. */
	bool is_changed; /* The current edit has changed something. */
};

enum record_order { RECORD_SAME, RECORD_NEWER, RECORD_OLDER, RECORD_DIVERGED };

struct record record_copy(const struct record *record);
void record_release(struct record *record);

/* Versions */

uint64_t record_edits_seen(const struct record *record, uint64_t writer);
bool record_has_seen(const struct record *record, struct stamp stamp);
/* Compares the versions. RECORD_NEWER means that `a` is newer than `b`. */
enum record_order record_order(const struct record *a, const struct record *b);
/* Adds this edit, and its writer's earlier edits, to the version vector. */
void record_see(struct record *record, struct stamp stamp);

/*
 * Reading. These functions do not find items that were added since the last record_end(). A pointer
 * to an item is valid until the record changes.
 */

int record_compare_keys(const struct record_item *a, const struct record_item *b);
bool record_values_equal(const struct record_item *a, const struct record_item *b);
/* Returns the item with that key, even if it is a tombstone, or NULL. */
struct record_item *record_find(const struct record *record, const struct record_item *key);
/* Returns the item with that key, or NULL if it is missing or removed. */
struct record_item *record_get(const struct record *record, const struct record_item *key);

enum { ANY_SCOPE = -1 };

/*
 * Returns the index of the next item of that kind and scope after `at`, skipping tombstones, or
 * SIZE_MAX if there is none. Pass SIZE_MAX to get the first.
 */
size_t record_next(const struct record *record, enum item_kind kind, int scope, size_t at);

/* Loops over the indices of the items, as record_next() does. The body may change the record. */
#define RECORD_FOREACH(at, record, kind, scope)                                        \
	for (size_t at = record_next(record, kind, scope, SIZE_MAX); (at) != SIZE_MAX; \
	     (at) = record_next(record, kind, scope, at))

/* Starts zeroed. The owner frees `items`. */
struct item_list {
	const struct record_item **items;
	size_t count, capacity;
};

void item_list_add(struct item_list *list, const struct record_item *item);
/* Sorts by position within each kind. */
void item_list_sort(struct item_list *list);

/* Editing */

/* Returns a copy of `record`, in which that writer makes its next edit. */
struct record record_begin(const struct record *record, uint64_t writer);
/*
 * Adds a copy of the item, stamped with the current edit. It replaces any item with the same key.
 */
void record_put(struct record *record, const struct record_item *item);
/* Adds a copy of the item with its stamp unchanged. The record must not have that key yet. */
void record_append(struct record *record, const struct record_item *item);
/* Puts a tombstone under that key, whether or not there is such an item. */
void record_remove(struct record *record, const struct record_item *key);
/* Deletes all items of that kind and scope, including tombstones, and leaves no new tombstones. */
void record_drop(struct record *record, enum item_kind kind, int scope);
void record_drop_item(struct record *record, struct record_item *item);
/*
 * Sorts the added items in, so that they can be found, and deletes the dropped ones. The edit may
 * continue afterwards. Returns whether the edit has changed anything.
 */
bool record_end(struct record *record);
