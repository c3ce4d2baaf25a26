/* Puts a standby's copy into the SA's tables, when it has become master. */
#pragma once

#include "sa/image.h"
#include "sa/internal.h"

/*
 * Replaces all groups, aliases, services and subscriptions, after the first view with a plan.
 * Records that make no sense, or name a port that is gone or has restarted, are left out. Without
 * `knows_keys`, the view does not yet show who is in which partition, and later ones will prune.
 */
void image_install(struct sa *sa, const struct image_copy *copy, bool knows_keys);
