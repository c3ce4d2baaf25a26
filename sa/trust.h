/* What a request's SM_Key proves about its sender. */
#pragma once

#include "sa/query.h"

enum trust { TRUST_REFUSED, TRUST_NONE, TRUST_GRANTED };

/* TRUST_REFUSED for a key that is neither 0, the well-known one nor ours: it gets no answer. */
enum trust trust_of(const struct query *query);
/* Whether the requester is our own port, or that of a manager that the election recognises. */
bool comes_from_manager(const struct query *query);

bool query_may_act_for(const struct query *query, uint32_t endpoint);
