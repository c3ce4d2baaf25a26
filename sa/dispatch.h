/* Hands a request to the code for its record. A new record is a row in the table in dispatch.c. */
#pragma once

#include "sa/internal.h"

/* Adds records to the query. Returns an enum sa_status, SA_SILENCE or SA_UNFINISHED. */
int dispatch_query(struct sa *sa, struct query *query);
