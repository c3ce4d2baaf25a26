#include "daemon/tenancy.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/policy_heir.h"
#include "daemon/policy_json.h"
#include "util/alloc.h"
#include "util/log.h"

#define DOCUMENT "partitions.json"
#define FORMER_DOCUMENT "partitions-before-takeover.json"
#define SOURCE_DOCUMENT "partitions-source"
#define FOREIGN "foreign-partitions" /* The sweep raises it. */
#define KEPT "partitions-kept"
#define OPEN "default-partition-open"

/* Whose word the policy rests on. */
enum source { SOURCE_OURS, SOURCE_MASTER, SOURCE_UNKNOWN };

static const char *const source_words[] = { "ours\n", "master\n", "unknown\n" };

struct tenancy {
	struct tenancy_context context;
	const struct config *config;
	struct policy *policy;
	enum source source;
	struct policy *read_only; /* The policy, undefined, while its source is unknown. */
	bool is_following, master_has_none;

	/* The edit that is being stored. */
	struct policy *next;
	struct commit *commit; /* NULL without a store. */
	struct edit_outcome *outcome; /* NULL if nobody waits. */
};

static struct policy *load(struct store *store, struct error *err)
{
	char *text = NULL;
	int rc = store ? store_read(store, DOCUMENT, &text, err) : 0;

	if (rc == 0 && !text)
		return policy_create(NULL, 0, err);

	struct policy *policy = text ? policy_decode(text, err) : NULL;
	char *path = store_path(store, DOCUMENT);

	if (policy)
		policy->is_defined = true; /* No other is stored. */
	else /* Any guess would either open a partition or cut its jobs off. */
		error_format(err,
			     "cannot read the partitions that were last enforced, so the fabric is "
			     "left as it is: %s. Restore %s, or move it away to go on with only "
			     "those that are configured",
			     err->text, path);
	free(path);
	free(text);
	return policy;
}

/* What cannot be read is settled by asking the ports. */
static enum source load_source(struct store *store)
{
	enum source source = SOURCE_OURS;
	struct error ignored;
	char *text = NULL;

	if (store && store_read(store, SOURCE_DOCUMENT, &text, &ignored) < 0)
		return SOURCE_UNKNOWN;
	while (text && source < SOURCE_UNKNOWN && strcmp(text, source_words[source]) != 0)
		source++;
	free(text);
	return source;
}

struct tenancy *tenancy_create(const struct tenancy_context *context, struct error *err)
{
	struct tenancy tenancy = { *context, .policy = load(context->store, err),
				   .source = load_source(context->store) };

	return tenancy.policy ? xmemdup(&tenancy, 1, sizeof(tenancy)) : NULL;
}

void tenancy_destroy(struct tenancy *tenancy)
{
	struct error ignored;

	if (!tenancy)
		return;
	if (tenancy->commit)
		commit_finish(tenancy->commit, &ignored);
	policy_put(tenancy->next);
	policy_put(tenancy->read_only);
	policy_put(tenancy->policy);
	free(tenancy);
}

const char tenancy_kept_warning[] =
	"no partitions are configured, so those last enforced are kept; configure them again, or "
	"drop them on purpose with `weftctl partition drop-kept`";

const char *tenancy_warning(const struct policy *policy)
{
	if (!policy_joins_tenants(policy))
		return NULL;
	return "tenants can still reach each other, since every host is a full member of the "
	       "default partition; when no job needs that, run `weftctl partition add Default "
	       "all=limited`";
}

/* Between a master's policy and what our configuration makes of it; NULL if there is none. */
static char *difference(const struct tenancy *tenancy, const struct policy *masters)
{
	const struct policy *configured = tenancy->config->policy;
	struct error err;

	if (policy_is_kept(masters, configured))
		return policy_difference(configured, masters);

	struct policy *ours = policy_merge(masters, configured, &err);
	char *text = ours ? policy_difference(ours, masters) : xstrdup(err.text);

	policy_put(ours);
	return text;
}

static enum source source_of(const struct tenancy *tenancy, const struct policy *masters)
{
	char *text = difference(tenancy, masters);
	enum source source = text ? SOURCE_MASTER : SOURCE_OURS;

	free(text);
	return source;
}

static void report_difference(const struct tenancy *tenancy)
{
	struct problems *problems = tenancy->context.problems;
	char *text = tenancy->source == SOURCE_MASTER ? difference(tenancy, tenancy->policy) : NULL;

	if (tenancy->source == SOURCE_UNKNOWN && tenancy->master_has_none &&
	    tenancy->policy->is_defined)
		text = xstrdup("it has none, and we have some");
	if (text)
		problems_raise(problems, POLICY_DIFFERS, 0,
			       "our partitions are not the %s: %s. Its own stay in force until "
			       "`weftctl reload` is run here as master",
			       tenancy->is_following ? "master's" : "last master's", text);
	else
		problems_clear(problems, POLICY_DIFFERS, 0);
	free(text);
}

