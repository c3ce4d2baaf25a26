#include "daemon/record/record_duplicates.h"

#include <stdlib.h>

static struct record_item item_of(const struct duplicate *duplicate)
{
	return (struct record_item){ ITEM_DUPLICATE, duplicate->is_port_guid,
				     duplicate->facing_number, duplicate->facing_guid,
				     .number = duplicate->guid };
}

static void record_changes(struct duplicate_book *book, const struct duplicates *found)
{
	struct record draft = record_keeper_begin(book->keeper);

	for (size_t i = 0; i < book->recorded.count; i++) {
		struct record_item item = item_of(&book->recorded.list[i]);

		if (!duplicates_have(found, &book->recorded.list[i]))
			record_remove(&draft, &item);
	}
	for (size_t i = 0; i < found->count; i++) {
		struct record_item item = item_of(&found->list[i]);

		if (!duplicates_have(&book->recorded, &found->list[i]))
			record_put(&draft, &item);
	}
	record_keeper_apply(book->keeper, &draft);
}

/* Returns whether they differ from those that it had. */
static bool read_record(struct duplicate_book *book)
{
	const struct record *record = &book->keeper->record;
	struct duplicates recorded = { 0 };
	bool has_news = false;

	RECORD_FOREACH (at, record, ITEM_DUPLICATE, ANY_SCOPE) {
		const struct record_item *item = &record->items[at];
		struct duplicate duplicate = { item->guid, item->scope, item->variant,
					       item->number };

		has_news |= !duplicates_have(&book->recorded, &duplicate);
		duplicates_put(&recorded, &duplicate);
	}
	has_news |= recorded.count != book->recorded.count;
	free(book->recorded.list);
	book->recorded = recorded;
	book->serial = book->keeper->serial;
	return has_news;
}

bool duplicate_book_follow(struct duplicate_book *book)
{
	const struct duplicates *found = sweep_duplicates(book->sweep);

	if (book->changes != found->changes && sweep_status(book->sweep)->state == SM_MASTER) {
		record_changes(book, found);
		book->changes = found->changes;
	}
	if (book->serial == book->keeper->serial || !read_record(book))
		return false;
	sweep_set_duplicates(book->sweep, &book->recorded);
	book->changes = found->changes;
	return true;
}

void duplicate_book_release(struct duplicate_book *book)
{
	free(book->recorded.list);
}
