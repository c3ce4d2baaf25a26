/*
 * Reports links that work, but not at the speed or width that both their ends allow. Many fabrics
 * are built that way, with older cables or split ports, and PortInfo does not tell a cable's grade.
 * So a slow link is a problem only if it was faster before, or if links like it are faster.
 */
#pragma once

#include "sweep/survey.h"

/* Judges the links again, if some port's `rate_is_stale` is set or a reported link has gone. */
void link_health_check(struct survey *survey);
/* A check waits while it is still unknown which links run at FDR10. This makes up for it. */
void link_health_resume(struct survey *survey);

/* Adds a width and speed that are no problem for the link at that port of that node. */
void accepted_rates_add(struct accepted_rates *rates, uint64_t node_guid, unsigned number,
			unsigned width, unsigned speed);
/* Replaces the accepted rates, and takes over what `rates` holds. */
void link_health_accept(struct survey *survey, struct accepted_rates *rates);
