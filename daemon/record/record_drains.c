#include "daemon/record/record_drains.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

/* Appends the record's items of that kind. A disabled port that is drained too is left out. */
static void add_items(struct drains *drains, const struct record *record, enum item_kind kind)
{
	struct item_list list = { 0 };

	RECORD_FOREACH (at, record, kind, ANY_SCOPE) {
		const struct record_item *item = &record->items[at];
		struct record_item drain = { ITEM_DRAIN, .scope = item->scope, .guid = item->guid };

		if (item->scope <= NODE_MAX_PORTS &&
		    (kind == ITEM_DRAIN || (item->scope && !record_get(record, &drain))))
			item_list_add(&list, item);
	}
	item_list_sort(&list);
	GROW(drains->list, drains->capacity, drains->count + list.count);
	for (size_t i = 0; i < list.count; i++)
		drains->list[drains->count++] = drain_note_read(list.items[i], NULL);
	free(list.items);
}

void record_drains_follow(struct record_drains *drain_items)
{
	const struct record *record = &drain_items->keeper->record;
	struct drains avoided = { 0 };

	if (drain_items->serial == drain_items->keeper->serial)
		return;
	drain_items->serial = drain_items->keeper->serial;
	add_items(&avoided, record, ITEM_DRAIN);
	drains_copy(&drain_items->drains, &avoided);
	add_items(&avoided, record, ITEM_DISABLED_PORT);
	if (drain_items->sweep && !drains_equal(&avoided, &drain_items->avoided))
		sweep_request_replan(drain_items->sweep);
	free(drain_items->avoided.list);
	drain_items->avoided = avoided;
}

void record_drains_release(struct record_drains *drain_items)
{
	free(drain_items->drains.list);
	free(drain_items->avoided.list);
}

void record_drains_add(struct record_drains *drain_items, const struct drain *list,
		       const struct drain_note *notes, size_t count)
{
	static const struct drain_note blank;
	struct record draft = record_keeper_begin(drain_items->keeper);
	uint32_t position = 0;

	RECORD_FOREACH (at, &draft, ITEM_DRAIN, ANY_SCOPE)
		position = MAX(position, draft.items[at].position + 1);
	for (size_t i = 0; i < count; i++)
		drain_note_put(&draft, ITEM_DRAIN, &list[i], notes ? &notes[i] : &blank,
			       position++);
	record_keeper_apply(drain_items->keeper, &draft);
	record_drains_follow(drain_items);
}

void record_drains_remove(struct record_drains *drain_items, const struct drain *list, size_t count)
{
	struct record draft = record_keeper_begin(drain_items->keeper);

	for (size_t i = 0; i < count; i++) {
		struct record_item key = { ITEM_DRAIN, .scope = list[i].number,
					   .guid = list[i].guid };

		if (record_get(&draft, &key))
			record_remove(&draft, &key);
	}
	record_keeper_apply(drain_items->keeper, &draft);
	record_drains_follow(drain_items);
}
