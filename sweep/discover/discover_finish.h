/* The checks that need both ends of a link, or all ports of a switch, to have been read. */
#pragma once

#include "sweep/survey.h"

/* Drops the nodes that cannot be used, and reports silent nodes and slow links. Sends nothing. */
void discover_finish(struct survey *survey);
