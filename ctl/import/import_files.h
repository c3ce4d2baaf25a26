/* The settings of opensm.conf that name a file for weftd to read, and the routing engine. */
#pragma once

#include "ctl/import/import_draft.h"

/* Sets the draft's engine and partitions. Its `has_qos` must be known. */
void import_files(struct draft *draft);
