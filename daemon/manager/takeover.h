/*
 * What passes from one master to the next. A standby copies the SA's tables, and installs them when
 * it takes over. A master that finds other P_Keys on a port than it would write asks the other
 * managers for their records first. If one cannot be asked, the ports stand in for it.
 */
#pragma once

#include "daemon/partitions/partition_mgr.h"
#include "daemon/partitions/policy_from_pkeys.h"
#include "daemon/record/record_sync.h"
#include "sa/sa.h"
#include "sa/sync/standby_copy.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for what it borrows: these five, and the mirror's two. */
struct takeover {
	struct sweep *sweep;
	struct sa *sa;
	struct partition_mgr *partition_mgr;
	struct record_keeper *keeper;
	struct record_sync *sync;
	struct standby_copy standby_copy;

	bool is_master;
	bool is_in_office; /* We have published a plan since we last had none. */
	bool has_seen_keys; /* The sweep has shown us the ports' tables since we became master. */
	uint64_t elected_us;
	/* Ours since then. A port that was out of reach while that changed names an earlier one. */
	struct guid_map own_lids;

	uint64_t asked_us; /* Since when the others' records are wanted; 0 if no table differs. */
	uint64_t held_us; /* Since when P_Keys have not been written; 0 if they are. */
	uint64_t doubted_us; /* The ports last stood in for the records of this time. */

	struct found_tables
		unjudged; /* As first read: the sweep goes on, and names us in the ports. */
	struct found_tables left; /* Those that were judged, kept while a manager is absent. */
	struct record weighed; /* Only its version: of the record that they were compared with. */

	size_t unread; /* P_Key tables, when they were last counted. */
	uint64_t progress_us;
};

void takeover_release(struct takeover *takeover);
/* After sa_publish(), with the same view. */
void takeover_publish(struct takeover *takeover, const struct view *view);
/* Follows the election and the record. Call it before the policy is read. */
void takeover_follow(struct takeover *takeover);
/* After sweep_run(). Returns when to call it again. */
uint64_t takeover_run(struct takeover *takeover);
/* As sweep_context.keys_read, but returns only whether tables may be written. */
bool takeover_weigh_keys(struct takeover *takeover, const struct fabric *fabric,
			 const uint32_t *ports, size_t count);
/* As tenancy_context.check_ports. */
int takeover_check_ports(struct takeover *takeover, struct error *err);
/* The manager with that port is gone for good, so what the ports held becomes the decision. */
void takeover_forget(struct takeover *takeover, uint64_t guid);
