/* The notes on what an opensm.conf asks for, and weft does not do. */
#pragma once

#include "ctl/import/import_draft.h"

/* Comes last: it is about every setting that nothing else has taken. */
void import_rest(struct draft *draft);
