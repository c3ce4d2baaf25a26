/*
 * The settings that decide which other SMs and which SA requests are trusted: sm_key, sa_key and
 * allowed_managers. The struct is in util/ because config/ reads these settings, store/ saves them,
 * and neither folder may include the other.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_TRUSTED_MANAGERS = 256 };

/* A zeroed struct holds the defaults. */
struct manager_trust {
	bool has_sm_key; /* False for the default SM_Key, which is 1. */
	uint64_t sm_key, sa_key;
	uint64_t managers[MAX_TRUSTED_MANAGERS]; /* Port GUIDs; with none, any SM. */
	size_t manager_count;
};
