/* struct sweep, with all its parts. Only the files directly in sweep/ include this header. */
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
#include "sweep/standby_reader.h"

enum phase {
	IDLE,
	/* The phases that lead to being master, or confirm that we still are. */
	DISCOVERING,
	ELECTING,
	HANDING_OVER,
	RECHECKING,
	/* The phases of a round. JOINING writes only MFTs and alias GUIDs. */
	PLANNING,
	PROGRAMMING,
	JOINING,
};

/*
 * The state of the rounds. A sweep is one round, and any further rounds needed to finish its work.
 */
struct rounds {
	unsigned attempt; /* Rounds in a row that have left work unfinished. */
	unsigned restarts; /* Rounds in a row that have been broken off. */
	uint64_t first_restart_us;
	uint64_t retry_us; /* When to retry what the last round left unfinished. */
	uint64_t not_before_us;
	uint64_t joins_due_us; /* Multicast joins are collected until then. */
	bool repairs; /* This round began with routes known to be broken. */
	bool admitted_nothing; /* The last round left all new switches and links to a later one. */
	uint64_t admitted_us; /* Since when rounds have admitted nothing. */
	uint64_t blocks_before, sets_before;
	/*
	 * Counts of sweep_request_replan() calls: all so far, those made before this round
	 * began, and those whose drains the plan honours.
	 */
	uint64_t replans_asked, replans_seen, replans_begun;
	uint64_t rebalances_begun;
	uint64_t jobs_begun; /* The change of the jobs that this round writes. */
	uint64_t jobs_written, job_blocks; /* As in struct jobs_progress. */
	/* What has moved routes in this sweep. If only jobs have, it does not count as a repair. */
	bool serves_jobs, serves_fabric;
	uint32_t broken_switch; /* A switch that the last repair could not mend; or NO_INDEX. */
	/*
	 * Discovery of the whole fabric and the election are over, and no round has followed yet.
	 */
	bool follows_election;
	uint64_t overdue_us; /* When the problem repair-overdue was last updated; or 0. */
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
	struct standby_reader standby_reader;

	enum phase phase;
	struct rounds rounds;
	struct verdict verdict; /* The result of the latest election. */
	struct view *view;
	struct sweep_status status;
	struct attr_cache attr_cache;

	/*
	 * No other SM has served the hosts since the SA's tables were last right, so they need no
	 * ClientReregister.
	 */
	bool hosts_are_known;
	unsigned rereads; /* Readings of the whole fabric since a round last ran to its end. */
	uint32_t seen_master_lid; /* sm_port.master_lid when a standby last looked at it. */
	uint32_t unread_port; /* The next port whose P_Key table is read in the background. */
	uint64_t deadline_us; /* When sweep_run() must run again; see sweep_wake_at(). */
	uint64_t due_us; /* The deadline that the last sweep_run() returned. */
	/* When the sweep began, or 0 between sweeps; and when its progress was last logged. */
	uint64_t started_us, progress_us;
	/* The whole fabric must be read again, because another master may have written to it. */
	bool owes_reread;
	uint64_t next_reread_us;
	/* A standby reads the fabric only to see whether its problems last; and when it next may.
	 */
	bool is_refreshing;
	uint64_t next_refresh_us;
};

static inline void sweep_wake_at(struct sweep *sweep, uint64_t when_us)
{
	if (when_us < sweep->deadline_us)
		sweep->deadline_us = when_us;
}
