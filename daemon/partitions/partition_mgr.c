#include "daemon/partitions/partition_mgr.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/partitions/policy_compare.h"
#include "daemon/partitions/policy_warnings.h"
#include "daemon/record/record_policy.h"
#include "util/alloc.h"
#include "util/log.h"

struct tenancy {
	struct tenancy_context context;
	const struct config *config;
	struct policy *configured; /* Its policy, as a record would hold it. */
	enum tenancy_role role;
	bool suspects_others;

	uint64_t serial, digest; /* Of the record, and of its policy, when we last looked. */
	struct policy *recorded;
	struct policy *policy; /* With our configuration's partitions, if they are yet to enter. */

	/* The edit or reload that is being stored. */
	const struct config *next_config;
	struct edit_outcome *outcome; /* NULL if nobody waits. */
	uint64_t proposed_digest;
	bool changes_policy;
};

/* How a policy compares with our configuration */

/* The configuration's policy with no member listed twice, so that it compares with a record's. */
static struct policy *as_recorded(const struct config *config)
{
	struct record record = record_begin(&(struct record){ 0 }, WRITER_UNVERSIONED);
	struct error err;

	record_set_policy(&record, config->policy);

	struct policy *policy = config->policy->is_defined ? record_policy(&record, &err) : NULL;

	record_release(&record);
	return policy ?: policy_get(config->policy);
}

static void take_config(struct tenancy *tenancy, const struct config *config)
{
	tenancy->config = config;
	policy_put(tenancy->configured);
	tenancy->configured = as_recorded(config);
}

static struct policy *merge_config(const struct policy *recorded, const struct config *config,
				   struct error *err)
{
	struct policy *configured = as_recorded(config),
		      *merged = policy_merge(recorded, configured, err);

	policy_put(configured);
	return merged;
}

/* The first difference from what our configuration makes of the record's policy; or NULL. */
static char *difference(const struct tenancy *tenancy)
{
	const struct policy *configured = tenancy->configured, *recorded = tenancy->recorded;
	struct error err;

	if (!recorded->is_defined)
		return NULL;
	if (policy_is_kept(recorded, configured))
		return policy_difference(configured, recorded);

	struct policy *ours = policy_merge(recorded, tenancy->configured, &err);
	char *text = ours ? policy_difference(ours, recorded) : xstrdup(err.text);

	policy_put(ours);
	return text;
}

static void report_difference(const struct tenancy *tenancy, const char *text)
{
	struct problems *problems = tenancy->context.problems;
	bool is_standby = tenancy->role == TENANCY_STANDBY || tenancy->role == TENANCY_COPY;
	enum doubt doubt = record_doubt(&tenancy->context.keeper->record);

	if (!text && doubt == DOUBT_FOREIGN_MASTER)
		text = "the ports hold other P_Keys than we would give them";
	if (text && doubt != DOUBT_ABSENT_MANAGER)
		problems_raise(problems, POLICY_DIFFERS, 0,
			       "our partitions are not the %s: %s. Its own stay in force "
			       "until `weftctl reload` is run here as master",
			       is_standby ? "master's" : "last master's", text);
	else if (tenancy->role == TENANCY_COPY && tenancy->policy->is_defined &&
		 !tenancy->recorded->is_defined)
		problems_raise(
			problems, POLICY_DIFFERS, 0,
			"our partitions are not the master's: it has none, and we have some, "
			"which we will enforce if we take over");
	else
		problems_clear(problems, POLICY_DIFFERS, 0);
}

/* The policy in force */

static void choose_policy(struct tenancy *tenancy)
{
	struct policy *recorded = tenancy->recorded, *next = NULL;
	struct error clash;

	if (!recorded->is_defined ||
	    (tenancy->role < TENANCY_COPY && !tenancy->context.keeper->overrides_file))
		next = policy_merge(recorded, tenancy->configured, &clash);
	if (next && !next->is_defined)
		next->is_on_trial = tenancy->suspects_others;
	next = next ?: policy_get(recorded);

	struct policy *old = tenancy->policy;

	/* A new policy costs a sweep. */
	if (old && old->is_defined == next->is_defined && old->is_on_trial == next->is_on_trial &&
	    policies_equal(old, next)) {
		policy_put(next);
	} else {
		tenancy->policy = next;
		policy_put(old);
	}
	policy_warnings_raise(tenancy->context.problems, tenancy->policy, tenancy->config->policy);
}

