/* PathRecord. */
#pragma once

#include "sa/query.h"

/*
 * Get and GetTable. A Get allocates nothing, and looks at the two ends and their routes only. Both
 * calls may return SA_UNFINISHED.
 */
int path_record_find(struct query *query);
/* Adds at most `limit` paths between two GIDs to a table. Leaves the cursor's `outer` alone. */
int path_record_between(struct query *query, const uint8_t *sgid, const uint8_t *dgid,
			uint32_t limit);
