#include "daemon/isolation/isolation_limits.h"

#include <sys/param.h>

#include "daemon/impact.h"

/* One cable in so many, but never fewer or more than these two numbers. */
enum { FABRIC_SHARE = 50, FABRIC_LEAST = 2, FABRIC_MOST = 64 };
enum { SWITCH_SHARE = 4 };

unsigned isolation_fabric_limit(const struct fabric *fabric)
{
	unsigned ends = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		ends += fabric_is_switch_port(fabric, port) &&
			fabric_is_switch_port(fabric, fabric->ports[port].last_peer);
	return MIN(MAX(ends / 2 / FABRIC_SHARE, FABRIC_LEAST), FABRIC_MOST);
}

/* A spine of a small tree has few downlinks, and may lose one whatever their number. */
static bool has_room(struct cable_count count)
{
	return count.out < MAX(count.total / SWITCH_SHARE, count.are_downlinks);
}

static bool is_only_one_left(struct cable_count count)
{
	return count.out + 1 == count.total;
}

enum isolation_limit isolation_check_cable(const struct uplinks *uplinks, uint32_t port,
					   struct error *why)
{
	const struct fabric *fabric = uplinks->fabric;
	uint32_t far = fabric->ports[port].last_peer;
	struct cable_count here = uplinks_count(uplinks, port), there = uplinks_count(uplinks, far);
	bool is_full = !has_room(here) || !has_room(there);

	if ((!is_full || is_only_one_left(here) || is_only_one_left(there)) &&
	    !impact_has_other_way(fabric, uplinks->avoided, port))
		return error_set(why, LIMIT_LAST_WAY, "it is the last way between these switches");
	if (!is_full)
		return LIMIT_NONE;

	struct cable_count count = has_room(here) ? there : here;

	return error_set(
		why, LIMIT_SWITCH,
		"%s would then have %u of its %u %s out of service, and the limit is a "
		"quarter",
		node_plain_name(fabric, fabric->ports[has_room(here) ? far : port].node).text,
		count.out + 1, count.total, count.are_downlinks ? "downlinks" : "uplinks");
}
