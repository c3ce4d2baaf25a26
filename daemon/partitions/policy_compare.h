/* Compares partition policies. These functions have no side effects. */
#pragma once

#include "config/policy.h"

/* Finds a partition by name, ignoring case. Returns NULL if there is none. */
const struct partition *policy_find_name(const struct policy *policy, const char *name);
bool partition_members_equal(const struct partition *a, const struct partition *b);
/* Compares everything except the members and the origin. */
bool partition_settings_equal(const struct partition *a, const struct partition *b);
/* Also compares the order of the partitions, and their origins. */
bool policies_equal(const struct policy *a, const struct policy *b);
/* Describes the first difference, or returns NULL if there is none. The caller frees the text. */
char *policy_difference(const struct policy *ours, const struct policy *masters);
