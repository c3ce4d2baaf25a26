/*
 * Writes the `qos` section of weft.yaml, from the tables in opensm.conf and the rules in
 * qos-policy.conf.
 */
#pragma once

#include "ctl/import/import_draft.h"

/* Call it after import_files(), which finds the engine and the partitions. */
void import_qos(struct draft *draft);
