#include "store/record.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

static struct record_item copy_item(const struct record_item *item)
{
	struct record_item copy = *item;

	copy.text = item->text ? xstrdup(item->text) : NULL;
	return copy;
}

struct record record_copy(const struct record *record)
{
	struct record copy = *record;

	copy.capacity = record->count;
	copy.items = xcalloc(record->count, sizeof(*copy.items));
	for (size_t i = 0; i < record->count; i++)
		copy.items[i] = copy_item(&record->items[i]);
	copy.version = xmemdup(record->version, record->writer_count, sizeof(*copy.version));
	return copy;
}

void record_release(struct record *record)
{
	for (size_t i = 0; i < record->count; i++)
		free(record->items[i].text);
	free(record->items);
	free(record->version);
	*record = (struct record){ 0 };
}

/* Versions */

/* Returns the writer's index in the version vector, or the index at which to insert it. */
static size_t writer_index(const struct record *record, uint64_t writer)
{
	size_t low = 0, high = record->writer_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (record->version[middle].writer < writer)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t record_edits_seen(const struct record *record, uint64_t writer)
{
	size_t at = writer_index(record, writer);

	return at < record->writer_count && record->version[at].writer == writer
		       ? record->version[at].count
		       : 0;
}

bool record_has_seen(const struct record *record, struct stamp stamp)
{
	return stamp.count <= record_edits_seen(record, stamp.writer);
}

static bool has_edits_unseen_by(const struct record *record, const struct record *other)
{
	for (size_t i = 0; i < record->writer_count; i++)
		if (!record_has_seen(other, record->version[i]))
			return true;
	return false;
}

enum record_order record_order(const struct record *a, const struct record *b)
{
	if (has_edits_unseen_by(a, b))
		return has_edits_unseen_by(b, a) ? RECORD_DIVERGED : RECORD_NEWER;
	return has_edits_unseen_by(b, a) ? RECORD_OLDER : RECORD_SAME;
}

void record_see(struct record *record, struct stamp stamp)
{
	size_t at = writer_index(record, stamp.writer);

	if (record_has_seen(record, stamp))
		return;
	if (!record_edits_seen(record, stamp.writer)) {
		record->version =
			xreallocarray(record->version, record->writer_count + 1, sizeof(stamp));
		memmove(record->version + at + 1, record->version + at,
			(record->writer_count++ - at) * sizeof(stamp));
	}
	record->version[at] = stamp;
}

/* Reading */

int record_compare_keys(const struct record_item *a, const struct record_item *b)
{
	if (a->kind != b->kind)
		return a->kind - b->kind;
	if (a->scope != b->scope)
		return a->scope - b->scope;
	if (a->variant != b->variant)
		return a->variant - b->variant;
	return (a->guid > b->guid) - (a->guid < b->guid);
}

bool record_values_equal(const struct record_item *a, const struct record_item *b)
{
	return a->is_removed == b->is_removed && a->level == b->level && a->number == b->number &&
	       !strcmp(a->text ?: "", b->text ?: "");
}

/* Returns the index of the item with that key, or the index at which to insert it. */
static size_t item_index(const struct record *record, const struct record_item *key)
{
	size_t low = 0, high = record->sorted;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (record_compare_keys(&record->items[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct record_item *slot_of(const struct record *record, const struct record_item *key)
{
	size_t at = item_index(record, key);

	return at < record->sorted && !record_compare_keys(&record->items[at], key)
		       ? &record->items[at]
		       : NULL;
}

struct record_item *record_find(const struct record *record, const struct record_item *key)
{
	struct record_item *item = slot_of(record, key);

	return item && !item->is_purged ? item : NULL;
}

struct record_item *record_get(const struct record *record, const struct record_item *key)
{
	struct record_item *item = record_find(record, key);

	return item && !item->is_removed ? item : NULL;
}

static size_t first_of(const struct record *record, enum item_kind kind, int scope)
{
	return item_index(record, &(struct record_item){ kind, .scope = scope < 0 ? 0 : scope });
}

static bool is_of(const struct record *record, size_t at, enum item_kind kind, int scope)
{
	return at < record->sorted && record->items[at].kind == kind &&
	       (scope == ANY_SCOPE || record->items[at].scope == scope);
}

size_t record_next(const struct record *record, enum item_kind kind, int scope, size_t at)
{
	for (at = at == SIZE_MAX ? first_of(record, kind, scope) : at + 1;
	     is_of(record, at, kind, scope); at++)
		if (!record->items[at].is_removed && !record->items[at].is_purged)
			return at;
	return SIZE_MAX;
}

void item_list_add(struct item_list *list, const struct record_item *item)
{
	GROW(list->items, list->capacity, list->count + 1);
	list->items[list->count++] = item;
}

static int compare_positions(const void *left, const void *right)
{
	const struct record_item *const *a = left, *const *b = right;

	if ((*a)->kind == (*b)->kind && (*a)->position != (*b)->position)
		return (*a)->position < (*b)->position ? -1 : 1;
	return record_compare_keys(*a, *b);
}

void item_list_sort(struct item_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_positions);
}

/* Editing */

struct record record_begin(const struct record *record, uint64_t writer)
{
	struct record draft = record_copy(record);

	draft.edit = (struct stamp){ writer, record_edits_seen(record, writer) + 1 };
	draft.is_changed = false;
	return draft;
}

void record_append(struct record *record, const struct record_item *item)
{
	struct record_item copy = copy_item(item);
	bool is_in_order = record->sorted == record->count &&
			   (!record->count ||
			    record_compare_keys(&record->items[record->count - 1], item) < 0);

	GROW(record->items, record->capacity, record->count + 1);
	record->items[record->count++] = copy;
	record->sorted += is_in_order;
}

void record_put(struct record *record, const struct record_item *item)
{
	struct record_item stamped = *item, *slot = slot_of(record, item);

	stamped.stamp = record->edit;
	stamped.is_purged = false;
	record->is_changed = true;
	if (!slot) {
		record_append(record, &stamped);
		return;
	}
	stamped = copy_item(&stamped);
	free(slot->text);
	*slot = stamped;
}

void record_remove(struct record *record, const struct record_item *key)
{
	record_put(record, &(struct record_item){ key->kind, key->variant, key->scope, key->guid,
						  .is_removed = true });
}

void record_drop_item(struct record *record, struct record_item *item)
{
	record->is_changed |= !item->is_purged;
	item->is_purged = true;
}

void record_drop(struct record *record, enum item_kind kind, int scope)
{
	for (size_t at = first_of(record, kind, scope); is_of(record, at, kind, scope); at++)
		record_drop_item(record, &record->items[at]);
}

/*
 * Among added items with the same key, the highest position sorts last, and record_end() keeps that
 * item.
 */
static int compare_added(const void *left, const void *right)
{
	const struct record_item *a = left, *b = right;

	return record_compare_keys(a, b)
		       ?: (a->position > b->position) - (a->position < b->position);
}

static void sort_in_added(struct record *record)
{
	size_t old = record->sorted, added = record->count - old;

	qsort(record->items + old, added, sizeof(*record->items), compare_added);

	struct record_item *tail = xmemdup(record->items + old, added, sizeof(*tail));

	while (added) {
		struct record_item *to = &record->items[old + added - 1];

		if (old && record_compare_keys(&record->items[old - 1], &tail[added - 1]) > 0)
			*to = record->items[--old];
		else
			*to = tail[--added];
	}
	free(tail);
}

bool record_end(struct record *record)
{
	size_t kept = 0;

	if (record->sorted < record->count)
		sort_in_added(record);
	for (size_t i = 0; i < record->count; i++) {
		struct record_item *item = &record->items[i];

		if (item->is_purged ||
		    (i + 1 < record->count && !record_compare_keys(item, item + 1)))
			free(item->text);
		else
			record->items[kept++] = *item;
	}
	record->sorted = record->count = kept;
	if (record->is_changed)
		record_see(record, record->edit);
	return record->is_changed;
}
