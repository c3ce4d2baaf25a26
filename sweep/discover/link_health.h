/* What discovery's findings say about sick hardware that still works. */
#pragma once

#include "sweep/survey.h"

/* Raises or ends the problem of a link that does not run at the best that both its ends allow. */
void link_health_check_link(struct survey *survey, uint32_t index);
/* Whether the port runs at other than the best that it offers. If not, it needs no such check. */
bool link_health_is_off_best(const struct survey *survey, uint32_t index);
