/*
 * Checks unicast routes and multicast trees in the emulator after every single Set, to show that a
 * drain or an undrain loses no packets.
 */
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
		/* The MLIDs that have a gap now: some member does not get some sender's packets. */
		FABRIC_MAX_MLIDS)];
	uint64_t was_silent[BITSET_WORDS(FABRIC_MAX_MLIDS)];
	/* How often an MLID had a gap, and how often that was not its first. */
	unsigned gaps, second_gaps;
	/* Sets that prolonged a gap: of other attributes, and of other MFT blocks. */
	unsigned delays, waits;
	uint32_t *copies;
	bool was_refused;
};

/* Whether the port is an adapter's, and Active. */
bool is_active_host(const struct fabric *truth, uint32_t port);
bool has_mute_switch(const struct testbed *testbed);
/* Whether the SM reports a flapping link or a mute switch. Such a testbed never converges. */
bool is_sick(const struct testbed *testbed);
/*
 * Returns a mute switch that has hosts and copies a group to several other switches, or NO_INDEX.
 * Once the tree bypasses such a switch, its hosts' packets enter the tree once for each of those
 * branches, so duplicates are unavoidable.
 */
uint32_t find_mute_fork(const struct testbed *testbed);
/* Runs the SM until it has carried out the command just given, and checks every Set. */
struct write_audit write_audit_run(struct testbed *testbed);
/*
 * Runs for `after_ns`, and then asserts that each member of each group gets exactly one copy of
 * every other member's packets.
 */
void assert_each_hears_each_once(struct testbed *testbed, uint64_t after_ns);
