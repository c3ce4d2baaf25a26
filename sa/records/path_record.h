/* PathRecord: the LIDs, P_Key, SL, MTU and rate with which one endpoint reaches another. */
#pragma once

#include "sa/query.h"

/*
 * Answers Get and GetTable. A Get allocates nothing, and reads only the two ends and their routes.
 * Both functions may return SA_UNFINISHED.
 */
int path_record_find(struct query *query);
/* Adds at most `limit` paths between two GIDs to the table. It does not use cursor.outer. */
int path_record_between(struct query *query, const uint8_t *sgid, const uint8_t *dgid,
			uint32_t limit);
