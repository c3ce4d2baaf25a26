/* The end of a discovery: what can be judged only when everything has been read. */
#pragma once

#include "sweep/survey.h"

/* Drops the nodes that cannot be used, and reports silent nodes and slow links. Sends nothing. */
void closing_run(struct survey *survey);
