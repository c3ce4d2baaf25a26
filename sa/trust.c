#include "sa/trust.h"

#include "config/settings.h"
#include "mad/capabilities.h"
#include "mad/smp.h"
#include "sa/pkey_checks.h"

/* Any host can set IsSM, so the election must also have recognised the manager. */
bool comes_from_manager(const struct query *query)
{
	const struct fabric *fabric = query->view->fabric;
	uint32_t port = fabric_port_behind(fabric, query->requester);

	return query->requester == fabric_own_endpoint(fabric) ||
	       (fabric_is_physical_endpoint(fabric, query->requester) &&
		fabric->ports[port].capabilities & CAP_IS_SM &&
		config_allows_manager(query->config, fabric->endpoints[query->requester].guid) &&
		query->attr_cache->has_sm(query->attr_cache, port));
}

enum trust trust_of(const struct query *query)
{
	uint64_t key = get64(query->packet->bytes + SA_SM_KEY);

	if (!key)
		return TRUST_NONE;
	if (key == query->config->sa_key)
		return TRUST_GRANTED;
	if (key != WELL_KNOWN_KEY)
		return TRUST_REFUSED;
	return !query->config->sa_key && comes_from_manager(query) ? TRUST_GRANTED : TRUST_NONE;
}

/*
 * Acting for another port needs a trusted request, except under `sa_key: 1`, OpenSM's default.
 * Every host knows that key and could make itself trusted, so the exception gives nothing away.
 * osmtest needs it, because it joins by proxy without any key.
 */
bool query_may_act_for(const struct query *query, uint32_t endpoint)
{
	return endpoint == query->requester ||
	       ((query->trusted || query->config->sa_key == 1) &&
		endpoints_share_partition(query->view, query->requester, endpoint));
}
