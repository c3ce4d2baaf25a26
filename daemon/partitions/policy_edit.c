#include "daemon/partitions/policy_edit.h"
#include "config/suggestion.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/quote.h"
#include "daemon/partitions/policy_compare.h"
#include "util/alloc.h"
#include "util/guid_map.h"

#define UNSTATED_DEFAULT                                                                        \
	"every host is a full member of the default partition, where tenants would reach each " \
	"other. "                                                                               \
	"First " POLICY_STATE_DEFAULT

/*
 * A policy under construction. `list` holds shallow copies, with the default partition first, and
 * has room for one more.
 */
struct draft {
	struct partition *list;
	size_t count;
	bool was_defined;
	struct partition_member *members; /* The new member list of the edited partition. Owned. */
};

static size_t count_others(const struct policy *policy, enum partition_origin origin)
{
	size_t count = 0;

	for (size_t i = 1; i < policy->count; i++)
		count += policy->partitions[i].origin == origin;
	return count;
}

/*
 * Returns the default partition's members without those that have no effect. `all` overrides the
 * members before it, every port is a limited member anyway, and the SM's port is a full member
 * anyway. The caller frees `members`.
 */
static struct partition effective_members(const struct partition *first)
{
	struct partition effective = { 0 };

	effective.members = xcalloc(first->member_count, sizeof(*effective.members));
	for (size_t i = 0; i < first->member_count; i++) {
		const struct partition_member *member = &first->members[i];

		if (member->kind == MEMBER_ALL)
			effective.member_count = 0;
		if (member->kind != MEMBER_SELF &&
		    (effective.member_count || member->membership != MEMBER_LIMITED))
			effective.members[effective.member_count++] = *member;
	}
	return effective;
}

static bool defaults_agree(const struct partition *a, const struct partition *b)
{
	struct partition effective[] = { effective_members(a), effective_members(b) };
	bool agree = partition_members_equal(&effective[0], &effective[1]);

	free(effective[0].members);
	free(effective[1].members);
	return agree;
}

/* A file that defined only an open default partition leaves nothing to keep. */
bool policy_is_kept(const struct policy *policy, const struct policy *configured)
{
	const struct partition *first = policy->partitions;

	return !configured->is_defined &&
	       (count_others(policy, ORIGIN_FILE) ||
		(first->origin == ORIGIN_FILE && !defaults_agree(first, configured->partitions)));
}

/*
 * Returns whether the default partition is open only by default, and not because the administrator
 * said so.
 */
static bool is_open_unstated(const struct partition *first)
{
	return first->origin == ORIGIN_IMPLIED && first->member_count &&
	       first->members->membership == MEMBER_FULL;
}

bool policy_joins_tenants(const struct policy *policy)
{
	return is_open_unstated(policy->partitions) && count_others(policy, ORIGIN_RUN_TIME);
}

/*
 * Takes the default partition and the file's partitions from `base`, and the run-time partitions
 * from `current`.
 */
static struct draft draft_from(const struct policy *base, const struct policy *current)
{
	struct draft draft = { .list = xcalloc(base->count + current->count, sizeof(*draft.list)) };

	draft.was_defined = current->is_defined;
	for (size_t i = 0; i < base->count; i++)
		if (!i || base->partitions[i].origin != ORIGIN_RUN_TIME)
			draft.list[draft.count++] = base->partitions[i];
	for (size_t i = 1; i < current->count; i++)
		if (current->partitions[i].origin == ORIGIN_RUN_TIME)
			draft.list[draft.count++] = current->partitions[i];
	return draft;
}

static void set_members(struct partition *partition, const struct partition *from)
{
	partition->origin = ORIGIN_RUN_TIME;
	partition->members = from->members;
	partition->member_count = from->member_count;
}

/* Frees the draft, and makes the policy unless `rc` is an error. Returns 0 or a negative errno. */
static int draft_finish(struct draft *draft, int rc, struct policy **next, struct error *err)
{
	size_t members = 0;

	for (size_t i = 0; i < draft->count; i++)
		if (draft->list[i].origin == ORIGIN_RUN_TIME)
			members += draft->list[i].member_count;
	if (rc == 0 && draft->count > POLICY_MAX_PARTITIONS)
		rc = error_set(err, -E2BIG, "there are more than %d partitions",
			       POLICY_MAX_PARTITIONS);
	if (rc == 0 && members > MAX_RUN_TIME_MEMBERS)
		rc = error_set(err, -E2BIG, "run-time partitions may have %d members in all",
			       MAX_RUN_TIME_MEMBERS);

	struct policy *policy = rc ? NULL : policy_create(draft->list, draft->count, err);

	/*
	 * A policy that was defined stays defined. With an undefined policy no P_Key table is
	 * written, so the keys that we granted would stay in the ports.
	 */
	if (policy)
		policy->is_defined |= draft->was_defined;
	free(draft->list);
	free(draft->members);
	*next = policy;
	return policy ? 0 : rc ?: -EEXIST; /* policy_create() has found a name or a P_Key twice. */
}

