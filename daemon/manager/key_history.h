/*
 * Keeps the stored keys in step with the configuration. Earlier M_Keys are kept too, because a port
 * may still have one. No error message contains a key.
 */
#pragma once

#include "config/settings.h"
#include "store/key_file.h"
#include "store/store.h"

/* Accepts a NULL store. Returns 0 or a negative errno. */
int key_history_load(struct key_history *history, struct store *store, struct error *err);
/*
 * Makes the configured keys the current ones. Returns true if that is a change, which must be
 * stored before the keys are used.
 */
bool key_history_advance(struct key_history *history, const struct config *config);
struct store_write *key_history_write(const struct key_history *history);
