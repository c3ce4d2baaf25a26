/* Imports the rules of OpenSM's qos-policy.conf, as SLs for ServiceIDs and for partitions. */
#pragma once

#include "ctl/import/import_draft.h"

/* Adds to the lists of `qos`, and writes a note for each rule that weft cannot express. */
void import_policy(struct draft *draft, struct qos *qos);