static int check_clashes(const struct policy *current, const struct policy *configured,
			 struct error *err)
{
	const struct partition *first = current->partitions;

	if (first->origin == ORIGIN_RUN_TIME && configured->partitions->origin == ORIGIN_FILE &&
	    !defaults_agree(first, configured->partitions))
		return error_set(
			err, -EEXIST,
			"the default partition's members were set at run time, and the "
			"file gives others: list the same ones there, as `weftctl partition "
			"list` shows them, or first change them with `weftctl partition add %s`",
			first->name);
	for (size_t i = 1; i < current->count; i++) {
		const struct partition *ours = &current->partitions[i], *theirs;

		if (ours->origin != ORIGIN_RUN_TIME)
			continue;
		theirs = policy_find(configured, ours->pkey)
				 ?: policy_find_name(configured, ours->name);
		if (theirs)
			return error_set(err, -EEXIST,
					 "the file's partition %s (P_Key 0x%04x) clashes with %s "
					 "(P_Key 0x%04x), which was made at run time: change the "
					 "file, or delete that one first",
					 theirs->name, theirs->pkey, ours->name, ours->pkey);
	}
	return 0;
}

struct policy *policy_merge(const struct policy *current, const struct policy *configured,
			    struct error *err)
{
	const struct policy *base = policy_is_kept(current, configured) ? current : configured;
	struct draft draft = draft_from(base, current);
	struct policy *merged;

	if (current->partitions->origin == ORIGIN_RUN_TIME && draft.list->origin != ORIGIN_FILE)
		set_members(draft.list, current->partitions);
	draft_finish(&draft, check_clashes(current, configured, err), &merged, err);
	return merged;
}

static int drop_kept(const struct policy *current, const struct policy *configured,
		     struct policy **next, struct error *err)
{
	struct draft draft = draft_from(configured, current);
	int rc = 0;

	if (configured->is_defined)
		rc = error_set(err, -EEXIST,
			       "none are kept: the configuration defines partitions, so edit it");
	/*
	 * The default partition keeps its members, so that run-time partitions stay as isolated as
	 * they were.
	 */
	else if (current->partitions->origin == ORIGIN_RUN_TIME ||
		 (policy_is_kept(current, configured) && count_others(current, ORIGIN_RUN_TIME)))
		set_members(draft.list, current->partitions);
	return draft_finish(&draft, rc, next, err);
}

/*
 * The last member that matches a port decides. So more specific members are placed later, whatever
 * the order of the commands.
 */
static unsigned rank_of(const struct partition_member *member)
{
	switch (member->kind) {
	case MEMBER_ALL:
		return 0;
	case MEMBER_SELF:
		return 2;
	case MEMBER_GUID:
		return 3;
	default:
		return 1;
	}
}

/*
 * Finds a member's index by its GUID or its kind. If a member is listed twice, the later entry
 * wins.
 */
struct member_index {
	struct guid_map by_guid, by_kind;
};

static uint32_t index_get(const struct member_index *index, const struct partition_member *member)
{
	return member->kind == MEMBER_GUID ? guid_map_get(&index->by_guid, member->guid)
					   : guid_map_get(&index->by_kind, member->kind);
}

static void index_set(struct member_index *index, const struct partition_member *member,
		      uint32_t at)
{
	if (member->kind == MEMBER_GUID)
		guid_map_set(&index->by_guid, member->guid, at);
	else
		guid_map_set(&index->by_kind, member->kind, at);
}

/* The array must have room for one more member. */
static void insert_member(struct partition *partition, const struct partition_member *member)
{
	size_t at = partition->member_count++;

	for (; at && rank_of(&partition->members[at - 1]) > rank_of(member); at--)
		partition->members[at] = partition->members[at - 1];
	partition->members[at] = *member;
}

/* An existing member keeps its position, so that repeating a command changes nothing. */
static void edit_members(struct draft *draft, struct partition *partition,
			 const struct policy_edit *edit)
{
	const struct partition *given = &edit->partition;
	bool *is_there = xcalloc(given->member_count, sizeof(*is_there));
	bool adds = edit->verb != EDIT_REMOVE;
	struct member_index index = { 0 };
	struct partition next = { 0 };

	next.members = draft->members =
		xcalloc(partition->member_count + given->member_count, sizeof(*next.members));
	for (size_t i = 0; i < given->member_count; i++)
		index_set(&index, &given->members[i], i);
	for (size_t i = 0; i < partition->member_count; i++) {
		uint32_t at = index_get(&index, &partition->members[i]);

		if (at == NO_INDEX) {
			next.members[next.member_count++] = partition->members[i];
		} else if (adds) {
			next.members[next.member_count++] = given->members[at];
			is_there[at] = true;
		}
	}
	for (size_t i = 0; adds && i < given->member_count; i++)
		if (!is_there[i] && index_get(&index, &given->members[i]) == i)
			insert_member(&next, &given->members[i]);
	if (!partition_members_equal(partition, &next))
		set_members(partition, &next);
	guid_map_clear(&index.by_guid);
	guid_map_clear(&index.by_kind);
	free(is_there);
}

