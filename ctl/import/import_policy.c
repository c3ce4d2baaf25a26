#include "ctl/import/import_policy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "config/opensm/qos_policy_conf.h"
#include "util/alloc.h"

#define POLICY "qos_policy_file"

struct policy_import {
	struct draft *draft;
	const char *path;
	struct qos *qos;
};

static void add_range(struct policy_import *import, unsigned criterion, struct qos_range range)
{
	struct qos *qos = import->qos;
	struct qos_range **list = criterion == BY_PKEY ? &qos->partitions : &qos->services;
	size_t *count = criterion == BY_PKEY ? &qos->partition_count : &qos->service_count;

	if (*count == QOS_MAX_RANGES) {
		draft_fail(import->draft, -E2BIG, "%s: there are more than %d ranges of %s",
			   import->path, QOS_MAX_RANGES,
			   criterion == BY_PKEY ? "P_Keys" : "service IDs");
		return;
	}
	*list = xreallocarray(*list, *count + 1, sizeof(range));
	(*list)[(*count)++] = range;
}

static bool follows_other_sl(const struct qos *qos, uint8_t sl)
{
	for (size_t i = 0; i < qos->partition_count; i++)
		if (qos->partitions[i].sl != sl)
			return true;
	return false;
}

static void import_rule(struct policy_import *import, const struct qos_rule *rule)
{
	if (rule->criteria != BY_SERVICE && rule->criteria != BY_PKEY) {
		draft_note_at(import->draft, import->path, rule->line,
			      "the rule for SL %u is not honoured: weft cannot choose an SL by %s. "
			      "Its paths get what the other rules give them",
			      rule->sl,
			      rule->criteria & BY_PORT	  ? "port"
			      : rule->criteria & BY_CLASS ? "QoS class"
							  : "service and P_Key together");
		return;
	}
	if (rule->criteria == BY_SERVICE && follows_other_sl(import->qos, rule->sl))
		draft_note_at(import->draft, import->path, rule->line,
			      "this service gets SL %u in every partition, while OpenSM lets the "
			      "earlier rules for P_Keys win",
			      rule->sl);
	for (size_t i = 0; i < rule->range_count; i++)
		add_range(import, rule->criteria,
			  (struct qos_range){ rule->ranges[i].first, rule->ranges[i].last,
					      rule->sl });
}

/*
 * Imports the rules, first those that name a QoS level. Returns the SL for paths that match none of
 * them.
 */
static int import_rules(struct policy_import *import, const struct qos_policy *policy)
{
	for (int with_level = 1; with_level >= 0; with_level--)
		for (size_t i = 0; i < policy->rule_count && !import->draft->rc; i++) {
			const struct qos_rule *rule = &policy->rules[i];

			if ((rule->level != NULL) != with_level)
				continue;
			if (!rule->criteria)
				return rule->sl;
			import_rule(import, rule);
		}
	return policy->default_sl;
}

static void import_levels_and_rules(struct policy_import *import, const struct qos_policy *policy)
{
	if (policy->default_sl < 0) {
		if (policy->rule_count || policy->level_count)
			draft_note_at(
				import->draft, import->path, 0,
				"left out: OpenSM too ignores a policy with no default level");
		return;
	}
	for (size_t i = 0; i < policy->level_count; i++)
		if (policy->levels[i].has_limits)
			draft_note_at(import->draft, import->path, policy->levels[i].line,
				      "only this level's SL is honoured: its paths get the MTU, "
				      "rate and lifetime of any other");

	int sl = import_rules(import, policy);

	/* With a QoS policy, OpenSM lets the default level override a partition's own SL. */
	if (sl || draft_partitions_may_have_sl(import->draft))
		add_range(import, BY_PKEY, (struct qos_range){ 1, PKEY_DEFAULT, sl });
}

static void read_policy(struct policy_import *import)
{
	struct qos_policy policy = { 0 };
	struct error err;
	int rc = qos_policy_read(import->path, &policy, &err);

	if (rc < 0)
		draft_fail(import->draft, rc, "%s", err.text);
	else
		import_levels_and_rules(import, &policy);
	qos_policy_release(&policy);
}

/* Distributions install a qos-policy.conf that has only comments, which needs no note. */
static bool has_rules(const char *path)
{
	struct qos_policy policy = { 0 };
	struct error err;
	bool has_any = qos_policy_read(path, &policy, &err) == 0 && policy.default_sl >= 0;

	qos_policy_release(&policy);
	return has_any;
}

void import_policy(struct draft *draft, struct qos *qos)
{
	char *path = draft_path(draft, POLICY);

	/* Here "(null)" means no file, whereas for partitions it means the default file. */
	if (draft->has_qos && !opensm_conf_find(&draft->conf, POLICY))
		path = draft_default_path(draft, POLICY, "qos-policy.conf");
	if (path && !draft->has_qos && has_rules(path))
		draft_note(draft, POLICY, "left out: OpenSM too ignores it while qos is off");
	else if (path && draft->has_qos && path_is_missing(path))
		draft_note(draft, POLICY,
			   "%s cannot be found, so no rules are carried over. If OpenSM has it, "
			   "copy it there and import again",
			   path);
	else if (path && draft->has_qos)
		read_policy(&(struct policy_import){ draft, path, qos });
	free(path);
}
