/* A world that is small enough to be brought up for every input. */
#pragma once

#include "tests/soak/harness/world.h"

/* The bits of a setup. */
enum {
	STAGE_SHAPE = 3, /* A tree, a smaller tree, a ring, or two hosts back to back. */
	STAGE_LMC = 4,
	STAGE_MIXED_DEVICES = 8,
	STAGE_KEYS = 16, /* An M_Key, and STAGE_SA_KEY. */
	STAGE_TENANTS = 32, /* Partitions 1 and 2 beside the default one. */
	STAGE_COLD = 64, /* The manager has not run yet. */
};

enum { STAGE_SA_KEY = 0x5a };

/* The caller owns each result. */
struct config *stage_config(uint8_t setup);
struct world *stage_create(uint8_t setup);
/* Runs until the manager is between sweeps. It is a finding if that never happens. */
void stage_settle(struct world *world);
