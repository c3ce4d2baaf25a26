/* A seeded run with two or three SMs, which are killed, stalled, unplugged and split apart. */
#pragma once

#include "tests/soak/harness/testbed.h"

/*
 * Adds SMs to a testbed that has not run yet, injects faults into them and the fabric, and applies
 * the checks of harness/multi_sm.h and master_faults.h. `config_rng` is the state of the generator
 * before random_faults_config() drew the first SM's settings, so that the other SMs get the same
 * settings. Returns 0, or -EINVAL with the failure in `err`.
 */
int multi_sm_run(struct testbed *testbed, struct rng config_rng, struct error *err);
