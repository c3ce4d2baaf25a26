/*
 * Reports the managers that the record lists and that do not answer. One whose process has ended is
 * only a notice at first, so that a restart raises no alarm.
 */
#pragma once

#include "daemon/cabling/faults.h"
#include "sweep/sweep.h"

/* Part of an inspection, after the lost switches: a manager behind one is part of that problem. */
void lost_standbys_raise(struct faults *faults, struct sweep *sweep, const struct fabric *known);
/* Returns whether the record lists the manager with that port GUID, and it does not answer. */
bool lost_standbys_has(const struct record *record, const struct sweep_status *status,
		       uint64_t guid);
