/* Increments of a port's error and violation counters, which saturate and never wrap. */
#pragma once

#include <sys/param.h>

#include "sim/state.h"

static inline unsigned sim_error_limit(enum sim_error error)
{
	switch (error) {
	case SIM_LINK_INTEGRITY_ERRORS:
	case SIM_BUFFER_OVERRUNS:
		return 0xf;
	case SIM_LINK_RECOVERIES:
	case SIM_LINK_DOWNED:
	case SIM_TRANSMIT_CONSTRAINT_ERRORS:
	case SIM_RECEIVE_CONSTRAINT_ERRORS:
		return 0xff;
	default:
		return 0xffff;
	}
}

static inline uint64_t sim_add_up_to(uint64_t value, uint64_t amount, uint64_t limit)
{
	return value + MIN(amount, limit - value);
}

static inline void sim_add_errors(struct sim *sim, uint32_t port, enum sim_error error,
				  uint64_t amount)
{
	uint16_t *counter = &sim->ports[port].set.errors[error];

	*counter = sim_add_up_to(*counter, amount, sim_error_limit(error));
}

static inline void sim_add_violation(struct sim *sim, uint32_t port, enum sim_violation violation)
{
	uint16_t *counter = &sim->ports[port].set.violations[violation];

	*counter = sim_add_up_to(*counter, 1, UINT16_MAX);
}
