/* MultiPathRecord: the paths from any of several ports to any of several others. */
#pragma once

#include "sa/query.h"

/* Answers GetMulti with PathRecords. May return SA_UNFINISHED. */
int multipath_record_find(struct query *query);
