/* The sweep's state and statistics, for status, the metrics and the rest of the daemon. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric/drains.h"
#include "sweep/histogram.h"
#include "util/error.h"

/* The values are those of SMInfo's SMState. */
enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };

/* Further managers are ignored; those in allowed_managers come first. */
enum { MAX_MANAGERS = 64 };

struct manager_info {
	uint64_t guid;
	uint32_t port; /* Its index in the views. */
	uint32_t activity;
	uint8_t priority;
	enum sm_state state;
	/* For how long the SM has lacked the M_Key in force, and so could not write; or 0. */
	uint64_t keyless_us;
};

/* Drains or undrains that are only worked out, to learn whether they would lose packets. */
struct drain_trial {
	struct drains drains; /* Whoever makes the trial owns the list. */
	bool is_undrain;
	enum { TRIAL_PENDING, TRIAL_LOSSLESS, TRIAL_LOSSY, TRIAL_FAILED } verdict;
	struct error failure; /* Why no routes were found. */
};

/* While there is a problem of this kind, the routes in force are not proven. */
#define LOOP_PROBLEM "routing-loop"

struct sweep_status {
	enum sm_state state;
	char reason[400]; /* Why we are in that state, in printable words. */
	/* The subnet has been up since we became master, even if routes broke later. */
	bool was_brought_up;
	bool routing_failed; /* The last routing run gave no safe routes. */
	bool routes_broken; /* Some routes in force are known to lead nowhere. */
	/*
	 * The subnet was brought up, and no route is broken. Every port is Active, except where a
	 * problem says otherwise.
	 */
	bool subnet_up;
	bool is_idle; /* Nothing is being read, worked out or written, or waits to be. */
	bool is_repairing;
	bool has_adaptive_switch; /* Some switch does not forward by its verified LFT. */
	/* The devices were asked, and have neither adaptive routing nor virtual ports on. */
	bool fabric_suits_us;
	bool yielding; /* We take over only when no master lives, and hand over to any standby. */
	bool handing_over;
	uint8_t priority; /* As SMInfo shows it: 0 while we yield. */
	bool succeeds_another; /* When we last became master, most ports had another MasterSMLID. */
	uint32_t elected_lid; /* The LID that our port had when we last became master, or 0. */
	const char *phase; /* For display only. Code asks the flags above. */
	uint64_t sweeps; /* The number of finished sweeps. */
	uint64_t last_sweep_us; /* How long the last one took. */
	uint64_t longest_stall_us; /* The longest turn of the loop that runs the sweep. */
	/* `repair_times` has every sweep that writes routes while the subnet is up, drains too. */
	struct histogram sweep_times, repair_times;
	uint64_t smp_gets, smp_sets, smp_timeouts;

	/* The other SMs that answer and are recognised. */
	struct manager_info managers[MAX_MANAGERS];
	size_t manager_count;
	uint32_t master_lid; /* Our port's MasterSMLID while the port is Active; otherwise 0. */
	/*
	 * The SL and P_Key index for that master's SA. The index is not updated while we are
	 * master.
	 */
	uint8_t master_sl;
	uint16_t default_key_index;
	uint64_t own_guid; /* Our port's GUID; 0 until it is known. */
	/* A hash of the settings that every port has acknowledged; 0 if some port has not. */
	uint64_t settings_digest;
	/* The numbers of requests served: for a replan, a full sweep and a rebalance. */
	uint64_t replans, full_sweeps, rebalances;
	/* Times that working routes had to be withdrawn for a while, to avoid a credit loop. */
	uint64_t route_withdrawals;
	/* Up to two switches that lack the plan's LFT; or NO_INDEX. */
	uint32_t lagging_switches[2];
	/*
	 * The bandwidth under random traffic, now and after a rebalance. Both are 0 unless a
	 * rebalance would gain at least 5%.
	 */
	double bandwidth, fresh_bandwidth;
};

static inline const char *sm_state_name(enum sm_state state)
{
	static const char *const names[] = { "not-active", "discovering", "standby", "master" };

	return names[state];
}
