/* Where P_Keys go in a port's table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pkey_layout {
	uint16_t *table;
	size_t capacity;
	size_t fresh; /* No slot from here on has ever held a key. */
	bool in_service; /* Queue pairs may hold its indexes. */
};

/*
 * Makes the table hold `keys` and nothing else, the first of them at index 0: IPoIB's parent
 * interface and most programs use that. In service, no other key that stays changes its index,
 * unless it had index 0, and a new one takes a slot that was never used before one that was.
 * Otherwise the keys are laid out in their order. Returns how many did not fit.
 */
size_t pkey_layout_apply(struct pkey_layout *layout, const uint16_t *keys, size_t count);