/* Returns whether the record's policy has changed. */
static bool read_record(struct tenancy *tenancy)
{
	const struct record_keeper *keeper = tenancy->context.keeper;
	uint64_t old = tenancy->digest;
	struct error err;

	if (tenancy->serial == keeper->serial)
		return false;
	tenancy->serial = keeper->serial;
	tenancy->digest = record_policy_digest(&keeper->record);
	if (tenancy->digest == old)
		return false;
	policy_put(tenancy->recorded);
	tenancy->recorded = record_policy(&keeper->record, &err);
	assert(tenancy->recorded); /* No record is taken without this check. */
	return true;
}

/*
 * Partitions that came from another manager or from the ports override our configuration, through
 * restarts too, for as long as the two differ.
 */
static void settle(struct tenancy *tenancy, bool is_from_others)
{
	struct record_keeper *keeper = tenancy->context.keeper;
	char *text = is_from_others || keeper->overrides_file ? difference(tenancy) : NULL;

	record_keeper_set_overrides_file(keeper, text);
	choose_policy(tenancy);
	report_difference(tenancy, text);
	free(text);
}

void tenancy_follow(struct tenancy *tenancy)
{
	if (read_record(tenancy))
		settle(tenancy, true);
}

struct tenancy *tenancy_create(const struct tenancy_context *context, const struct config *config,
			       struct error *err)
{
	struct tenancy *tenancy = xcalloc(1, sizeof(*tenancy));

	tenancy->context = *context;
	take_config(tenancy, config);
	read_record(tenancy);
	if (!context->keeper->overrides_file) {
		tenancy->policy = policy_merge(tenancy->recorded, tenancy->configured, err);
		if (!tenancy->policy) {
			tenancy_destroy(tenancy);
			return NULL;
		}
	}
	settle(tenancy, false);
	return tenancy;
}

void tenancy_destroy(struct tenancy *tenancy)
{
	if (!tenancy)
		return;
	policy_put(tenancy->configured);
	policy_put(tenancy->recorded);
	policy_put(tenancy->policy);
	free(tenancy);
}

/* They are in force even if the disk is full: a restart finds them in the configuration again. */
static void enter_configuration(struct tenancy *tenancy)
{
	struct record_keeper *keeper = tenancy->context.keeper;
	struct record draft = record_keeper_begin(keeper);

	record_set_policy(&draft, tenancy->policy);
	record_keeper_apply(keeper, &draft);
	record_keeper_claim(keeper);
	read_record(tenancy);
}

void tenancy_set_role(struct tenancy *tenancy, enum tenancy_role role)
{
	tenancy_follow(tenancy);
	/* A copy that lags for a moment is still the master's. */
	if (role == tenancy->role || (role == TENANCY_STANDBY && tenancy->role == TENANCY_COPY))
		return;
	tenancy->role = role;
	if (role == TENANCY_MASTER)
		enter_configuration(tenancy);
	settle(tenancy, role == TENANCY_COPY);
}

void tenancy_suspect_others(struct tenancy *tenancy)
{
	if (tenancy->suspects_others)
		return;
	tenancy->suspects_others = true;
	choose_policy(tenancy);
}

struct policy *tenancy_policy(const struct tenancy *tenancy)
{
	return tenancy->policy;
}

const struct config *tenancy_config(const struct tenancy *tenancy)
{
	return tenancy->config;
}

bool tenancy_is_kept(const struct tenancy *tenancy)
{
	return policy_is_kept(tenancy->policy, tenancy->config->policy);
}

/* Edits and reloads */

static void on_committed(void *owner, const struct error *failure)
{
	struct tenancy *tenancy = owner;
	struct edit_outcome outcome = { true, .changed = !failure && tenancy->changes_policy };

	if (failure) {
		outcome.rc = error_set(&outcome.failure, -EIO,
				       "the partitions cannot be stored: %s", failure->text);
		if (!tenancy->next_config)
			log_warning("a change to a partition was refused: %s",
				    outcome.failure.text);
	} else {
		if (tenancy->next_config)
			take_config(tenancy, tenancy->next_config);
		read_record(tenancy);
		/* Another manager's change may have come while ours was being stored. */
		settle(tenancy, tenancy->digest != tenancy->proposed_digest);
	}
	if (tenancy->outcome)
		*tenancy->outcome = outcome;
	tenancy->outcome = NULL;
	tenancy->next_config = NULL;
}

static bool refuse(struct edit_outcome *outcome, int rc)
{
	outcome->rc = rc;
	outcome->is_done = true;
	return true;
}

static int check_edit(const struct tenancy *tenancy, struct error *err)
{
	const struct tenancy_context *context = &tenancy->context;

	if (tenancy->role == TENANCY_STANDBY || tenancy->role == TENANCY_COPY)
		return error_set(err, -EPERM,
				 "this manager is a standby: change partitions on the master");
	if (record_keeper_is_busy(context->keeper))
		return -EAGAIN;
	return context->check_ports ? context->check_ports(context->listener, err) : 0;
}

