#include "daemon/partitions/partition_mgr.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/partitions/adapter_swaps.h"
#include "daemon/partitions/policy_compare.h"
#include "daemon/partitions/policy_warnings.h"
#include "daemon/record/record_policy.h"
#include "util/alloc.h"
#include "util/log.h"

struct partition_mgr {
	struct partition_mgr_context context;
	const struct config *config;
	struct policy *configured; /* The configuration's policy, normalised by as_recorded(). */
	enum partition_mgr_role role;
	bool suspects_others;

	/* The record's serial and policy digest when `recorded` was last read from it. */
	uint64_t serial, digest;
	struct policy *recorded;
	/*
	 * The policy in force. It includes our configured partitions even before they enter the
	 * record.
	 */
	struct policy *policy;

	/* The edit or reload that is being stored. */
	const struct config *next_config;
	struct edit_outcome *outcome; /* NULL if no caller is waiting. */
	uint64_t proposed_digest;
	bool changes_policy;
	json_t *swaps; /* The report of adapter_swaps_follow() for the latest reload. */
};

/* How a policy compares with our configuration */

/*
 * Returns the configured policy as a record would store it, with no member listed twice. Only that
 * form can be compared with a record's policy.
 */
static struct policy *as_recorded(const struct config *config)
{
	struct record record = record_begin(&(struct record){ 0 }, WRITER_UNVERSIONED);
	struct error err;

	record_set_policy(&record, config->policy);

	struct policy *policy = config->policy->is_defined ? record_policy(&record, &err) : NULL;

	record_release(&record);
	return policy ?: policy_get(config->policy);
}

static void take_config(struct partition_mgr *partition_mgr, const struct config *config)
{
	partition_mgr->config = config;
	policy_put(partition_mgr->configured);
	partition_mgr->configured = as_recorded(config);
}

static struct policy *merge_config(const struct policy *recorded, const struct config *config,
				   struct error *err)
{
	struct policy *configured = as_recorded(config),
		      *merged = policy_merge(recorded, configured, err);

	policy_put(configured);
	return merged;
}

/*
 * Describes the first difference between the record's policy and the policy that a reload would
 * give. Returns NULL if there is none.
 */
static char *difference(const struct partition_mgr *partition_mgr)
{
	const struct policy *configured = partition_mgr->configured,
			    *recorded = partition_mgr->recorded;
	struct error err;

	if (!recorded->is_defined)
		return NULL;
	if (policy_is_kept(recorded, configured))
		return policy_difference(configured, recorded);

	struct policy *ours = policy_merge(recorded, partition_mgr->configured, &err);
	char *text = ours ? policy_difference(ours, recorded) : xstrdup(err.text);

	policy_put(ours);
	return text;
}

static void report_difference(const struct partition_mgr *partition_mgr, const char *text)
{
	struct problems *problems = partition_mgr->context.problems;
	bool is_standby = partition_mgr->role == PARTITION_MGR_STANDBY ||
			  partition_mgr->role == PARTITION_MGR_COPY;
	enum doubt doubt = record_doubt(&partition_mgr->context.keeper->record);

	if (!text && doubt == DOUBT_FOREIGN_MASTER)
		text = "the ports hold other P_Keys than we would give them";
	if (text && doubt != DOUBT_ABSENT_MANAGER)
		problems_raise(problems, POLICY_DIFFERS, 0,
			       "our partitions are not the %s: %s. That master's partitions "
			       "stay in force until `weftctl reload` is run here as master",
			       is_standby ? "master's" : "last master's", text);
	else if (partition_mgr->role == PARTITION_MGR_COPY && partition_mgr->policy->is_defined &&
		 !partition_mgr->recorded->is_defined)
		problems_raise(
			problems, POLICY_DIFFERS, 0,
			"our partitions are not the master's: it has none, and we have some, "
			"which we will enforce if we take over");
	else
		problems_clear(problems, POLICY_DIFFERS, 0);
}

/* The policy in force */

