#include "daemon/tenancy.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/policy_compare.h"
#include "daemon/policy_store.h"
#include "daemon/policy_warnings.h"
#include "util/alloc.h"
#include "util/log.h"

struct tenancy {
	struct tenancy_context context;
	const struct config *config;
	struct policy *policy;
	enum policy_source source;
	struct policy *read_only; /* The policy, undefined, while its source is unknown. */
	bool is_following, master_has_none;

	/* The edit that is being stored. */
	struct policy *next;
	struct edit_outcome *outcome; /* NULL if nobody waits. */
};

struct tenancy *tenancy_create(const struct tenancy_context *context, struct error *err)
{
	struct tenancy tenancy = { *context, .policy = policy_store_load(context->store, err),
				   .source = policy_store_load_source(context->store) };

	return tenancy.policy ? xmemdup(&tenancy, 1, sizeof(tenancy)) : NULL;
}

void tenancy_destroy(struct tenancy *tenancy)
{
	if (!tenancy)
		return;
	policy_put(tenancy->next);
	policy_put(tenancy->read_only);
	policy_put(tenancy->policy);
	free(tenancy);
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

static enum policy_source source_of(const struct tenancy *tenancy, const struct policy *masters)
{
	char *text = difference(tenancy, masters);
	enum policy_source source = text ? SOURCE_MASTER : SOURCE_OURS;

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

static void set_source(struct tenancy *tenancy, enum policy_source source)
{
	if (source != tenancy->source)
		policy_store_write_source(tenancy->context.store, source);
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
		tenancy->read_only->is_on_trial = true;
	}
	report_difference(tenancy);
}

/* Takes the reference over. */
static void adopt(struct tenancy *tenancy, struct policy *policy)
{
	policy_put(tenancy->policy);
	tenancy->policy = policy;
	follow_source(tenancy);
	policy_warnings_raise(tenancy->context.problems, policy, tenancy->config->policy);
}

/* Writes only a change, so that a full disk does not stop a plain restart. */
static int write_policy(const struct tenancy *tenancy, const struct policy *next, struct error *err)
{
	if (!next->is_defined || policies_equal(tenancy->policy, next))
		return 0;
	return policy_store_write(tenancy->context.store, next, err);
}

/* Adopts `next` if it is stored, and puts it if not. */
static int end_commit(struct tenancy *tenancy, struct policy *next, struct error *err)
{
	if (write_policy(tenancy, next, err) < 0) {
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
	outcome.rc = end_commit(tenancy, tenancy->next, &outcome.failure);
	outcome.changed = outcome.rc == 0;
	if (tenancy->outcome)
		*tenancy->outcome = outcome;
	tenancy->next = NULL;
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

	int rc = end_commit(tenancy, next, err);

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
	enum policy_source source = source_of(tenancy, policy);

	/* Ports cannot tell all that an administrator has defined, so that is not thrown away. */
	if (was_read_only && is_new && !tenancy->is_following)
		policy_store_set_aside(tenancy->context.store, tenancy->policy);
	/* In such an order that no crash lets a restart replace the master's policy by ours. */
	if (tenancy->source == SOURCE_OURS)
		set_source(tenancy, source);

	if (write_policy(tenancy, policy, &err) < 0)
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
