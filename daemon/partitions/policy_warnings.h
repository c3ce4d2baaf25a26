/* What an administrator must be told of a policy that is in force, or would be. */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "util/problems.h"

/* For a policy of which policy_is_kept() holds. */
extern const char policy_kept_warning[];
/* Says that tenants can reach each other, and what to do; NULL if the policy keeps them apart. */
const char *policy_open_warning(const struct policy *policy);
/* Appends a sentence for each way in which a tenant is unlikely to be what was meant. */
void partition_warn(json_t *warnings, const struct policy *policy,
		    const struct partition *partition);
/* All of the above and a kept M_Key, as a new list, for a reload of `config` that leads to
 * `policy`. */
json_t *policy_warnings(const struct policy *policy, const struct config *config);
/* Raises or ends the first two as problems. */
void policy_warnings_raise(struct problems *problems, const struct policy *policy,
			   const struct policy *configured);
