#include "fabric/guid2lid.h"

#include <stdlib.h>

#include "util/alloc.h"

const struct lid_lease *lid_book_find(const struct lid_book *book, uint64_t port_guid)
{
	uint32_t at = guid_map_get(&book->by_guid, port_guid);

	return at == NO_INDEX ? NULL : &book->leases[at];
}

void lid_book_set(struct lid_book *book, const struct lid_lease *lease)
{
	uint32_t at = guid_map_get(&book->by_guid, lease->port_guid);
	struct host_place place =
		at == NO_INDEX ? (struct host_place){ 0 } : book->leases[at].place;

	if (at == NO_INDEX) {
		at = book->count++;
		GROW(book->leases, book->capacity, book->count);
		guid_map_set(&book->by_guid, lease->port_guid, at);
	} else if (book->leases[at].lid == lease->lid && book->leases[at].lmc == lease->lmc &&
		   book->leases[at].left == lease->left) {
		return;
	}
	book->leases[at] = *lease;
	book->leases[at].place = place;
	book->changed = true;
	book->agreed = 0;
}

void lid_book_set_place(struct lid_book *book, uint64_t port_guid, struct host_place place)
{
	uint32_t at = guid_map_get(&book->by_guid, port_guid);

	if (at == NO_INDEX || (book->leases[at].place.switch_guid == place.switch_guid &&
			       book->leases[at].place.number == place.number))
		return;
	book->leases[at].place = place;
	book->places_changed = true;
}

void lid_book_remove(struct lid_book *book, uint64_t port_guid)
{
	uint32_t at = guid_map_get(&book->by_guid, port_guid);

	if (at == NO_INDEX)
		return;
	book->leases[at] = book->leases[--book->count];
	guid_map_set(&book->by_guid, book->leases[at].port_guid, at);
	guid_map_remove(&book->by_guid, port_guid);
	book->changed = true;
	book->agreed = 0;
}

void lid_book_release(struct lid_book *book)
{
	guid_map_clear(&book->by_guid);
	free(book->leases);
	*book = (struct lid_book){ 0 };
}
