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
