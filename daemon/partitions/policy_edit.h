/*
 * From the policy in force to the next. Pure. Each function that returns a policy gives the caller
 * one reference, or NULL with the refusal in `err`.
 *
 * The policy in force holds the partitions from a file, those made at run time, and the default
 * one, which is either or else implied. `configured` is the configuration's policy.
 */
#pragma once

#include "config/policy.h"

enum { MAX_RUN_TIME_MEMBERS = 1 << 18 }; /* In all partitions together. */

/* The end of a sentence. */
#define POLICY_STATE_DEFAULT                                                              \
	"run `weftctl partition add Default all=limited`, when no job needs the default " \
	"partition, "                                                                     \
	"or `weftctl partition add Default all=full` to leave it open on purpose"

enum edit_verb { EDIT_CREATE, EDIT_DELETE, EDIT_ADD, EDIT_REMOVE, EDIT_DROP_KEPT };

struct policy_edit {
	enum edit_verb verb;
	/* All of it to create; otherwise its name, and the members to add or remove. */
	struct partition partition;
};

/* `configured`, with the run-time partitions of `current`; if it defines none, with all of them. */
struct policy *policy_merge(const struct policy *current, const struct policy *configured,
			    struct error *err);
/* An edit that asks for what is so already gives an equal policy. */
struct policy *policy_apply(const struct policy *current, const struct policy *configured,
			    const struct policy_edit *edit, struct error *err);

/* Whether partitions from a file are in force only because they were before. */
bool policy_is_kept(const struct policy *policy, const struct policy *configured);
/*
 * Whether there are run-time tenants, and a default partition that joins them though nobody has
 * asked for that. No edit leads there, but release 0.1.0 stored such policies.
 */
bool policy_joins_tenants(const struct policy *policy);
