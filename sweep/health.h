/* What discovery's findings say about sick hardware that still works. */
#pragma once

#include "sweep/survey.h"

/* Raises or ends the problem of a link that is narrower or slower than both its ends allow. */
void health_check_link(struct survey *survey, uint32_t index);
/* Whether the port runs below the best that it offers. If not, its link needs no such check. */
bool health_is_below_best(const struct survey *survey, uint32_t index);
