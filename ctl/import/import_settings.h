/* Imports the settings of opensm.conf that have a top-level key in weft.yaml. */
#pragma once

#include "ctl/import/import_draft.h"

void import_settings(struct draft *draft);
