/* The fuzzers' testbed, which is small enough to be brought up anew for every input. */
#pragma once

#include "tests/soak/harness/testbed.h"

/* The bits of a setup byte, which selects the fabric and the SM's settings. */
enum {
	SETUP_SHAPE = 3, /* A tree, a smaller tree, a ring, or two hosts back to back. */
	SETUP_LMC = 4,
	SETUP_MIXED_DEVICES = 8,
	SETUP_KEYS = 16, /* An M_Key, and SETUP_SA_KEY. */
	SETUP_TENANTS = 32, /* Partitions 1 and 2 beside the default one. */
	SETUP_COLD = 64, /* The manager has not run yet. */
};

enum { SETUP_SA_KEY = 0x5a };

/* The caller owns each result. */
struct config *fuzz_testbed_config(uint8_t setup);
struct testbed *fuzz_testbed_create(uint8_t setup);
/* Runs until the SM is idle between sweeps. If it never is, the fuzzer reports a finding. */
void fuzz_testbed_settle(struct testbed *testbed);
