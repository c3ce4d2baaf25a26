/* The sweep's parts and its own state, for the files that move it along. */
#pragma once

#include "fabric/recall.h"
#include "sweep/context.h"
#include "sweep/election.h"
#include "sweep/errand.h"
#include "sweep/local.h"
#include "sweep/planner.h"
#include "sweep/program.h"
#include "sweep/status.h"
#include "sweep/traps.h"
#include "sweep/watch.h"

enum phase { IDLE, DISCOVERING, ELECTING, HANDING_OVER, PLANNING, PROGRAMMING, JOINING };

struct sweep {
	struct sweep_context context;
	struct survey survey;
	struct local_port local;
	struct election election;
	struct traps traps;
	struct watch watch;
	struct planner planner;
	struct program program;
	struct errand_runner errands;

	enum phase phase;
	struct view *view;
	struct fabric_room room; /* For the next view. */
	struct sweep_status status;
	struct recall recall;

	bool full_requested;
	uint64_t steering_asked, steering_begun; /* They count as status.steered does. */
	bool reconfigured; /* Settings that ports hold have changed. */
	bool interrupted; /* What was under way has been dropped, and nothing may follow from it. */
	bool contested; /* There has been a second master. */
	bool hosts_are_known; /* Nobody else has served them since the SA's state was last right. */
	struct verdict verdict; /* The latest. */
	unsigned attempt; /* How many sweeps in a row have left work unfinished. */
	unsigned restarts;
	uint32_t seen_master_lid; /* A standby's last look at local.master_lid. */
	uint32_t unread_port; /* The P_Key tables before it have been looked at. */
	uint64_t retry_us; /* When to try again what the last sweep left unfinished. */
	uint64_t due_us; /* When the last run asked to be followed by the next. */
	uint64_t joins_due_us; /* Joins gather until then. */
	uint64_t started_us, progress_us;
	uint64_t blocks_before, sets_before;
	bool owes_reread; /* Of the whole fabric, where another master may have been. */
	uint64_t next_reread_us;
};
