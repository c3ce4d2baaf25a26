/* A seeded run with two or three managers. */
#pragma once

#include "tests/soak/harness/testbed.h"

/*
 * Adds managers to a world that has not run yet, troubles them and the fabric, and checks what
 * tests/soak/harness/multi_sm.h and master_faults.h promise. `config_rng` is the generator from
 * which random_faults_config() drew the world's own settings, as it was before. Returns 0, or
 * -EINVAL and the fault.
 */
int multi_sm_run(struct testbed *testbed, struct rng config_rng, struct error *err);