static void choose_policy(struct partition_mgr *partition_mgr)
{
	struct policy *recorded = partition_mgr->recorded, *next = NULL;
	struct error clash;

	if (!recorded->is_defined || (partition_mgr->role < PARTITION_MGR_COPY &&
				      !partition_mgr->context.keeper->overrides_file))
		next = policy_merge(recorded, partition_mgr->configured, &clash);
	if (next && !next->is_defined)
		next->must_check_ports = partition_mgr->suspects_others;
	next = next ?: policy_get(recorded);

	struct policy *old = partition_mgr->policy;

	/* An equal policy keeps its pointer, because a new pointer triggers a sweep. */
	if (old && old->is_defined == next->is_defined &&
	    old->must_check_ports == next->must_check_ports && policies_equal(old, next)) {
		policy_put(next);
	} else {
		partition_mgr->policy = next;
		policy_put(old);
	}
	policy_warnings_raise(partition_mgr->context.problems, partition_mgr->policy,
			      partition_mgr->config->policy);
}

/* Returns whether the record's policy has changed. */
static bool read_record(struct partition_mgr *partition_mgr)
{
	const struct record_keeper *keeper = partition_mgr->context.keeper;
	uint64_t old = partition_mgr->digest;
	struct error err;

	if (partition_mgr->serial == keeper->serial)
		return false;
	partition_mgr->serial = keeper->serial;
	partition_mgr->digest = record_policy_digest(&keeper->record);
	if (partition_mgr->digest == old)
		return false;
	policy_put(partition_mgr->recorded);
	partition_mgr->recorded = record_policy(&keeper->record, &err);
	/* Every record was checked with record_policy() before it was accepted. */
	assert(partition_mgr->recorded);
	return true;
}

/*
 * Partitions that came from another manager, or from the ports' P_Key tables, override our
 * configuration for as long as the two differ, even across restarts.
 */
static void settle(struct partition_mgr *partition_mgr, bool is_from_others)
{
	struct record_keeper *keeper = partition_mgr->context.keeper;
	char *text = is_from_others || keeper->overrides_file ? difference(partition_mgr) : NULL;

	record_keeper_set_overrides_file(keeper, text);
	choose_policy(partition_mgr);
	report_difference(partition_mgr, text);
	free(text);
}

void partition_mgr_follow(struct partition_mgr *partition_mgr)
{
	if (read_record(partition_mgr))
		settle(partition_mgr, true);
}

struct partition_mgr *partition_mgr_create(const struct partition_mgr_context *context,
					   const struct config *config, struct error *err)
{
	struct partition_mgr *partition_mgr = xcalloc(1, sizeof(*partition_mgr));

	partition_mgr->context = *context;
	take_config(partition_mgr, config);
	read_record(partition_mgr);
	if (!context->keeper->overrides_file) {
		partition_mgr->policy =
			policy_merge(partition_mgr->recorded, partition_mgr->configured, err);
		if (!partition_mgr->policy) {
			partition_mgr_destroy(partition_mgr);
			return NULL;
		}
	}
	settle(partition_mgr, false);
	return partition_mgr;
}

void partition_mgr_destroy(struct partition_mgr *partition_mgr)
{
	if (!partition_mgr)
		return;
	policy_put(partition_mgr->configured);
	policy_put(partition_mgr->recorded);
	policy_put(partition_mgr->policy);
	json_decref(partition_mgr->swaps);
	free(partition_mgr);
}

/*
 * Enters the configured partitions into the record. They take effect even if the disk is full,
 * because a restart finds them in the configuration again.
 */
static void enter_configuration(struct partition_mgr *partition_mgr)
{
	struct record_keeper *keeper = partition_mgr->context.keeper;
	struct record draft = record_keeper_begin(keeper);

	record_set_policy(&draft, partition_mgr->policy);
	record_keeper_apply(keeper, &draft);
	record_keeper_claim(keeper);
	read_record(partition_mgr);
}

void partition_mgr_set_role(struct partition_mgr *partition_mgr, enum partition_mgr_role role)
{
	partition_mgr_follow(partition_mgr);
	/* A standby whose record briefly lags behind the master's still counts as a copy. */
	if (role == partition_mgr->role ||
	    (role == PARTITION_MGR_STANDBY && partition_mgr->role == PARTITION_MGR_COPY))
		return;
	partition_mgr->role = role;
	if (role == PARTITION_MGR_MASTER)
		enter_configuration(partition_mgr);
	settle(partition_mgr, role == PARTITION_MGR_COPY);
}

