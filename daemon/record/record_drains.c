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

void drain_book_follow(struct drain_book *book)
{
	book->is_failing = book->keeper->autosave.is_failing;
	if (book->is_failing)
		book->failure = book->keeper->autosave.failure;
	if (book->serial == book->keeper->serial)
		return;
	book->serial = book->keeper->serial;

	struct drains drains = drains_in(&book->keeper->record);

	if (book->sweep && !drains_equal(&drains, &book->drains))
		sweep_request_steering(book->sweep);
	free(book->drains.list);
	book->drains = drains;
}

void drain_book_release(struct drain_book *book)
{
	free(book->drains.list);
}

void drain_book_add(struct drain_book *book, const struct drain *drain)
{
	struct record draft = record_keeper_begin(book->keeper);
	struct label name = drain->name;
	struct record_item item = { ITEM_DRAIN, .scope = drain->number, drain->guid,
				    .text = name.text };

	RECORD_FOREACH (at, &draft, ITEM_DRAIN, ANY_SCOPE)
		item.position = MAX(item.position, draft.items[at].position + 1);
	record_put(&draft, &item);
	record_keeper_apply(book->keeper, &draft);
	drain_book_follow(book);
}

void drain_book_remove(struct drain_book *book, size_t index)
{
	struct record draft = record_keeper_begin(book->keeper);
	const struct drain *drain = &book->drains.list[index];

	record_remove(&draft, &(struct record_item){ ITEM_DRAIN, .scope = drain->number,
						     .guid = drain->guid });
	record_keeper_apply(book->keeper, &draft);
	drain_book_follow(book);
}

bool drain_book_is_saving(const struct drain_book *book)
{
	return autosave_is_pending(&book->keeper->autosave);
}
