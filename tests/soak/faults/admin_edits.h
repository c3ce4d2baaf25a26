/*
 * A seeded run in which an administrator edits tenants and drains at any time, on whichever of up
 * to three managers is master, through stalls, splits, crashes, power cuts and a stray manager.
 * No port may regain a key whose removal was acknowledged, and no acknowledged edit may be lost
 * while a manager that stored it lives.
 */
#pragma once

#include "tests/soak/harness/testbed.h"

struct fabric *admin_edits_fabric(struct rng *rng);
/* `world` has that fabric, and has not run yet. Returns 0, or -EINVAL and the fault. */
int admin_edits_run(struct testbed *testbed, struct error *err);
