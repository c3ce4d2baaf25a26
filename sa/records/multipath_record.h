/* MultiPathRecord: the paths from any of several ports to any of several others. */
#pragma once

#include "sa/query.h"

/* GetMulti. It turns the query into one for PathRecords, and may return SA_UNFINISHED. */
int multipath_record_find(struct query *query);
