#include "daemon/record/record_drains.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

static struct drains drains_in(const struct record *record)
{
	struct item_list list = { 0 };

	RECORD_FOREACH (at, record, ITEM_DRAIN, ANY_SCOPE)
		if (record->items[at].scope <= NODE_MAX_PORTS)
			item_list_add(&list, &record->items[at]);
	item_list_sort(&list);

	struct drains drains = { xcalloc(list.count, sizeof(*drains.list)), list.count,
				 list.count };

	for (size_t i = 0; i < list.count; i++) {
		struct drain *drain = &drains.list[i];

		drain->guid = list.items[i]->guid;
		drain->number = list.items[i]->scope;
		snprintf(drain->name.text, sizeof(drain->name.text), "%s",
			 list.items[i]->text ?: "");
	}
	free(list.items);
	return drains;
}

void record_drains_follow(struct record_drains *drain_items)
{
	if (drain_items->serial == drain_items->keeper->serial)
		return;
	drain_items->serial = drain_items->keeper->serial;

	struct drains drains = drains_in(&drain_items->keeper->record);

	if (drain_items->sweep && !drains_equal(&drains, &drain_items->drains))
		sweep_request_replan(drain_items->sweep);
	free(drain_items->drains.list);
	drain_items->drains = drains;
}

void record_drains_release(struct record_drains *drain_items)
{
	free(drain_items->drains.list);
}

void record_drains_add(struct record_drains *drain_items, const struct drain *drain)
{
	struct record draft = record_keeper_begin(drain_items->keeper);
	struct label name = drain->name;
	struct record_item item = { ITEM_DRAIN, .scope = drain->number, drain->guid,
				    .text = name.text };

	RECORD_FOREACH (at, &draft, ITEM_DRAIN, ANY_SCOPE)
		item.position = MAX(item.position, draft.items[at].position + 1);
	record_put(&draft, &item);
	record_keeper_apply(drain_items->keeper, &draft);
	record_drains_follow(drain_items);
}

void record_drains_remove(struct record_drains *drain_items, size_t index)
{
	struct record draft = record_keeper_begin(drain_items->keeper);
	const struct drain *drain = &drain_items->drains.list[index];

	record_remove(&draft, &(struct record_item){ ITEM_DRAIN, .scope = drain->number,
						     .guid = drain->guid });
	record_keeper_apply(drain_items->keeper, &draft);
	record_drains_follow(drain_items);
}
