/* The M_Key, and those before it, which ports may still hold. No key appears in an error. */
#pragma once

#include <stdint.h>

#include "store/store.h"

enum { KEY_HISTORY_EARLIER = 8 };

/* Starts zeroed. */
struct key_history {
	uint64_t current; /* 0 for none. */
	uint64_t earlier[KEY_HISTORY_EARLIER]; /* The latest first; none is 0 or the current one. */
	size_t earlier_count;
};

/* These accept a NULL store, and return 0 or a negative errno. */
int key_history_load(struct key_history *history, struct store *store, struct error *err);
/* Makes `key` the current one, and waits until that is stored. A failure changes nothing. */
int key_history_advance(struct key_history *history, uint64_t key, struct store *store,
			struct error *err);