void partition_mgr_suspect_others(struct partition_mgr *partition_mgr)
{
	if (partition_mgr->suspects_others)
		return;
	partition_mgr->suspects_others = true;
	choose_policy(partition_mgr);
}

struct policy *partition_mgr_policy(const struct partition_mgr *partition_mgr)
{
	return partition_mgr->policy;
}

const struct config *partition_mgr_config(const struct partition_mgr *partition_mgr)
{
	return partition_mgr->config;
}

bool partition_mgr_is_kept(const struct partition_mgr *partition_mgr)
{
	return policy_is_kept(partition_mgr->policy, partition_mgr->config->policy);
}

/* Edits and reloads */

static void log_swaps(const json_t *report)
{
	const json_t *swaps = json_object_get(report, "swaps"),
		     *warnings = json_object_get(report, "warnings");
	const char *partition, *name, *from, *to;

	for (size_t i = 0; i < json_array_size(swaps); i++)
		if (!json_unpack(json_array_get(swaps, i), "{s:s, s:s, s:s, s:s}", "partition",
				 &partition, "name", &name, "from", &from, "to", &to))
			log_info("in partition %s, %s is now %s, in place of %s", partition, name,
				 to, from);
	for (size_t i = 0; i < json_array_size(warnings); i++)
		log_warning("%s", json_string_value(json_array_get(warnings, i)));
}

static void on_committed(void *owner, const struct error *failure)
{
	struct partition_mgr *partition_mgr = owner;
	struct edit_outcome outcome = { true,
					.changed = !failure && partition_mgr->changes_policy };

	if (failure) {
		outcome.rc = error_set(&outcome.failure, -EIO,
				       "the partitions cannot be stored: %s", failure->text);
		if (!partition_mgr->next_config)
			log_warning("a change to a partition was refused: %s",
				    outcome.failure.text);
	} else {
		if (partition_mgr->next_config) {
			take_config(partition_mgr, partition_mgr->next_config);
			log_swaps(partition_mgr->swaps);
		}
		read_record(partition_mgr);
		/* Another manager's change may have been merged in while ours was being stored. */
		settle(partition_mgr, partition_mgr->digest != partition_mgr->proposed_digest);
	}
	if (partition_mgr->outcome)
		*partition_mgr->outcome = outcome;
	partition_mgr->outcome = NULL;
	partition_mgr->next_config = NULL;
}

static bool refuse(struct edit_outcome *outcome, int rc)
{
	outcome->rc = rc;
	outcome->is_done = true;
	return true;
}

static int check_edit(const struct partition_mgr *partition_mgr, struct error *err)
{
	const struct partition_mgr_context *context = &partition_mgr->context;

	if (partition_mgr->role == PARTITION_MGR_STANDBY ||
	    partition_mgr->role == PARTITION_MGR_COPY)
		return error_set(err, -EPERM,
				 "this manager is a standby: change partitions on the master");
	if (record_keeper_is_busy(context->keeper))
		return -EAGAIN;
	return context->check_ports ? context->check_ports(context->listener, err) : 0;
}

/*
 * Stamps the members that an add or remove names, even if the edit changes nothing here. Another
 * manager may have been given the opposite edit, and a merge must then see the conflict.
 */
static void confirm_members(const struct partition_mgr *partition_mgr, struct record *draft,
			    const struct policy *next, const struct policy_edit *edit)
{
	if ((edit->verb != EDIT_ADD && edit->verb != EDIT_REMOVE) ||
	    !record_keeper_knows_others(partition_mgr->context.keeper))
		return;

	const struct partition *named = policy_find_name(next, edit->partition.name);

	record_decide_partition(draft, next, named->pkey);
	record_confirm_members(draft, named->pkey, edit->partition.members,
			       edit->partition.member_count);
}

bool partition_mgr_edit(struct partition_mgr *partition_mgr, const struct policy_edit *edit,
			struct edit_outcome *outcome)
{
	struct record_keeper *keeper = partition_mgr->context.keeper;

	partition_mgr_follow(partition_mgr);

	int rc = check_edit(partition_mgr, &outcome->failure);

	if (rc < 0)
		return rc != -EAGAIN && refuse(outcome, rc);

	struct policy *next;