static void set_source(struct tenancy *tenancy, enum source source)
{
	struct store *store = tenancy->context.store;
	struct error err;

	if (store && source != tenancy->source &&
	    commit_finish(store_write(store, SOURCE_DOCUMENT, xstrdup(source_words[source])),
			  &err) < 0)
		log_warning("cannot store whose partitions are in force: %s", err.text);
	tenancy->source = source;
}

static void follow_source(struct tenancy *tenancy)
{
	struct error impossible; /* The same partitions have made a policy before. */

	if (tenancy->source == SOURCE_MASTER)
		set_source(tenancy, source_of(tenancy, tenancy->policy));
	policy_put(tenancy->read_only);
	tenancy->read_only = NULL;
	if (tenancy->source == SOURCE_UNKNOWN && tenancy->policy->is_defined) {
		tenancy->read_only = policy_create(tenancy->policy->partitions,
						   tenancy->policy->count, &impossible);
		assert(tenancy->read_only);
		tenancy->read_only->is_defined = false;
	}
	report_difference(tenancy);
}

/* Takes the reference over. */
static void adopt(struct tenancy *tenancy, struct policy *policy)
{
	struct problems *problems = tenancy->context.problems;
	const char *warning = tenancy_warning(policy);

	policy_put(tenancy->policy);
	tenancy->policy = policy;
	follow_source(tenancy);
	if (tenancy_is_kept(tenancy))
		problems_raise(problems, KEPT, 0, "%s", tenancy_kept_warning);
	else
		problems_clear(problems, KEPT, 0);
	if (warning)
		problems_raise(problems, OPEN, 0, "%s", warning);
	else
		problems_clear(problems, OPEN, 0);
}

static bool policies_equal(const struct policy *a, const struct policy *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (a->partitions[i].origin != b->partitions[i].origin ||
		    !partition_settings_equal(&a->partitions[i], &b->partitions[i]) ||
		    !partition_members_equal(&a->partitions[i], &b->partitions[i]))
			return false;
	return a->count == b->count;
}

/* NULL if there is nothing to write, so that a full disk does not stop a plain restart. */
static struct commit *begin_commit(const struct tenancy *tenancy, const struct policy *next)
{
	if (!tenancy->context.store || !next->is_defined || policies_equal(tenancy->policy, next))
		return NULL;
	return store_write(tenancy->context.store, DOCUMENT, policy_encode(next));
}

/* Waits for the commit. Adopts `next` if it is stored, and puts it if not. */
static int end_commit(struct tenancy *tenancy, struct commit *commit, struct policy *next,
		      struct error *err)
{
	if (commit && commit_finish(commit, err) < 0) {
		policy_put(next);
		return error_set(err, -EIO, "the partitions cannot be stored: %s", err->text);
	}
	adopt(tenancy, next);
	return 0;
}

/* Waits for the edit that is being stored, if there is one. */
static void settle(struct tenancy *tenancy)
{
	struct edit_outcome outcome = { .is_done = true };

	if (!tenancy->next)
		return;
	outcome.rc = end_commit(tenancy, tenancy->commit, tenancy->next, &outcome.failure);
	outcome.changed = outcome.rc == 0;
	if (tenancy->outcome)
		*tenancy->outcome = outcome;
	tenancy->next = NULL;
	tenancy->commit = NULL;
	tenancy->outcome = NULL;
	if (outcome.changed)
		tenancy->context.enforce(tenancy->context.listener, tenancy->policy);
	else
		log_warning("a change to a partition was refused: %s", outcome.failure.text);
}

struct policy *tenancy_preview(struct tenancy *tenancy, const struct config *config,
			       struct error *err)
{
	settle(tenancy);
	return policy_merge(tenancy->policy, config->policy, err);
}

