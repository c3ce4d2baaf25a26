#include "daemon/policy_warnings.h"

#include "daemon/policy_edit.h"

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
	       "default partition; when no job needs that, run `weftctl partition add Default "
	       "all=limited`";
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
