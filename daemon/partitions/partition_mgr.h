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

/* All borrowed until tenancy_destroy(). */
struct tenancy_context {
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

enum tenancy_role {
	TENANCY_UNDECIDED, /* No election has ended yet. */
	TENANCY_STANDBY,
	TENANCY_COPY, /* A standby whose record is its master's. */
	TENANCY_MASTER,
};

struct tenancy;

/* Borrows `config`. NULL, with `err` filled in, if its partitions clash with the record's. */
struct tenancy *tenancy_create(const struct tenancy_context *context, const struct config *config,
			       struct error *err);
/* Accepts NULL. */
void tenancy_destroy(struct tenancy *tenancy);
/* Catches up with the record. Call it after anybody else has changed that. */
void tenancy_follow(struct tenancy *tenancy);
/* Only a master's configuration enters the record. A standby refuses edits. */
void tenancy_set_role(struct tenancy *tenancy, enum tenancy_role role);
/* Another manager may have defined partitions: a policy that has none is then on trial. */
void tenancy_suspect_others(struct tenancy *tenancy);

/* Borrowed until the next change, which makes another. */
struct policy *tenancy_policy(const struct tenancy *tenancy);
const struct config *tenancy_config(const struct tenancy *tenancy);
bool tenancy_is_kept(const struct tenancy *tenancy);
/* What `config` would put in force. One reference; NULL, with `err` filled in, for a clash. */
struct policy *tenancy_preview(struct tenancy *tenancy, const struct config *config,
			       struct error *err);

/*
 * These two return false, having done nothing, while the record is being stored or keys read.
 * Otherwise `outcome` is filled in, at once or later, unless it is abandoned first. A failure
 * changes nothing.
 */

bool tenancy_edit(struct tenancy *tenancy, const struct policy_edit *edit,
		  struct edit_outcome *outcome);
/* Borrows `config`, which takes the old one's place when the outcome is a success. */
bool tenancy_reload(struct tenancy *tenancy, const struct config *config,
		    struct edit_outcome *outcome);
/* The edit itself goes on. */
void tenancy_abandon(struct tenancy *tenancy, const struct edit_outcome *outcome);
