/* Keeps the M_Key and those before it in the store. No key appears in an error. */
#pragma once

#include "config/settings.h"
#include "store/key_file.h"
#include "store/store.h"

/* These accept a NULL store, and return 0 or a negative errno. */
int key_history_load(struct key_history *history, struct store *store, struct error *err);
/* Makes the configured key the current one, and waits until that is stored. A failure changes
 * nothing. */
int key_history_advance(struct key_history *history, const struct config *config,
			struct store *store, struct error *err);
