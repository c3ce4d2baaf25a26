/*
 * Decides which partition policy is in force. Normally that is the record's policy. A master enters
 * its configured partitions into the record, along with the edits made with `weftctl partition`. An
 * edit is stored before it is enforced, so after a restart the record is never older than the
 * ports' P_Key tables.
 */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "daemon/partitions/policy_edit.h"
#include "daemon/record/record_keeper.h"
#include "fabric/problems.h"

#define POLICY_DIFFERS "policy-differs"

/* Everything here is borrowed until partition_mgr_destroy(). */
struct partition_mgr_context {
	struct record_keeper *keeper;
	struct problems *problems;
	/*
	 * Called before each edit. Returns 0 if the edit may go ahead, -EAGAIN while the ports'
	 * P_Key tables are being read, or another negative errno to refuse it. May be NULL.
	 */
	int (*check_ports)(void *listener, struct error *err);
	void *listener;
};

/* The result of an edit or a reload. Starts zeroed. */
struct edit_outcome {
	bool is_done, changed;
	int rc;
	struct error failure;
};

enum partition_mgr_role {
	PARTITION_MGR_UNDECIDED, /* No election has ended yet. */
	PARTITION_MGR_STANDBY,
	PARTITION_MGR_COPY, /* A standby whose record equals its master's. */
	PARTITION_MGR_MASTER,
};

struct partition_mgr;

/*
 * Borrows `config`. Returns NULL, with `err` filled in, if the configured partitions clash with the
 * record's run-time partitions.
 */
struct partition_mgr *partition_mgr_create(const struct partition_mgr_context *context,
					   const struct config *config, struct error *err);
/* Accepts NULL. */
void partition_mgr_destroy(struct partition_mgr *partition_mgr);
/* Updates the policy from the record. Call it after another module has changed the record. */
void partition_mgr_follow(struct partition_mgr *partition_mgr);
/* Only a master enters its configured partitions into the record. A standby refuses edits. */
void partition_mgr_set_role(struct partition_mgr *partition_mgr, enum partition_mgr_role role);
/*
 * Notes that another manager may have defined partitions. If we have none, our policy then gets
 * `must_check_ports`, so that the ports' P_Key tables are read first.
 */
void partition_mgr_suspect_others(struct partition_mgr *partition_mgr);

/* The result is valid until the policy changes. A change always gives a different pointer. */
struct policy *partition_mgr_policy(const struct partition_mgr *partition_mgr);
const struct config *partition_mgr_config(const struct partition_mgr *partition_mgr);
bool partition_mgr_is_kept(const struct partition_mgr *partition_mgr);
/*
 * Returns a reference to the policy that a reload of `config` would put in force. Returns NULL,
 * with `err` filled in, if partitions clash. `report` is as for adapter_swaps_follow().
 */
struct policy *partition_mgr_preview(struct partition_mgr *partition_mgr,
				     const struct config *config, json_t *report,
				     struct error *err);
/* Returns a copy of that report for the latest reload. */
json_t *partition_mgr_swaps(const struct partition_mgr *partition_mgr);

/*
 * The next two functions return false, and do nothing, while the record is being stored or P_Key
 * tables are being read. The caller then tries again later. Otherwise they fill in `outcome`, at
 * once or later, unless partition_mgr_abandon() is called first. A failure changes nothing.
 */

bool partition_mgr_edit(struct partition_mgr *partition_mgr, const struct policy_edit *edit,
			struct edit_outcome *outcome);
/* Borrows `config`. If the reload succeeds, `config` replaces the old configuration. */
bool partition_mgr_reload(struct partition_mgr *partition_mgr, const struct config *config,
			  struct edit_outcome *outcome);
/* Call when `outcome` is about to be freed. The edit still completes. */
void partition_mgr_abandon(struct partition_mgr *partition_mgr, const struct edit_outcome *outcome);
