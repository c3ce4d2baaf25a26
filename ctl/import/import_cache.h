/* Imports OpenSM's guid2lid and guid2mkey into weft's state directory. */
#pragma once

#include "ctl/import/import_draft.h"

/*
 * Only adds to the state: no existing entry is changed. Nothing is written if either file is
 * refused.
 */
void import_cache(struct draft *draft, const char *cache_dir, const char *state_dir);
