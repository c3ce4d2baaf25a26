#include "daemon/manager/evidence.h"

#include "util/alloc.h"

void last_links_follow(struct last_links *last_links, const struct fabric *fabric, uint64_t now_us)
{
	GROW(last_links->ports, last_links->capacity, fabric->port_count);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		struct last_link *seen = &last_links->ports[port];

		if (fabric->ports[port].peer != NO_INDEX) {
			*seen = (struct last_link){ .peer = fabric->ports[port].peer,
						    .was_cabled = true };
		} else if (seen->was_cabled && !seen->is_lost) {
			seen->is_lost = true;
			seen->lost_us = now_us;
		}
	}
}

const struct last_link *evidence_lost_cable(const struct evidence *evidence, uint32_t port)
{
	const struct last_links *last_links = evidence->last_links;

	if (!last_links || port >= last_links->capacity)
		return NULL;

	const struct last_link *seen = &last_links->ports[port];

	return seen->is_lost && seen->peer < evidence->view->fabric->port_count ? seen : NULL;
}

uint32_t evidence_count_lost_links(const struct evidence *evidence, uint32_t *latest_port)
{
	const struct fabric *fabric = evidence->view->fabric;
	uint64_t latest_us = 0;
	uint32_t count = 0;

	*latest_port = NO_INDEX;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct last_link *lost = evidence_lost_cable(evidence, port);

		if (!lost || lost->peer > port || fabric->ports[port].last_peer != lost->peer)
			continue;
		if (fabric->ports[port].disabled || fabric->ports[lost->peer].disabled)
			continue;
		if (!count++ || lost->lost_us > latest_us) {
			latest_us = lost->lost_us;
			*latest_port = port;
		}
	}
	return count;
}

bool evidence_is_disabled(const struct evidence *evidence, uint32_t port)
{
	const struct fabric *fabric = evidence->view->fabric;
	const struct attr_cache *attr_cache = evidence->attr_cache;
	struct cached_port info;

	return attr_cache && fabric_node_of(fabric, port)->present &&
	       attr_cache->port_info(attr_cache, port, &info) && info.is_disabled;
}