/*
 * The first edit of an open default partition must name all hosts, so that their membership is a
 * deliberate choice.
 */
static int edit_unstated_default(struct draft *draft, const struct policy_edit *edit,
				 struct error *err)
{
	const struct partition *given = &edit->partition;
	bool names_all = false;

	for (size_t i = 0; i < given->member_count; i++)
		names_all |=
			given->members[i].kind == MEMBER_ALL ||
			(given->members[i].kind == MEMBER_ALL_ADAPTERS && edit->verb == EDIT_ADD);
	if (!names_all)
		return error_set(err, -EEXIST, UNSTATED_DEFAULT);
	edit_members(draft, draft->list, edit);
	draft->list->origin = ORIGIN_RUN_TIME;
	return 0;
}

/* Repeating a `create` changes nothing, so it cannot undo later `add` and `remove` commands. */
static int create(struct draft *draft, const struct partition *existing,
		  const struct policy_edit *edit, struct error *err)
{
	struct partition fresh = edit->partition;

	fresh.origin = ORIGIN_RUN_TIME;
	fresh.member_count = 0;
	edit_members(draft, &fresh, edit);
	if (fresh.pkey == PKEY_DEFAULT)
		return error_set(err, -EEXIST,
				 "P_Key 0x%04x is that of the default partition, %s, which always "
				 "exists; use add and remove",
				 PKEY_DEFAULT, draft->list->name);
	if (!existing && is_open_unstated(draft->list))
		return error_set(err, -EEXIST, UNSTATED_DEFAULT);
	if (!existing)
		draft->list[draft->count++] = fresh;
	else if (existing->pkey != fresh.pkey || existing->sl != fresh.sl ||
		 existing->ipoib != fresh.ipoib || existing->index0 != fresh.index0)
		return error_set(err, -EEXIST, "%s exists, with P_Key 0x%04x%s, SL %u and%s IPoIB",
				 existing->name, existing->pkey,
				 existing->index0 ? " at index 0" : "", existing->sl,
				 existing->ipoib ? "" : " no");
	else if (fresh.member_count && !partition_members_equal(existing, &fresh))
		return error_set(err, -EEXIST, "%s exists, with other members; use add and remove",
				 existing->name);
	return 0;
}

/* The default partition cannot be deleted. It goes back to its implied members instead. */
static int delete_from(struct draft *draft, struct partition *partition,
		       const struct policy *current, struct error *err)
{
	static struct partition_member all[] = { { 0, MEMBER_ALL, MEMBER_FULL },
						 { 0, MEMBER_ALL, MEMBER_LIMITED } };
	bool has_file = count_others(current, ORIGIN_FILE);

	if (partition != draft->list) {
		draft->count--;
		memmove(partition, partition + 1,
			(draft->list + draft->count - partition) * sizeof(*partition));
	} else if (partition->origin == ORIGIN_RUN_TIME) {
		if (!has_file && count_others(current, ORIGIN_RUN_TIME))
			return error_set(
				err, -EEXIST,
				"that would make every host a full member, and let tenants "
				"reach each other. Delete them first, or run `weftctl "
				"partition add Default all=full` to do it on purpose");
		partition->origin = ORIGIN_IMPLIED;
		partition->members = &all[has_file];
		partition->member_count = 1;
	}
	return 0;
}

struct error policy_lacks_name(const struct policy *policy, const char *name)
{
	/* About one wrong letter in four. */
	static const double most_difference = 0.26;
	struct suggestion suggestion = { .typed = name };
	struct error text;

	for (size_t i = 0; i < policy->count; i++)
		suggestion_offer(&suggestion, policy->partitions[i].name);
	error_format(&text, "no partition is named %s", quote(name).text);
	if (suggestion.nearest && suggestion.difference <= most_difference)
		error_format(&text, "%s, but there is %s", text.text,
			     quote(suggestion.nearest).text);
	return text;
}

int policy_apply(const struct policy *current, const struct policy *configured,
		 const struct policy_edit *edit, struct policy **next, struct error *err)
{
	if (edit->verb == EDIT_DROP_KEPT)
		return drop_kept(current, configured, next, err);

	struct draft draft = draft_from(current, current);
	struct partition *named = NULL;
	int rc = 0;

	for (size_t i = 0; i < draft.count; i++)
		if (!strcasecmp(draft.list[i].name, edit->partition.name))
			named = &draft.list[i];
	if (named && named->origin == ORIGIN_FILE)
		rc = error_set(err, -EEXIST, "%s is defined in a file, and is read-only here",
			       named->name);
	else if (edit->verb == EDIT_CREATE)
		rc = create(&draft, named, edit, err);
	else if (edit->verb == EDIT_DELETE && named)
		rc = delete_from(&draft, named, current, err);
	else if (named && named == draft.list && is_open_unstated(named))
		rc = edit_unstated_default(&draft, edit, err);
	else if (named)
		edit_members(&draft, named, edit);
	else if (edit->verb != EDIT_DELETE)
		rc = error_set(err, -ENOENT, "%s",
			       policy_lacks_name(current, edit->partition.name).text);
	return draft_finish(&draft, rc, next, err);
}
