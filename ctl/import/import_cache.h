/* OpenSM's guid2lid and guid2mkey, into a state directory. */
#pragma once

#include "ctl/import/import_draft.h"

/* Adds to the state, and changes nothing that it holds. Writes nothing if a file is refused. */
void import_cache(struct draft *draft, const char *cache_dir, const char *state_dir);
