#include "sa/mcast/policy_groups.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "sa/match.h"
#include "sa/mcast/ipoib.h"
#include "sa/pkey_checks.h"
#include "sa/records/capacity.h"
#include "sa/sync/rows.h"
#include "util/alloc.h"
#include "util/rng.h"

enum group_problem { CHANGE_WAITS, GROUP_MISSING };

static const char *const kinds[] = { "ipoib-change-waits", "group-missing" };

/* One pass over the policy. */
struct pass {
	struct policy_groups *policy_groups;
	struct guid_map seen; /* The groups that the policy lists, keyed by pointer. */
};

void policy_groups_release(struct policy_groups *policy_groups)
{
	guid_map_clear(&policy_groups->unsettled);
	free(policy_groups->subjects);
}

static void raise_problem(struct policy_groups *policy_groups, enum group_problem group_problem,
			  const struct partition *partition, const uint8_t *mgid, const char *text)
{
	uint64_t subject =
		rng_mix(rng_mix(rng_mix(partition->pkey) ^ get64(mgid)) ^ get64(mgid + 8));
	char name[INET6_ADDRSTRLEN];

	if (guid_map_get(&policy_groups->unsettled, subject) != NO_INDEX)
		return;
	GROW(policy_groups->subjects, policy_groups->capacity, policy_groups->unsettled_count + 1);
	policy_groups->subjects[policy_groups->unsettled_count++] = subject;
	guid_map_set(&policy_groups->unsettled, subject, group_problem);
	problems_raise(policy_groups->problems, kinds[group_problem], subject,
		       "multicast group %s of partition %s %s",
		       inet_ntop(AF_INET6, mgid, name, sizeof(name)), partition->name, text);
}

bool members_would_notice(const struct group_params *a, const struct group_params *b)
{
	return a->mtu != b->mtu || a->rate_mbps != b->rate_mbps || a->qkey != b->qkey ||
	       a->sl != b->sl || a->traffic_class != b->traffic_class ||
	       a->flow_label != b->flow_label || a->hop_limit != b->hop_limit;
}

static void change_params(struct policy_groups *policy_groups, const struct partition *partition,
			  struct group *group, const struct group_params *next)
{
	const struct group_params *now = &group->params;

	if (!group->member_count || !members_would_notice(now, next)) {
		group->params = *next;
		row_put_group(policy_groups->group_members->journal, group, true);
		return;
	}

	char *text =
		xasprintf("stays at MTU %u and %s (SL %u, Q_Key %#x), which its hosts are "
			  "using; restart weftd to move them to MTU %u and %s (SL %u, Q_Key %#x)",
			  now->mtu, rate_phrase(now->rate_mbps).text, now->sl, now->qkey, next->mtu,
			  rate_phrase(next->rate_mbps).text, next->sl, next->qkey);

	raise_problem(policy_groups, CHANGE_WAITS, partition, now->mgid, text);
	free(text);
}

/* Creates or updates one group. Returns NULL, or the reason why the group cannot exist. */
static const char *provide(struct pass *pass, const struct partition *partition,
			   const struct group_params *params)
{
	struct group_members *group_members = pass->policy_groups->group_members;
	struct group *group = groups_find(group_members->groups, params->mgid);

	if (mgid_is_ipoib(params->mgid) &&
	    !pkeys_are_one_partition(ipoib_pkey_of(params->mgid), params->pkey))
		return "is not made: its MGID holds another P_Key";
	if (group && group->params.pkey != params->pkey) {
		if (guid_map_get(&pass->seen, (uintptr_t)group) != NO_INDEX)
			return "is not made: another partition lists the same MGID";
		group_members_remove(group_members, group);
		group = NULL;
	}
	if (!group) {
		uint32_t mlid_index =
			groups_free_mlid_index(group_members->groups, FABRIC_MAX_MLIDS);

		if (mlid_index == NO_INDEX)
			return "is not made: all MLIDs are in use";
		group = group_members_add(group_members, params, mlid_index, false);
	}
	group->permanent = true;
	guid_map_set(&pass->seen, (uintptr_t)group, 0);
	change_params(pass->policy_groups, partition, group, params);
	return NULL;
}

static void settle_group(struct pass *pass, const struct partition *partition,
			 const struct partition_group *spec, const struct config *config)
{
	struct group_params params = {
		.qkey = spec->qkey,
		.flow_label = spec->flow_label,
		.rate_mbps = group_rate_mbps(spec->rate_mbps, config->max_rate_code),
		.pkey = partition->pkey | PKEY_FULL,
		.mtu = spec->mtu,
		.sl = spec->sl,
		.traffic_class = spec->traffic_class,
		.scope = spec->scope,
		.packet_life = config->subnet_timeout,
	};

	memcpy(params.mgid, spec->mgid, GID_SIZE);

	const char *failure = provide(pass, partition, &params);

	if (failure)
		raise_problem(pass->policy_groups, GROUP_MISSING, partition, params.mgid, failure);
}

static void settle_listed(struct pass *pass, const struct policy *policy,
			  const struct config *config)
{
	for (size_t i = 0; i < policy->count; i++)
		for (size_t j = 0; j < policy->partitions[i].group_count; j++)
			settle_group(pass, &policy->partitions[i], &policy->partitions[i].groups[j],
				     config);
}

/*
 * Removes the groups that the policy no longer lists. One that hosts could have created themselves
 * stays for as long as it has a full member.
 */
static void retire_unlisted(struct pass *pass, const struct policy *policy)
{
	struct group_members *group_members = pass->policy_groups->group_members;

	for (uint32_t mlid_index = 0; mlid_index < group_members->groups->mlid_index_end;
	     mlid_index++) {
		for (struct group *group = group_members->groups->by_mlid[mlid_index], *next; group;
		     group = next) {
			next = group->next_on_mlid;
			if (guid_map_get(&pass->seen, (uintptr_t)group) != NO_INDEX)
				continue;
			group->permanent = false;
			if (!group->full_member_count || mgid_is_broadcast(group->params.mgid) ||
			    !policy_find(policy, group->params.pkey))
				group_members_remove(group_members, group);
		}
	}
}

void policy_groups_settle(struct policy_groups *policy_groups, const struct policy *policy,
			  const struct config *config)
{
	struct policy_groups before = *policy_groups;
	struct pass pass = { .policy_groups = policy_groups };

	*policy_groups =
		(struct policy_groups){ before.group_members, .problems = before.problems };
	policy_groups->group_members->has_emptied_group = false;
	settle_listed(&pass, policy, config);
	retire_unlisted(&pass, policy);
	guid_map_clear(&pass.seen);
	for (size_t i = 0; i < before.unsettled_count; i++) {
		uint64_t subject = before.subjects[i];
		uint32_t group_problem = guid_map_get(&before.unsettled, subject);

		if (guid_map_get(&policy_groups->unsettled, subject) != group_problem)
			problems_clear(policy_groups->problems, kinds[group_problem], subject);
	}
	policy_groups_release(&before);
}

void policy_groups_stand_down(struct policy_groups *policy_groups)
{
	problems_clear_kind(policy_groups->problems, kinds[CHANGE_WAITS]);
	/* A group may empty unseen, so the groups are settled again when we next serve. */
	policy_groups->group_members->has_emptied_group = true;
}
