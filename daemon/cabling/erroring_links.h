/*
 * Keeps the links that have the problem link-errors among the faults. A new master has no rates
 * until its second reading of the counters, so it takes the problems over from there.
 */
#pragma once

#include "daemon/cabling/faults.h"
#include "sweep/perfmgr/perfmgr.h"

/* Call it before a master's first inspection. */
void erroring_links_resume(const struct faults *faults, struct perfmgr *perfmgr,
			   const struct fabric *live);
/* Part of an inspection. */
void erroring_links_note(struct faults *faults, const struct fabric *known);
/* Notes whether the link at that port of the view loses packets, if it is among the faults. */
void erroring_links_note_losses(struct faults *faults, const struct fabric *live, uint32_t port,
				bool loses_packets);
