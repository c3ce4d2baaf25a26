/* Whether a request is trusted, by its SM_Key, and what its sender may then do. */
#pragma once

#include "sa/query.h"

enum trust { TRUST_REFUSED, TRUST_NONE, TRUST_GRANTED };

/*
 * Returns TRUST_REFUSED for a key that is not 0, the well-known key or ours. Such a request gets no
 * answer (IBA C15-0.1.5).
 */
enum trust trust_of(const struct query *query);
/* Whether the requester is our own port, or that of a manager that the election recognises. */
bool comes_from_manager(const struct query *query);

/* Whether the requester may change the memberships and services of that endpoint. */
bool query_may_act_for(const struct query *query, uint32_t endpoint);
