/* What a group that a join creates will be like. */
#pragma once

#include "sa/query.h"
#include "sa/records/capacity.h"
#include "util/error.h"

/* What all hosts can do, worked out once for a view. Zero it when the view or config changes. */
struct common_capacity {
	struct capacity capacity;
	uint32_t rate_codes;
};

/*
 * The MGID that a join by `guid` means: its own or, for 0, one that we assign. A repeated request
 * gets the same one again.
 */
void new_group_mgid(const struct query *query, uint64_t guid, uint8_t mgid[GID_SIZE]);

/*
 * For a first member at `port`. Returns SA_OK with the parameters that come nearest to the request,
 * which the caller has yet to match against it; or a status, with the reason in `why`.
 */
int new_group_params(const struct query *query, uint32_t port, struct common_capacity *common,
		     const uint8_t mgid[GID_SIZE], struct group_params *params, struct error *why);
