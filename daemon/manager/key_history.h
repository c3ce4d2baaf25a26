/* Keeps the keys, and the M_Keys before them, in the store. No key appears in an error. */
#pragma once

#include "config/settings.h"
#include "store/key_file.h"
#include "store/store.h"

/* Accepts a NULL store. Returns 0 or a negative errno. */
int key_history_load(struct key_history *history, struct store *store, struct error *err);
/* Makes the configured keys the current ones. Returns whether that is a change, to be stored first.
 */
bool key_history_advance(struct key_history *history, const struct config *config);
struct store_write *key_history_write(const struct key_history *history);
