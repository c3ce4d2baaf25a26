/* The `qos` section, from the tables in opensm.conf and the rules in qos-policy.conf. */
#pragma once

#include "ctl/import/import_draft.h"

/* Follows import_files(). */
void import_qos(struct draft *draft);
