/*
 * The policy in force: the configuration's partitions and those made at run time. Every policy is
 * stored before it is enforced, so a restart never finds less than the fabric has.
 */
#pragma once

#include "config/config.h"
#include "daemon/policy_edit.h"
#include "store/store.h"
#include "util/problems.h"

#define POLICY_DIFFERS "policy-differs"

/* All borrowed until tenancy_destroy(). */
struct tenancy_context {
	struct store *store; /* NULL if nothing is kept. */
	struct problems *problems;
	/* An edit has been stored. The policy is borrowed for the call. */
	void (*enforce)(void *listener, struct policy *policy);
	void *listener;
	/*
	 * Before a first edit: 0 if no port holds another manager's keys, -EAGAIN while they are
	 * being read, or else a refusal. May be NULL.
	 */
	int (*check_ports)(void *listener, struct error *err);
};

/* How an edit has ended. Starts zeroed. */
struct edit_outcome {
	bool is_done, changed;
	int rc;
	struct error failure;
};

struct tenancy;

/* Reads the stored policy. NULL, with `err` filled in, if there is one that cannot be read. */
struct tenancy *tenancy_create(const struct tenancy_context *context, struct error *err);
/* Accepts NULL. */
void tenancy_destroy(struct tenancy *tenancy);

/* What `config` would put in force. One reference; NULL, with `err` filled in, for a clash. */
struct policy *tenancy_preview(struct tenancy *tenancy, const struct config *config,
			       struct error *err);
/*
 * Borrows `config`, and waits until its policy is stored; the caller then enforces that. It comes
 * before all that follows. A failure, a negative errno, changes nothing.
 */
int tenancy_configure(struct tenancy *tenancy, const struct config *config, struct error *err);

/* Borrowed until the next change. */
struct policy *tenancy_policy(const struct tenancy *tenancy);
const struct config *tenancy_config(const struct tenancy *tenancy);
bool tenancy_is_kept(const struct tenancy *tenancy);

/*
 * Returns false, having done nothing, while an edit is being stored or keys read. Otherwise
 * `outcome` is filled in, at once or later, unless it is abandoned first.
 */
bool tenancy_edit(struct tenancy *tenancy, const struct policy_edit *edit,
		  struct edit_outcome *outcome);
/* The edit itself goes on. */
void tenancy_abandon(struct tenancy *tenancy, const struct edit_outcome *outcome);
/* Enforces an edit that has been stored. Returns true while one has not. */
bool tenancy_run(struct tenancy *tenancy);
extern const char tenancy_foreign_refusal[];

/*
 * Another master's partitions. They stay in force in place of the configured ones, through restarts
 * too, until a reload as master. The calls that change the policy enforce it.
 */

/* While we follow a master, edits are refused, and a reload does not replace its policy. */
void tenancy_set_following(struct tenancy *tenancy, bool following);
/* The master's policy, whose reference it takes over. */
void tenancy_inherit(struct tenancy *tenancy, struct policy *policy);
/* We do not know what the ports hold. `master_has_none` if the master has said so. */
void tenancy_doubt(struct tenancy *tenancy, bool master_has_none);
bool tenancy_is_in_doubt(const struct tenancy *tenancy);
/* As tenancy_policy(), but undefined while in doubt, so that P_Key tables are only read. */
struct policy *tenancy_for_ports(const struct tenancy *tenancy);
