/* Chooses the MGID and the parameters of a multicast group that a join creates. */
#pragma once

#include "sa/query.h"
#include "sa/records/capacity.h"
#include "util/error.h"

/*
 * The MTU, rate and rate codes that all hosts support. It is computed once for a view; zero it when
 * the view or the configuration changes.
 */
struct common_capacity {
	struct capacity capacity;
	uint32_t rate_codes;
};

/*
 * The MGID that a join by `guid` refers to: the one in the request or, if that is 0, one that the
 * SA assigns. A repeated request is assigned the same MGID again.
 */
void new_group_mgid(const struct query *query, uint64_t guid, uint8_t mgid[GID_SIZE]);

/* Whether the request has all the components that are needed to create a group. */
bool new_group_is_described(const struct query *query);

/*
 * Chooses the parameters for a first member behind `port`. Returns SA_OK with those that come
 * nearest to the request, which the caller must still match against the request. Otherwise returns
 * a status, with the reason in `why`.
 */
int new_group_params(const struct query *query, uint32_t port, struct common_capacity *common,
		     const uint8_t mgid[GID_SIZE], struct group_params *params, struct error *why);
