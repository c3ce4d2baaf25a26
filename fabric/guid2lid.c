#include "fabric/guid2lid.h"

#include <stdlib.h>

#include "util/alloc.h"

const struct lid_lease *guid2lid_find(const struct guid2lid *guid2lid, uint64_t port_guid)
{
	uint32_t at = guid_map_get(&guid2lid->by_guid, port_guid);

	return at == NO_INDEX ? NULL : &guid2lid->leases[at];
}

void guid2lid_set(struct guid2lid *guid2lid, const struct lid_lease *lease)
{
	uint32_t at = guid_map_get(&guid2lid->by_guid, lease->port_guid);
	struct host_place place =
		at == NO_INDEX ? (struct host_place){ 0 } : guid2lid->leases[at].place;

	if (at == NO_INDEX) {
		at = guid2lid->count++;
		GROW(guid2lid->leases, guid2lid->capacity, guid2lid->count);
		guid_map_set(&guid2lid->by_guid, lease->port_guid, at);
	} else if (guid2lid->leases[at].lid == lease->lid &&
		   guid2lid->leases[at].lmc == lease->lmc &&
		   guid2lid->leases[at].left == lease->left) {
		return;
	}
	guid2lid->leases[at] = *lease;
	guid2lid->leases[at].place = place;
	guid2lid->changed = true;
	guid2lid->agreed = 0;
}

void guid2lid_set_place(struct guid2lid *guid2lid, uint64_t port_guid, struct host_place place)
{
	uint32_t at = guid_map_get(&guid2lid->by_guid, port_guid);

	if (at == NO_INDEX || (guid2lid->leases[at].place.switch_guid == place.switch_guid &&
			       guid2lid->leases[at].place.number == place.number))
		return;
	guid2lid->leases[at].place = place;
	guid2lid->places_changed = true;
}

void guid2lid_remove(struct guid2lid *guid2lid, uint64_t port_guid)
{
	uint32_t at = guid_map_get(&guid2lid->by_guid, port_guid);

	if (at == NO_INDEX)
		return;
	guid2lid->leases[at] = guid2lid->leases[--guid2lid->count];
	guid_map_set(&guid2lid->by_guid, guid2lid->leases[at].port_guid, at);
	guid_map_remove(&guid2lid->by_guid, port_guid);
	guid2lid->changed = true;
	guid2lid->agreed = 0;
}

void guid2lid_release(struct guid2lid *guid2lid)
{
	guid_map_clear(&guid2lid->by_guid);
	free(guid2lid->leases);
	*guid2lid = (struct guid2lid){ 0 };
}
