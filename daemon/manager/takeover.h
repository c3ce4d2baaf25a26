/*
 * Follows this manager's role in the election, and handles what passes from one master to the next.
 * A standby copies the master's SA tables, and installs them when it takes over. The partitions
 * that the last master may have changed are handled by takeover_pkeys.h.
 */
#pragma once

#include "daemon/manager/takeover_pkeys.h"
#include "sa/sa.h"
#include "sa/sync/standby_copy.h"

/* The owner sets the borrowed pointers, including those of the two members, and zeroes the rest. */
struct takeover {
	struct sweep *sweep;
	struct sa *sa;
	struct partition_mgr *partition_mgr;
	struct record_keeper *keeper;
	struct record_sync *sync;
	struct standby_copy standby_copy;
	struct takeover_pkeys pkeys;
};

void takeover_release(struct takeover *takeover);
/* Call after sa_publish(), with the same view. */
void takeover_publish(struct takeover *takeover, const struct view *view);
/* Applies changes of the SM state and of the record. Call it before reading the policy. */
void takeover_follow(struct takeover *takeover);
/* Call after sweep_run(). Returns the time at which to call it again. */
uint64_t takeover_run(struct takeover *takeover);
