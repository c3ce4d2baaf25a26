/* How the sweep is doing, for those who report on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric/drains.h"
#include "sweep/histogram.h"
#include "util/error.h"

/* The values are SMInfo's. */
enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };

/* Further managers are ignored; those in allowed_managers come first. */
enum { MAX_MANAGERS = 64 };

struct manager_info {
	uint64_t guid;
	uint32_t port; /* Its index in the views. */
	uint32_t activity;
	uint8_t priority;
	enum sm_state state;
	/* For how long it has not taken the M_Key in force, and so could not write; or 0.
	 */
	uint64_t keyless_us;
};

/* A drain or an undrain that is worked out, but not made, to learn whether it would lose packets.
 */
struct drain_trial {
	struct drain drain;
	bool is_undrain;
	enum { TRIAL_PENDING, TRIAL_LOSSLESS, TRIAL_LOSSY, TRIAL_FAILED } verdict;
	struct error failure; /* Why no routes were found. */
};

struct sweep_status {
	enum sm_state state;
	char reason[400]; /* Why we are in it, in printable words. */
	bool was_brought_up; /* Since we became master, and whatever has broken since. */
	bool routing_failed; /* The last try gave no safe routes. */
	bool routes_broken; /* Some that are in force are known to lead nowhere. */
	/* Brought up and not broken: all is programmed and Active but what problems name. */
	bool subnet_up;
	bool is_idle; /* Nothing is being read, worked out or written, or waits to be. */
	bool is_repairing;
	bool has_adaptive_switch; /* It does not forward by the table that was verified. */
	bool fabric_suits_us; /* We have asked, and found neither that nor a live virtual port. */
	bool yielding; /* We take over only when no master lives, and hand over to any standby. */
	bool handing_over;
	uint8_t priority; /* As the others see it: 0 while we yield. */
	bool succeeds_another; /* When we last became master, most ports named another one. */
	const char *phase; /* In words, for people. */
	uint64_t sweeps; /* How many have finished. */
	uint64_t last_sweep_us; /* How long the last one took. */
	uint64_t longest_stall_us; /* The longest turn of the loop that runs the sweep. */
	/* A repair is a sweep that writes routes while the subnet is up. */
	struct histogram sweep_times, repair_times;
	uint64_t smp_gets, smp_sets, smp_timeouts;

	struct manager_info
		managers[MAX_MANAGERS]; /* The others that answer, and are recognised. */
	size_t manager_count;
	uint32_t master_lid; /* Whom our port names as master, while it is Active; otherwise 0. */
	/* How our port must address that master's SA. The index is not kept up while we are master.
	 */
	uint8_t master_sl;
	uint16_t default_key_index;
	uint64_t own_guid; /* Of our port; 0 until it is known. */
	/* Stands for the settings that every port has acknowledged; 0 if some port has not. */
	uint64_t settings_digest;
	/* How many calls of the sweep_request_*() of that name have been served. */
	uint64_t steered, full_sweeps, rebalances;
	uint64_t lossy_rewrites; /* Times that routes which worked had to be taken away for a while.
				  */
	uint32_t lagging_switches[2]; /* Up to two that lack the plan's routes; or NO_INDEX. */
	/* Under random traffic: of tables that only a rebalance would better by 5%, and after it.
	 */
	double bandwidth, fresh_bandwidth; /* Otherwise 0. */
};

static inline const char *sm_state_name(enum sm_state state)
{
	static const char *const names[] = { "not-active", "discovering", "standby", "master" };

	return names[state];
}
