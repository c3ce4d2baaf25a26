/*
 * Keeps a new master from undoing partition edits that its record lacks. If a port's P_Key table
 * differs from what we would write, P_Key writes wait while the other managers are asked for their
 * records. If a manager is absent, or the last master was not one of ours, the ports' tables are
 * used in place of its record (policy_from_pkeys.h). doc/failover.md has the rules.
 */
#pragma once

#include "daemon/partitions/partition_mgr.h"
#include "daemon/partitions/policy_from_pkeys.h"
#include "daemon/record/record_sync.h"
#include "sweep/sweep.h"

/* The owner sets the borrowed pointers, and zeroes the rest. */
struct takeover_pkeys {
	struct sm_io *io;
	struct problems *problems;
	struct sweep *sweep;
	struct partition_mgr *partition_mgr;
	struct record_keeper *keeper;
	struct record_sync *sync;

	bool is_master;
	bool has_plan; /* The last published view had routes. */
	bool has_seen_keys; /* The ports' tables have been compared since we became master. */
	uint64_t elected_us;
	/*
	 * The LIDs that we have had since `elected_us`. A port that was out of reach when our LID
	 * changed still has an old one as its MasterSMLID.
	 */
	struct guid_map own_lids;

	uint64_t asked_us; /* When the other managers were asked for their records, or 0. */
	uint64_t held_us; /* Since when P_Key writes have been waiting, or 0. */
	uint64_t doubted_us; /* What `asked_us` was when we last inherited from the ports. */

	/*
	 * P_Key tables that are yet to be compared with the policy. They are kept as first read,
	 * since the sweep soon overwrites the port's MasterSMLID.
	 */
	struct found_pkeys_map pending;
	/* Tables that have been compared. They are kept while a manager is absent. */
	struct found_pkeys_map compared;
	/* The edits that `compared` was compared with. Only the version vector is used. */
	struct record compared_version;

	size_t unread; /* The number of unread P_Key tables at the last count. */
	uint64_t progress_us; /* When that number last changed. */
};

void takeover_pkeys_release(struct takeover_pkeys *takeover);
/* Call with every published view. */
void takeover_pkeys_publish(struct takeover_pkeys *takeover, const struct view *view);
/* Applies changes of the SM state and of the record. */
void takeover_pkeys_follow(struct takeover_pkeys *takeover);
/* Call while `held_us` is set. Ends the wait when it is over. Returns when to call it again. */
uint64_t takeover_pkeys_run(struct takeover_pkeys *takeover);
/* Call when the sweep has read these ports' P_Key tables. Returns whether it may write them. */
bool takeover_pkeys_on_read(struct takeover_pkeys *takeover, const struct fabric *fabric,
			    const uint32_t *ports, size_t count);
/* Implements partition_mgr_context.check_ports. */
int takeover_pkeys_check_edit(struct takeover_pkeys *takeover, struct error *err);
/* The manager with that port GUID is gone for good, so what was inherited becomes permanent. */
void takeover_pkeys_forget(struct takeover_pkeys *takeover, uint64_t guid);
