/* How the sweep is doing, for those who report on it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The values are SMInfo's. */
enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };

struct sweep_status {
	enum sm_state state;
	char reason[400]; /* Why we are in it, in printable words; may be empty for a master. */
	bool subnet_up; /* Master, and all is programmed and Active but what problems name. */
	const char *phase; /* "idle" between sweeps. */
	uint64_t sweeps; /* How many have finished. */
	uint64_t last_sweep_us; /* How long the last one took. */
	uint64_t smp_gets, smp_sets, smp_timeouts;
};

static inline const char *sm_state_name(enum sm_state state)
{
	return state == SM_MASTER ? "master" : state == SM_STANDBY ? "standby" : "discovering";
}
