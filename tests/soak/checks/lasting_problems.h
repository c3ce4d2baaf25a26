/* Compares a master's lasting problems with what is truly lost in the emulator. */
#pragma once

#include "tests/soak/harness/testbed.h"

/*
 * Checks that each lasting problem is true and is reported once, and that whatever `cabling` has
 * and the manager cannot reach is covered by one. Returns 0, or -EINVAL with the failure in `err`.
 */
int lasting_problems_check(const struct testbed *testbed, const struct fabric *cabling,
			   struct error *err);
