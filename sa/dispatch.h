/* Passes each request to the handler for its attribute and method, by the table in dispatch.c. */
#pragma once

#include "sa/internal.h"

/* Adds records to the query. Returns an enum sa_status, SA_SILENCE or SA_UNFINISHED. */
int dispatch_query(struct sa *sa, struct query *query);
