/*
 * Decides at which index of a port's P_Key table each key goes. Queue pairs refer to keys by index,
 * so a key that is in use must not move.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pkey_layout {
	uint16_t *table;
	size_t capacity;
	size_t fresh; /* No slot from here on has ever held a key. */
	bool in_service; /* Queue pairs may be using the table's indices. */
};

/*
 * Makes the table hold `keys` and nothing else. The first key goes to index 0, which IPoIB's parent
 * interface (Linux, ipoib_ib.c) and most programs use.
 *
 * In service, every other key that stays keeps its index, unless it had index 0. A new key takes a
 * slot that was never used, if there is one. Out of service, the keys are laid out in their order.
 * Returns how many keys did not fit.
 */
size_t pkey_layout_apply(struct pkey_layout *layout, const uint16_t *keys, size_t count);
