/* Writes a note for each setting of opensm.conf that weft does not honour. */
#pragma once

#include "ctl/import/import_draft.h"

/* Call it last, since it covers every setting that no other step has imported. */
void import_rest(struct draft *draft);
