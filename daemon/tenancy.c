#include "daemon/tenancy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/policy_json.h"
#include "util/alloc.h"
#include "util/log.h"

#define DOCUMENT "partitions.json"
#define FOREIGN "foreign-partitions" /* The sweep raises it. */
#define KEPT "partitions-kept"
#define OPEN "default-partition-open"

struct tenancy {
	struct tenancy_context context;
	const struct config *config;
	struct policy *policy;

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

struct tenancy *tenancy_create(const struct tenancy_context *context, struct error *err)
{
	struct tenancy tenancy = { *context, .policy = load(context->store, err) };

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

/* Takes the reference over. */
static void adopt(struct tenancy *tenancy, struct policy *policy)
{
	struct problems *problems = tenancy->context.problems;
	const char *warning = tenancy_warning(policy);

	policy_put(tenancy->policy);
	tenancy->policy = policy;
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
	struct policy *next = tenancy_preview(tenancy, config, err);
	const struct config *before = tenancy->config;

	if (!next)
		return -EINVAL;
	tenancy->config = config;

	int rc = end_commit(tenancy, begin_commit(tenancy, next), next, err);

	if (rc < 0)
		tenancy->config = before;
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

/* A first edit would replace another manager's partitions with an open default one. */
static struct policy *apply(const struct tenancy *tenancy, const struct policy_edit *edit,
			    struct error *err)
{
	const struct problems *problems = tenancy->context.problems;

	for (size_t i = 0; !tenancy->policy->is_defined && i < problems->count; i++)
		if (!strcmp(problems->list[i].kind, FOREIGN)) {
			error_format(err,
				     "ports hold P_Keys from another manager, which this would "
				     "take away: configure partitions in a file first");
			return NULL;
		}
	return policy_apply(tenancy->policy, tenancy->config->policy, edit, err);
}

bool tenancy_edit(struct tenancy *tenancy, const struct policy_edit *edit,
		  struct edit_outcome *outcome)
{
	if (tenancy->next)
		return false;

	struct policy *next = apply(tenancy, edit, &outcome->failure);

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