	rc = policy_apply(partition_mgr->policy, partition_mgr->config->policy, edit, &next,
			  &outcome->failure);
	if (rc < 0)
		return refuse(outcome, rc);

	struct record draft = record_keeper_propose(keeper);

	partition_mgr->changes_policy = !policies_equal(partition_mgr->policy, next);
	if (partition_mgr->changes_policy)
		record_set_policy(&draft, next);
	confirm_members(partition_mgr, &draft, next, edit);
	record_prune_found(&draft);
	policy_put(next);
	partition_mgr->outcome = outcome;
	partition_mgr->proposed_digest = record_policy_digest(&draft);
	record_keeper_commit(keeper, &draft, keeper->overrides_file, on_committed, partition_mgr);
	return true;
}

/*
 * A reload overrides all the partitions that were inherited from a foreign master. But while one of
 * our managers is absent, the ports may also show that manager's run-time edits, so a reload then
 * overrides only the partitions that come from files.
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
			record_set_doubt(draft, DOUBT_ABSENT_MANAGER);
		record_drop_found(draft, FOUND_OF_FILES);
	}

	struct policy *base = record_policy(draft, err);
	struct policy *next = base ? merge_config(base, config, err) : NULL;

	policy_put(base);
	return next;
}

/* Takes over the reference to `next`, which may be NULL. Only a master's reload changes members. */
static struct policy *follow_swaps(const struct partition_mgr *partition_mgr, struct policy *next,
				   const struct config *config, json_t *report)
{
	if (!next || partition_mgr->role != PARTITION_MGR_MASTER)
		return next;

	struct policy *followed =
		adapter_swaps_follow(next, partition_mgr->config->names, config->names, report);

	policy_put(next);
	return followed;
}

struct policy *partition_mgr_preview(struct partition_mgr *partition_mgr,
				     const struct config *config, json_t *report, struct error *err)
{
	const struct record *record = &partition_mgr->context.keeper->record;

	partition_mgr_follow(partition_mgr);
	if (!record_doubt(record))
		return follow_swaps(partition_mgr,
				    merge_config(partition_mgr->recorded, config, err), config,
				    report);

	struct record draft = record_begin(record, WRITER_UNVERSIONED);
	struct policy *next = draft_reload(partition_mgr->context.keeper, &draft, config, err);

	record_release(&draft);
	return follow_swaps(partition_mgr, next, config, report);
}

bool partition_mgr_reload(struct partition_mgr *partition_mgr, const struct config *config,
			  struct edit_outcome *outcome)
{
	struct record_keeper *keeper = partition_mgr->context.keeper;

	if (record_keeper_is_busy(keeper))
		return false;
	partition_mgr_follow(partition_mgr);
	json_decref(partition_mgr->swaps);
	partition_mgr->swaps = json_pack("{s:[]}", "warnings");
	if (partition_mgr->role != PARTITION_MGR_MASTER) {
		take_config(partition_mgr, config);
		settle(partition_mgr, partition_mgr->role == PARTITION_MGR_COPY);
		outcome->is_done = true;
		return true;
	}

	struct record draft = record_keeper_propose(keeper);
	struct policy *next = draft_reload(keeper, &draft, config, &outcome->failure);

	if (!next) {
		record_release(&draft);
		return refuse(outcome, -EINVAL);
	}
	next = follow_swaps(partition_mgr, next, config, partition_mgr->swaps);
	record_set_policy(&draft, next);
	record_drop(&draft, ITEM_CONFLICT, ANY_SCOPE);
	record_prune_found(&draft);
	policy_put(next);
	partition_mgr->outcome = outcome;
	partition_mgr->proposed_digest = record_policy_digest(&draft);
	partition_mgr->next_config = config;
	record_keeper_commit(keeper, &draft, false, on_committed, partition_mgr);
	return true;
}

json_t *partition_mgr_swaps(const struct partition_mgr *partition_mgr)
{
	return json_deep_copy(partition_mgr->swaps) ?: json_pack("{s:[]}", "warnings");
}

void partition_mgr_abandon(struct partition_mgr *partition_mgr, const struct edit_outcome *outcome)
{
	if (partition_mgr->outcome == outcome)
		partition_mgr->outcome = NULL;
}
