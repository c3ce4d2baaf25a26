/* The sweep's parts and its own state, for the files that move it along. */
#pragma once

#include "fabric/attr_cache.h"
#include "sweep/admin_set.h"
#include "sweep/context.h"
#include "sweep/discover/admission.h"
#include "sweep/discover/light_sweep.h"
#include "sweep/discover/sm_port.h"
#include "sweep/discover/traps.h"
#include "sweep/discover/virtual_ports.h"
#include "sweep/election/m_key_lockout.h"
#include "sweep/election/sminfo.h"
#include "sweep/full_sweep.h"
#include "sweep/reroute.h"

enum phase {
	IDLE,
	/* On the way to being master, or to finding out that we still are. */
	DISCOVERING,
	ELECTING,
	HANDING_OVER,
	RECHECKING,
	/* A round. */
	PLANNING,
	PROGRAMMING,
	JOINING,
};

/* A sweep is a round, with the further ones that it takes to finish what that began. */
struct rounds {
	unsigned attempt; /* How many in a row have left work unfinished. */
	unsigned restarts; /* How many in a row have been broken off. */
	uint64_t first_restart_us;
	uint64_t retry_us; /* When to try again what the last one left unfinished. */
	uint64_t not_before_us;
	uint64_t joins_due_us; /* Joins gather until then. */
	bool repairs; /* This one began with routes known to be broken. */
	bool admitted_nothing; /* The last one left all that is new to a later one. */
	uint64_t admitted_us; /* Since when that has been so. */
	uint64_t blocks_before, sets_before;
	uint64_t steering_asked, steering_seen,
		steering_begun; /* They count as status.steered does. */
	uint64_t rebalances_begun;
	uint32_t broken_switch; /* That the last repair could not mend; or NO_INDEX. */
	bool follows_election; /* A reading of the whole fabric has ended, and no round has followed
				* yet.
				*/
	uint64_t overdue_us; /* When the problem of an overdue repair was last worded; or 0. */
};

struct sweep {
	struct sweep_context context;
	struct survey survey;
	struct sm_port sm_port;
	struct lockout lockout;
	struct admission admission;
	struct election election;
	struct traps traps;
	struct light_sweep light_sweep;
	struct vport_search vports;
	struct planner planner;
	struct program program;
	struct reroute reroute;
	struct full_sweep full;
	struct admin_set_runner admin_sets;

	enum phase phase;
	struct rounds rounds;
	struct verdict verdict; /* The latest. */
	struct view *view;
	struct sweep_status status;
	struct attr_cache attr_cache;

	bool hosts_are_known; /* Nobody else has served them since the SA's state was last right. */
	unsigned rereads; /* Of the whole fabric, since a round last ran to its end. */
	uint32_t seen_master_lid; /* A standby's last look at local.master_lid. */
	uint32_t unread_port; /* The P_Key tables before it have been looked at. */
	uint64_t deadline_us; /* Whatever waits for a time lowers this during a run. */
	uint64_t due_us; /* When the last run asked to be followed by the next. */
	uint64_t started_us, progress_us; /* Of the sweep; the first is 0 between sweeps. */
	bool owes_reread; /* Of the whole fabric, where another master may have been. */
	uint64_t next_reread_us;
};

static inline void sweep_wake_at(struct sweep *sweep, uint64_t when_us)
{
	if (when_us < sweep->deadline_us)
		sweep->deadline_us = when_us;
}
