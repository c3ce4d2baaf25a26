/*
 * Computes the next partition policy from the current one, for a reload or for a `weftctl
 * partition` command. These functions have no side effects. Each that returns a policy gives the
 * caller one reference, or returns NULL with the reason in `err`.
 *
 * A policy holds partitions from a file, partitions made at run time, and the default partition,
 * which is of either origin or else implied. `configured` is the policy in the configuration.
 */
#pragma once

#include "config/policy.h"

enum { MAX_RUN_TIME_MEMBERS = 1 << 18 }; /* In all partitions together. */

/* Advice with which several messages end. */
#define POLICY_STATE_DEFAULT                                                              \
	"run `weftctl partition add Default all=limited`, when no job needs the default " \
	"partition, "                                                                     \
	"or `weftctl partition add Default all=full` to leave it open on purpose"

enum edit_verb { EDIT_CREATE, EDIT_DELETE, EDIT_ADD, EDIT_REMOVE, EDIT_DROP_KEPT };

struct policy_edit {
	enum edit_verb verb;
	/* EDIT_CREATE uses every field. The other verbs use only the name and the members. */
	struct partition partition;
};

/*
 * Returns `configured` plus the run-time partitions of `current`. If `configured` defines no
 * partitions, all partitions of `current` are kept.
 */
struct policy *policy_merge(const struct policy *current, const struct policy *configured,
			    struct error *err);
/*
 * Applies one edit, and sets `*next`. An edit that changes nothing succeeds, with an equal policy.
 * Returns 0, -ENOENT if no partition has the name, -E2BIG at a limit, or -EEXIST if the edit
 * conflicts with the present partitions.
 */
int policy_apply(const struct policy *current, const struct policy *configured,
		 const struct policy_edit *edit, struct policy **next, struct error *err);

/* Says that no partition has the name, and offers one whose name is nearly the same. */
struct error policy_lacks_name(const struct policy *policy, const char *name);

/*
 * Returns whether `policy` still has partitions from a file although the configuration no longer
 * defines any.
 */
bool policy_is_kept(const struct policy *policy, const struct policy *configured);
/*
 * Returns whether the policy has run-time partitions whose hosts can still reach each other,
 * because the default partition is open without anybody having asked for that. No edit produces
 * such a policy, but release 0.1.0 stored them.
 */
bool policy_joins_tenants(const struct policy *policy);