/*
 * Another manager may meanwhile have been told otherwise of these members, so they are entered even
 * if nothing changes here.
 */
static void confirm_members(const struct tenancy *tenancy, struct record *draft,
			    const struct policy *next, const struct policy_edit *edit)
{
	if ((edit->verb != EDIT_ADD && edit->verb != EDIT_REMOVE) ||
	    !record_keeper_knows_others(tenancy->context.keeper))
		return;

	const struct partition *named = policy_find_name(next, edit->partition.name);

	record_confirm_members(draft, named->pkey, edit->partition.members,
			       edit->partition.member_count);
}

bool tenancy_edit(struct tenancy *tenancy, const struct policy_edit *edit,
		  struct edit_outcome *outcome)
{
	struct record_keeper *keeper = tenancy->context.keeper;

	tenancy_follow(tenancy);

	int rc = check_edit(tenancy, &outcome->failure);

	if (rc < 0)
		return rc != -EAGAIN && refuse(outcome, rc);

	struct policy *next =
		policy_apply(tenancy->policy, tenancy->config->policy, edit, &outcome->failure);

	if (!next)
		return refuse(outcome, -EINVAL);

	struct record draft = record_keeper_propose(keeper);

	tenancy->changes_policy = !policies_equal(tenancy->policy, next);
	if (tenancy->changes_policy)
		record_set_policy(&draft, next);
	confirm_members(tenancy, &draft, next, edit);
	record_prune_found(&draft);
	policy_put(next);
	tenancy->outcome = outcome;
	tenancy->proposed_digest = record_policy_digest(&draft);
	record_keeper_commit(keeper, &draft, keeper->overrides_file, on_committed, tenancy);
	return true;
}

/*
 * A reload is the administrator's word on all that a foreign master has left. But while a manager
 * is absent, the ports may show its decisions too, so it speaks only for the file's partitions.
 */
static struct policy *draft_reload(const struct record_keeper *keeper, struct record *draft,
				   const struct config *config, struct error *err)
{
	bool is_foreign = record_doubt(draft) == DOUBT_FOREIGN_MASTER;

	if (is_foreign && keeper->shared_serial == keeper->serial) {
		record_drop_found(draft, config->policy->is_defined ? FOUND_ALL : FOUND_OF_DECIDED);
		record_accept_found(draft);
	} else if (config->policy->is_defined) {
		if (is_foreign)
			record_put(draft, &(struct record_item){ ITEM_DOUBT,
								 .level = DOUBT_ABSENT_MANAGER });
		record_drop_found(draft, FOUND_OF_FILES);
	}

	struct policy *base = record_policy(draft, err);
	struct policy *next = base ? merge_config(base, config, err) : NULL;

	policy_put(base);
	return next;
}

struct policy *tenancy_preview(struct tenancy *tenancy, const struct config *config,
			       struct error *err)
{
	const struct record *record = &tenancy->context.keeper->record;

	tenancy_follow(tenancy);
	if (!record_doubt(record))
		return merge_config(tenancy->recorded, config, err);

	struct record draft = record_begin(record, WRITER_UNVERSIONED);
	struct policy *next = draft_reload(tenancy->context.keeper, &draft, config, err);

	record_release(&draft);
	return next;
}

bool tenancy_reload(struct tenancy *tenancy, const struct config *config,
		    struct edit_outcome *outcome)
{
	struct record_keeper *keeper = tenancy->context.keeper;

	if (record_keeper_is_busy(keeper))
		return false;
	tenancy_follow(tenancy);
	if (tenancy->role != TENANCY_MASTER) {
		take_config(tenancy, config);
		settle(tenancy, tenancy->role == TENANCY_COPY);
		outcome->is_done = true;
		return true;
	}

	struct record draft = record_keeper_propose(keeper);
	struct policy *next = draft_reload(keeper, &draft, config, &outcome->failure);

	if (!next) {
		record_release(&draft);
		return refuse(outcome, -EINVAL);
	}
	record_set_policy(&draft, next);
	record_drop(&draft, ITEM_CONFLICT, ANY_SCOPE);
	record_prune_found(&draft);
	policy_put(next);
	tenancy->outcome = outcome;
	tenancy->proposed_digest = record_policy_digest(&draft);
	tenancy->next_config = config;
	record_keeper_commit(keeper, &draft, false, on_committed, tenancy);
	return true;
}

void tenancy_abandon(struct tenancy *tenancy, const struct edit_outcome *outcome)
{
	if (tenancy->outcome == outcome)
		tenancy->outcome = NULL;
}
