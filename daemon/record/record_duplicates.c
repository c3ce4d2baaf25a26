#include "daemon/record/record_duplicates.h"

#include <stdlib.h>

static struct record_item item_of(const struct duplicate *duplicate)
{
	return (struct record_item){ ITEM_DUPLICATE, duplicate->is_port_guid,
				     duplicate->facing_number, duplicate->facing_guid,
				     .number = duplicate->guid };
}

static void record_changes(struct record_duplicates *duplicate_items,
			   const struct duplicates *found)
{
	struct record draft = record_keeper_begin(duplicate_items->keeper);

	for (size_t i = 0; i < duplicate_items->recorded.count; i++) {
		struct record_item item = item_of(&duplicate_items->recorded.list[i]);

		if (!duplicates_have(found, &duplicate_items->recorded.list[i]))
			record_remove(&draft, &item);
	}
	for (size_t i = 0; i < found->count; i++) {
		struct record_item item = item_of(&found->list[i]);

		if (!duplicates_have(&duplicate_items->recorded, &found->list[i]))
			record_put(&draft, &item);
	}
	record_keeper_apply(duplicate_items->keeper, &draft);
}

/* Updates `recorded` from the record. Returns whether the list has changed. */
static bool read_record(struct record_duplicates *duplicate_items)
{
	const struct record *record = &duplicate_items->keeper->record;
	struct duplicates recorded = { 0 };
	bool has_changed = false;

	RECORD_FOREACH (at, record, ITEM_DUPLICATE, ANY_SCOPE) {
		const struct record_item *item = &record->items[at];
		struct duplicate duplicate = { item->guid, item->scope, item->variant,
					       item->number };

		has_changed |= !duplicates_have(&duplicate_items->recorded, &duplicate);
		duplicates_put(&recorded, &duplicate);
	}
	has_changed |= recorded.count != duplicate_items->recorded.count;
	free(duplicate_items->recorded.list);
	duplicate_items->recorded = recorded;
	duplicate_items->serial = duplicate_items->keeper->serial;
	return has_changed;
}

bool record_duplicates_follow(struct record_duplicates *duplicate_items)
{
	const struct duplicates *found = sweep_duplicates(duplicate_items->sweep);

	if (duplicate_items->changes != found->changes &&
	    sweep_status(duplicate_items->sweep)->state == SM_MASTER) {
		record_changes(duplicate_items, found);
		duplicate_items->changes = found->changes;
	}
	if (duplicate_items->serial == duplicate_items->keeper->serial ||
	    !read_record(duplicate_items))
		return false;
	sweep_set_duplicates(duplicate_items->sweep, &duplicate_items->recorded);
	duplicate_items->changes = found->changes;
	return true;
}

void record_duplicates_release(struct record_duplicates *duplicate_items)
{
	free(duplicate_items->recorded.list);
}
