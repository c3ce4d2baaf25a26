/* Judges unicast routes and multicast trees on the emulator, after every single write. */
#pragma once

#include "tests/soak/harness/scenario.h"

enum { DEFAULT_PKEY = 0xffff };

/* What was seen during one drain or undrain. */
struct write_audit {
	struct sim_observer observer;
	struct testbed *testbed;
	bool *was_lost; /* By pair of ports, before the first write. */
	uint32_t fork; /* See find_mute_fork(). */
	unsigned writes, most_lost_pairs, duplicates, loops;
	uint64_t silent[BITSET_WORDS(
		FABRIC_MAX_MLIDS)]; /* Groups of which a member misses a sender. */
	uint64_t was_silent[BITSET_WORDS(FABRIC_MAX_MLIDS)];
	unsigned gaps, second_gaps; /* Times that a group fell silent, and did so again. */
	/* Writes while one was silent: of other tables, and of other multicast blocks. */
	unsigned delays, waits;
	uint32_t *copies;
	bool was_refused;
};

/* An adapter's port that is Active. */
bool is_active_host(const struct fabric *truth, uint32_t port);
bool has_mute_switch(const struct testbed *testbed);
/* A world with a sick link or switch never counts as converged. */
bool is_sick(const struct testbed *testbed);
/*
 * A mute switch with hosts that copies a group to several other switches, or NO_INDEX. With the
 * trees going round it, what its own hosts send arrives once by each of those.
 */
uint32_t find_mute_fork(const struct testbed *testbed);
/* Lets the manager carry out what it has just been told. */
struct write_audit write_audit_run(struct testbed *testbed);
/* Runs for `after_ns`, and then asserts that every member hears every other exactly once. */
void assert_each_hears_each_once(struct testbed *testbed, uint64_t after_ns);
