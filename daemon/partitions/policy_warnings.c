#include "daemon/partitions/policy_warnings.h"

#include "daemon/partitions/policy_edit.h"
#include "util/guid_map.h"

#define KEPT "partitions-kept"
#define OPEN "default-partition-open"

const char policy_kept_warning[] =
	"no partitions are configured, so those last enforced are kept; configure them again, or "
	"drop them on purpose with `weftctl partition drop-kept`";

const char *policy_open_warning(const struct policy *policy)
{
	if (!policy_joins_tenants(policy))
		return NULL;
	return "tenants can still reach each other, since every host is a full member of the "
	       "default partition; " POLICY_STATE_DEFAULT;
}

/*
 * If several members match the same ports, the last one decides, so the list is walked backwards.
 */
static bool has_full_member(const struct partition *partition)
{
	struct guid_map later_guids = { 0 };
	unsigned later_kinds = 0;
	bool found = false;

	for (size_t i = partition->member_count;
	     i-- && !found && !(later_kinds & 1 << MEMBER_ALL);) {
		const struct partition_member *member = &partition->members[i];
		bool is_guid = member->kind == MEMBER_GUID;

		found = member->membership >= MEMBER_FULL &&
			(is_guid ? guid_map_get(&later_guids, member->guid) == NO_INDEX
				 : !(later_kinds & 1 << member->kind));
		later_kinds |= 1 << member->kind;
		if (is_guid)
			guid_map_set(&later_guids, member->guid, 0);
	}
	guid_map_clear(&later_guids);
	return found;
}

bool partition_lacks_full_member(const struct partition *partition)
{
	return partition->pkey != PKEY_DEFAULT && partition->member_count &&
	       !has_full_member(partition);
}

void partition_warn(json_t *warnings, const struct policy *policy,
		    const struct partition *partition)
{
	if (partition->pkey == PKEY_DEFAULT || !partition->member_count)
		return;
	if (partition_lacks_full_member(partition))
		json_array_append_new(
			warnings, json_sprintf("nobody in %s can talk, since all its members are "
					       "limited ones; add some with =full",
					       partition->name));
	if (partition->index0 && !partition->ipoib && policy->partitions->ipoib &&
	    !policy->partitions->index0)
		json_array_append_new(
			warnings, json_sprintf("%s takes index 0 and has no IPoIB, so its members' "
					       "ib0 has no network",
					       partition->name));
}

json_t *policy_warnings(const struct policy *policy, const struct config *config)
{
	const struct policy *configured = config->policy;
	json_t *warnings = json_array();
	const char *kept[CONFIG_MAX_KEPT];
	size_t kept_count = config_kept_warnings(config, kept);

	for (size_t i = 0; i < kept_count; i++)
		json_array_append_new(warnings, json_string(kept[i]));
	if (policy_is_kept(policy, configured))
		json_array_append_new(warnings, json_string(policy_kept_warning));
	if (policy_open_warning(policy))
		json_array_append_new(warnings, json_string(policy_open_warning(policy)));
	for (size_t i = 0; i < configured->count; i++)
		partition_warn(warnings, configured, &configured->partitions[i]);
	return warnings;
}

void policy_warnings_raise(struct problems *problems, const struct policy *policy,
			   const struct policy *configured)
{
	const char *warning = policy_open_warning(policy);

	if (policy_is_kept(policy, configured))
		problems_raise(problems, KEPT, 0, "%s", policy_kept_warning);
	else
		problems_clear(problems, KEPT, 0);
	if (warning)
		problems_raise(problems, OPEN, 0, "%s", warning);
	else
		problems_clear(problems, OPEN, 0);
}
