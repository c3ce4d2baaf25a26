/*
 * Warnings about a partition policy that is in force, or that a reload or an edit would put in
 * force.
 */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "fabric/problems.h"

/* The warning for a policy for which policy_is_kept() is true. */
extern const char policy_kept_warning[];
/*
 * Returns a warning if an open default partition lets tenants reach each other, and otherwise NULL.
 */
const char *policy_open_warning(const struct policy *policy);
/* Whether the partition has members, none of which can talk to another. */
bool partition_lacks_full_member(const struct partition *partition);
/* Appends a warning for each likely mistake in the partition's definition. */
void partition_warn(json_t *warnings, const struct policy *policy,
		    const struct partition *partition);
/*
 * Returns a new list with all the warnings above, and those about kept keys, for a reload of
 * `config` that results in `policy`.
 */
json_t *policy_warnings(const struct policy *policy, const struct config *config);
/* Raises or clears the problems `partitions-kept` and `default-partition-open`. */
void policy_warnings_raise(struct problems *problems, const struct policy *policy,
			   const struct policy *configured);
