/* The rules of a qos-policy.conf, as SLs for services and partitions. */
#pragma once

#include "ctl/import/import_draft.h"

/* Adds to the lists of `qos`, and notes each rule that has no place there. */
void import_policy(struct draft *draft, struct qos *qos);
