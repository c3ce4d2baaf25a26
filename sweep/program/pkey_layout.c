#include "sweep/program/pkey_layout.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "config/policy.h"
#include "util/alloc.h"
#include "util/guid_map.h"

/* Keeps each slot whose key, with the bits in `flip` inverted, is still `waiting` for a slot. */
static void keep(struct pkey_layout *layout, bool *kept, struct guid_map *waiting, uint16_t flip)
{
	for (size_t i = 0; i < layout->capacity; i++) {
		uint16_t key = layout->table[i] ^ flip;

		if (kept[i] || guid_map_get(waiting, key) == NO_INDEX)
			continue;
		guid_map_remove(waiting, key);
		layout->table[i] = key;
		kept[i] = true;
	}
}

static bool place(struct pkey_layout *layout, uint16_t key)
{
	size_t slot = layout->fresh;

	if (slot < layout->capacity)
		layout->fresh++;
	else
		for (slot = 0; slot < layout->capacity && layout->table[slot];)
			slot++;
	if (slot < layout->capacity)
		layout->table[slot] = key;
	return slot < layout->capacity;
}

/* Room is reserved for the default P_Key, since without it a port cannot reach the SA. */
static size_t place_waiting(struct pkey_layout *layout, const struct guid_map *waiting,
			    const uint16_t *keys, size_t count)
{
	size_t left_out = 0, room = 0, defaults = 0;

	for (size_t i = 0; i < layout->capacity; i++)
		room += !layout->table[i];
	for (size_t i = 0; i < count; i++)
		defaults += (keys[i] & PKEY_DEFAULT) == PKEY_DEFAULT &&
			    guid_map_get(waiting, keys[i]) == i;
	for (size_t i = 0; i < count; i++) {
		bool is_default = (keys[i] & PKEY_DEFAULT) == PKEY_DEFAULT;

		if (guid_map_get(waiting, keys[i]) != i)
			continue;
		defaults -= is_default;
		if ((is_default || room > defaults) && place(layout, keys[i]))
			room--;
		else
			left_out++;
	}
	return left_out;
}

/*
 * A queue pair may still refer to the slot that `key` leaves, and must not find another partition
 * there. So the key that was at index 0 is placed like a new one.
 */
static void move_to_index_0(struct pkey_layout *layout, const bool *kept, uint16_t key)
{
	uint16_t displaced = layout->table[0];
	size_t slot = 0;

	while (slot < layout->capacity && layout->table[slot] != key)
		slot++;
	if (!slot || slot == layout->capacity)
		return;
	layout->table[0] = key;
	layout->table[slot] = kept[slot] ? 0 : displaced;
	if (kept[slot] && displaced)
		place(layout, displaced);
}

size_t pkey_layout_apply(struct pkey_layout *layout, const uint16_t *keys, size_t count)
{
	bool *kept = xcalloc(layout->capacity, sizeof(*kept));
	struct guid_map waiting = { 0 };

	for (size_t i = 0; i < count; i++)
		guid_map_set(&waiting, keys[i], i);
	if (layout->in_service) {
		keep(layout, kept, &waiting, 0);
		keep(layout, kept, &waiting,
		     PKEY_FULL); /* A change of membership stays in place. */
	} else {
		layout->fresh = 0;
	}
	for (size_t i = 0; i < layout->capacity; i++) {
		if (layout->in_service && layout->table[i] & PKEY_DEFAULT)
			layout->fresh = MAX(layout->fresh, i + 1);
		if (!kept[i])
			layout->table[i] = 0;
	}

	size_t left_out = place_waiting(layout, &waiting, keys, count);

	if (count && layout->capacity)
		move_to_index_0(layout, kept, keys[0]);
	guid_map_clear(&waiting);
	free(kept);
	return left_out;
}
