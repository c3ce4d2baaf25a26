/* What can be judged only when all of a link, or of a switch, has been read. */
#pragma once

#include "sweep/survey.h"

/* Drops the nodes that cannot be used, and reports silent nodes and slow links. Sends nothing. */
void discover_finish(struct survey *survey);
