/* Whether and how two policies differ. Pure. */
#pragma once

#include "config/policy.h"

/* Ignores letter case. NULL if there is none. */
const struct partition *policy_find_name(const struct policy *policy, const char *name);
bool partition_members_equal(const struct partition *a, const struct partition *b);
/* All but the members and the origin. */
bool partition_settings_equal(const struct partition *a, const struct partition *b);
/* In order and origins too. */
bool policies_equal(const struct policy *a, const struct policy *b);
/* The first difference in words, for the caller to free; NULL if there is none. */
char *policy_difference(const struct policy *ours, const struct policy *masters);
