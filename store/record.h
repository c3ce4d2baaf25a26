/*
 * The record of what the administrator has decided: partitions, drains and disabled ports. It is a
 * set of items, each stamped with the edit that last changed it, and a version vector, which says
 * which edits it has seen. Two records thus show which is the newer, or that both have been edited.
 *
 * A writer is one run of one manager, so no stamp is given twice, whatever happens to a state
 * directory. A record is edited as a copy: record_begin(), any changes, record_end().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stands for all that release 0.1.0 stored, which had no versions. */
enum { WRITER_UNVERSIONED = 1 };

struct stamp {
	uint64_t writer;
	uint64_t count; /* Of that writer's edits, from 1. */
};

/* Items are sorted by kind, and each may rest on earlier kinds. */
enum item_kind {
	ITEM_PARTITION, /* scope: the P_Key. text: its settings. */
	ITEM_MEMBER, /* scope: the P_Key. variant: enum member_kind. level: enum membership. */
	/* What the ports held, in place of the two above, while the record may not be the newest.
	 */
	ITEM_FOUND_PARTITION,
	ITEM_FOUND_MEMBER, /* number: the GUID of the port's node. */
	ITEM_DOUBT, /* Exists beside those. level: enum doubt. */
	ITEM_DRAIN, /* guid: a switch. scope: its port, or 0. text: its name. */
	ITEM_DISABLED_PORT, /* The same. */
	/* guid, scope: the port that faces it. number: the GUID, which is a port's if variant is 1.
	 */
	ITEM_DUPLICATE,
	ITEM_MANAGER, /* guid: the port of one that has this record. number: its LID. text: name. */
	ITEM_CONFLICT, /* text: what the last merge could not keep. */
	ITEM_KINDS,
};

struct record_item {
	/* The key. */
	uint8_t kind, variant;
	uint16_t scope;
	uint64_t guid;

	/* The value is these two, the number and the text. */
	bool is_removed; /* A removal is kept for a while, so that it can win a conflict. */
	uint8_t level;
	bool is_dropped; /* Until record_end(). */
	uint32_t position; /* Among its partition's members, the partitions or the drains. */
	uint64_t number;
	char *text; /* Printable ASCII, or NULL. The record owns it. */
	struct stamp stamp;
};

/* Starts zeroed, as the record of a manager that knows of no decision. */
struct record {
	struct record_item *items;
	size_t count, capacity;
	size_t sorted; /* The rest were added by the edit that is under way. */
	struct stamp *version; /* The last edit of each writer, sorted by writer. */
	size_t writer_count;

	struct stamp edit; /* The one that is under way. */
	bool is_changed; /* By it. */
};

enum record_order { RECORD_SAME, RECORD_NEWER, RECORD_OLDER, RECORD_DIVERGED };

struct record record_copy(const struct record *record);
void record_release(struct record *record);

/* Versions */

uint64_t record_edits_seen(const struct record *record, uint64_t writer);
bool record_has_seen(const struct record *record, struct stamp stamp);
/* What `a` is to `b`. */
enum record_order record_order(const struct record *a, const struct record *b);
/* Notes that this edit, and its writer's earlier ones, have been seen. */
void record_see(struct record *record, struct stamp stamp);

/* Reading. Items that an unfinished edit has added are not found. Pointers last until a change. */

int record_compare_keys(const struct record_item *a, const struct record_item *b);
bool record_values_equal(const struct record_item *a, const struct record_item *b);
/* The item with that key, be it a removal; or NULL. */
struct record_item *record_find(const struct record *record, const struct record_item *key);
/* The same, but NULL for a removal. */
struct record_item *record_get(const struct record *record, const struct record_item *key);

enum { ANY_SCOPE = -1 };

/* The index of the first item of that kind and scope after `at`, but for removals; or SIZE_MAX. */
size_t record_next(const struct record *record, enum item_kind kind, int scope, size_t at);

/* The body may change the record. */
#define RECORD_FOREACH(at, record, kind, scope)                                        \
	for (size_t at = record_next(record, kind, scope, SIZE_MAX); (at) != SIZE_MAX; \
	     (at) = record_next(record, kind, scope, at))

/* Starts zeroed. The owner frees `items`. */
struct item_list {
	const struct record_item **items;
	size_t count, capacity;
};

void item_list_add(struct item_list *list, const struct record_item *item);
/* By kind, and then by position. */
void item_list_sort(struct item_list *list);

/* Editing */

/* A copy of `record`, for the next edit of that writer. */
struct record record_begin(const struct record *record, uint64_t writer);
/* Copies the item, stamped with this edit, in place of any with its key. */
void record_put(struct record *record, const struct record_item *item);
/* Copies the item, which keeps its stamp. No item may have its key. */
void record_append(struct record *record, const struct record_item *item);
/* Leaves a removal, whether or not there is such an item. */
void record_remove(struct record *record, const struct record_item *key);
/* Leaves nothing, not even removals. */
void record_drop(struct record *record, enum item_kind kind, int scope);
void record_drop_item(struct record *record, struct record_item *item);
/* Makes what the edit has added visible. It can go on. Returns whether it has changed anything. */
bool record_end(struct record *record);