int tenancy_configure(struct tenancy *tenancy, const struct config *config, struct error *err)
{
	assert(tenancy->config || !tenancy->next);

	const struct config *before = tenancy->config;
	bool is_on_purpose = before && !tenancy->is_following;

	/* Even a policy that was the same as ours is still the master's. */
	if (!is_on_purpose &&
	    (tenancy->source == SOURCE_MASTER ||
	     (before && tenancy->source == SOURCE_OURS && tenancy->policy->is_defined))) {
		settle(tenancy);
		tenancy->config = config;
		set_source(tenancy, SOURCE_MASTER);
		adopt(tenancy, policy_get(tenancy->policy));
		return 0;
	}

	struct policy *next = tenancy_preview(tenancy, config, err);

	if (!next)
		return -EINVAL;
	tenancy->config = config;

	int rc = end_commit(tenancy, begin_commit(tenancy, next), next, err);

	if (rc < 0) {
		tenancy->config = before;
	} else if (is_on_purpose) {
		set_source(tenancy, SOURCE_OURS);
		follow_source(tenancy);
	}
	return rc;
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

const char tenancy_foreign_refusal[] = "ports hold P_Keys from another manager, which this would "
				       "take away: configure partitions in a file first";

/* A first edit would replace another manager's partitions with an open default one. */
static int check_edit(const struct tenancy *tenancy, struct error *err)
{
	const struct tenancy_context *context = &tenancy->context;

	if (tenancy->is_following)
		return error_set(err, -EPERM,
				 "this manager is a standby: change partitions on the master");
	if (tenancy->source == SOURCE_UNKNOWN)
		return error_set(
			err, -EBUSY,
			"the P_Keys that the last master left are still being read: try again");
	if (tenancy->policy->is_defined)
		return 0;
	for (size_t i = 0; i < context->problems->count; i++)
		if (!strcmp(context->problems->list[i].kind, FOREIGN))
			return error_set(err, -EBUSY, "%s", tenancy_foreign_refusal);
	return context->check_ports ? context->check_ports(context->listener, err) : 0;
}

bool tenancy_edit(struct tenancy *tenancy, const struct policy_edit *edit,
		  struct edit_outcome *outcome)
{
	int rc = tenancy->next ? -EAGAIN : check_edit(tenancy, &outcome->failure);

	if (rc == -EAGAIN)
		return false;

	struct policy *next = rc ? NULL
				 : policy_apply(tenancy->policy, tenancy->config->policy, edit,
						&outcome->failure);

	if (!next || policies_equal(tenancy->policy, next)) {
		outcome->rc = next ? 0 : -EINVAL;
		outcome->is_done = true;
		policy_put(next);
		return true;
	}
	tenancy->next = next;
	tenancy->commit = begin_commit(tenancy, next);
	tenancy->outcome = outcome;
	tenancy_run(tenancy);
	return true;
}

void tenancy_abandon(struct tenancy *tenancy, const struct edit_outcome *outcome)
{
	if (tenancy->outcome == outcome)
		tenancy->outcome = NULL;
}

bool tenancy_run(struct tenancy *tenancy)
{
	if (!tenancy->commit || commit_is_done(tenancy->commit))
		settle(tenancy);
	return tenancy->next;
}

void tenancy_set_following(struct tenancy *tenancy, bool following)
{
	if (following == tenancy->is_following)
		return;
	tenancy->is_following = following;
	report_difference(tenancy);
}

/* It is in force even if it cannot be stored: ours might open a partition. */
void tenancy_inherit(struct tenancy *tenancy, struct policy *policy)
{
	struct error err;

	settle(tenancy);

	bool was_read_only = tenancy->read_only, is_new = policy != tenancy->policy;
	enum source source = source_of(tenancy, policy);
	struct store *store = tenancy->context.store;

	/* Ports cannot tell all that an administrator has defined, so that is not thrown away. */
	if (store && was_read_only && is_new && !tenancy->is_following &&
	    commit_finish(store_write(store, FORMER_DOCUMENT, policy_encode(tenancy->policy)),
			  &err) < 0)
		log_warning("our own partitions cannot be set aside: %s", err.text);
	/* In such an order that no crash lets a restart replace the master's policy by ours. */
	if (tenancy->source == SOURCE_OURS)
		set_source(tenancy, source);

	struct commit *commit = begin_commit(tenancy, policy);

	if (commit && commit_finish(commit, &err) < 0)
		log_warning("the master's partitions cannot be stored: %s", err.text);
	set_source(tenancy, source);
	adopt(tenancy, policy);
	if (was_read_only || is_new)
		tenancy->context.enforce(tenancy->context.listener, tenancy->policy);
}

void tenancy_doubt(struct tenancy *tenancy, bool master_has_none)
{
	bool was_in_doubt = tenancy_is_in_doubt(tenancy);

	settle(tenancy);
	tenancy->master_has_none = master_has_none;
	set_source(tenancy, SOURCE_UNKNOWN);
	follow_source(tenancy);
	if (!was_in_doubt && tenancy->read_only)
		tenancy->context.enforce(tenancy->context.listener, tenancy->policy);
}

bool tenancy_is_in_doubt(const struct tenancy *tenancy)
{
	return tenancy->source == SOURCE_UNKNOWN;
}

struct policy *tenancy_for_ports(const struct tenancy *tenancy)
{
	return tenancy->read_only ?: tenancy->policy;
}
