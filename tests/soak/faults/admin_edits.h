/*
 * A seeded run in which an administrator edits partitions and drains on whichever of two or three
 * SMs is master. Meanwhile SMs stall and crash, the fabric splits, the power fails, and a stray,
 * unconfigured SM comes and goes. No port may regain a P_Key whose removal was acknowledged. No
 * acknowledged edit may be lost while an SM that stored the edit is alive.
 */
#pragma once

#include "tests/soak/harness/testbed.h"

struct fabric *admin_edits_fabric(struct rng *rng);
/* `testbed` has a fabric from admin_edits_fabric(), and has not run. Returns 0 or -EINVAL. */
int admin_edits_run(struct testbed *testbed, struct error *err);
