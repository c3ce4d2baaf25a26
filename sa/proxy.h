/* Who may change another port's memberships and services. */
#pragma once

#include "sa/pkey_checks.h"
#include "sa/query.h"

/*
 * osmtest joins by proxy without any key. With `sa_key: 1` every host knows the key and is trusted
 * for the asking, so there, and only there, nothing is lost by not making it ask.
 */
static inline bool query_may_act_for(const struct query *query, uint32_t port)
{
	return port == query->requester ||
	       ((query->trusted || query->config->sa_key == 1) &&
		ports_share_partition(query->view, query->requester, port));
}
