#include "sa/trust.h"

#include "config/settings.h"
#include "mad/capabilities.h"
#include "mad/smp.h"

/* Any host can claim IsSM, so the election must have accepted it too. */
bool comes_from_manager(const struct query *query)
{
	const struct fabric *fabric = query->view->fabric;
	const struct port *port = &fabric->ports[query->requester];

	return query->requester == fabric->own_port ||
	       (port->capabilities & CAP_IS_SM &&
		config_allows_manager(query->config, fabric_guid_of(fabric, query->requester)) &&
		query->attr_cache->has_sm(query->attr_cache, query->requester));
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
