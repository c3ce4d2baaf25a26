/* The settings that say whom a manager trusts, as they are configured and stored. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_TRUSTED_MANAGERS = 256 };

/* Zeroed, they are the defaults. */
struct manager_trust {
	bool has_sm_key; /* Other than the well-known one. */
	uint64_t sm_key, sa_key;
	uint64_t managers[MAX_TRUSTED_MANAGERS];
	size_t manager_count;
};
