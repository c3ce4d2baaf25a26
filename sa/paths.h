/* PathRecord. */
#pragma once

#include "sa/query.h"

/* Get and GetTable. A Get allocates nothing, and looks at the two ends and their routes only. */
int paths_find(struct query *query);
