/*
 * The policy in force: that of the record, into which a master enters its configuration's
 * partitions and the edits that it is given. An edit is stored before it is enforced, so a restart
 * never finds less than the fabric has.
 */
#pragma once

#include "config/config.h"
#include "daemon/partitions/policy_edit.h"
#include "daemon/record/record_keeper.h"
#include "util/problems.h"

#define POLICY_DIFFERS "policy-differs"

/* All borrowed until partition_mgr_destroy(). */
struct partition_mgr_context {
	struct record_keeper *keeper;
	struct problems *problems;
	/*
	 * Before an edit: 0 if the ports allow it, -EAGAIN while their keys are being read, or else
	 * a refusal. May be NULL.
	 */
	int (*check_ports)(void *listener, struct error *err);
	void *listener;
};

/* How an edit or a reload has ended. Starts zeroed. */
struct edit_outcome {
	bool is_done, changed;
	int rc;
	struct error failure;
};

enum partition_mgr_role {
	PARTITION_MGR_UNDECIDED, /* No election has ended yet. */
	PARTITION_MGR_STANDBY,
	PARTITION_MGR_COPY, /* A standby whose record is its master's. */
	PARTITION_MGR_MASTER,
};

struct partition_mgr;

/* Borrows `config`. NULL, with `err` filled in, if its partitions clash with the record's. */
struct partition_mgr *partition_mgr_create(const struct partition_mgr_context *context,
					   const struct config *config, struct error *err);
/* Accepts NULL. */
void partition_mgr_destroy(struct partition_mgr *partition_mgr);
/* Catches up with the record. Call it after anybody else has changed that. */
void partition_mgr_follow(struct partition_mgr *partition_mgr);
/* Only a master's configuration enters the record. A standby refuses edits. */
void partition_mgr_set_role(struct partition_mgr *partition_mgr, enum partition_mgr_role role);
/* Another manager may have defined partitions: a policy that has none is then on trial. */
void partition_mgr_suspect_others(struct partition_mgr *partition_mgr);

/* Borrowed until the next change, which makes another. */
struct policy *partition_mgr_policy(const struct partition_mgr *partition_mgr);
const struct config *partition_mgr_config(const struct partition_mgr *partition_mgr);
bool partition_mgr_is_kept(const struct partition_mgr *partition_mgr);
/* What `config` would put in force. One reference; NULL, with `err` filled in, for a clash. */
struct policy *partition_mgr_preview(struct partition_mgr *partition_mgr,
				     const struct config *config, struct error *err);

/*
 * These two return false, having done nothing, while the record is being stored or keys read.
 * Otherwise `outcome` is filled in, at once or later, unless it is abandoned first. A failure
 * changes nothing.
 */

bool partition_mgr_edit(struct partition_mgr *partition_mgr, const struct policy_edit *edit,
			struct edit_outcome *outcome);
/* Borrows `config`, which takes the old one's place when the outcome is a success. */
bool partition_mgr_reload(struct partition_mgr *partition_mgr, const struct config *config,
			  struct edit_outcome *outcome);
/* The edit itself goes on. */
void partition_mgr_abandon(struct partition_mgr *partition_mgr, const struct edit_outcome *outcome);
