/*
 * Imports the routing engine, and the settings of opensm.conf that name a file for weftd to read.
 */
#pragma once

#include "ctl/import/import_draft.h"

/* Sets the draft's `engine` and `partitions`. The draft's `has_qos` must be set already. */
void import_files(struct draft *draft);
