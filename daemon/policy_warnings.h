/* What an administrator must be told of a policy that is in force, or would be. */
#pragma once

#include "config/policy.h"
#include "util/problems.h"

/* For a policy of which policy_is_kept() holds. */
extern const char policy_kept_warning[];
/* Says that tenants can reach each other, and what to do; NULL if the policy keeps them apart. */
const char *policy_open_warning(const struct policy *policy);
/* Raises or ends both as problems. */
void policy_warnings_raise(struct problems *problems, const struct policy *policy,
			   const struct policy *configured);
