/* Reports links that work, but not at the speed or width that both their ends allow. */
#pragma once

#include "sweep/survey.h"

/* Raises or ends the problem of a link that does not run at the best that both its ends allow. */
void link_health_check_link(struct survey *survey, uint32_t index);
/*
 * Whether the port runs at another speed or width than its own best. If not, its link needs no
 * check.
 */
bool link_health_is_off_best(const struct survey *survey, uint32_t index);
