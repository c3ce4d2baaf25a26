#include "tests/unit/routing/traffic.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tests/unit/routing/routes.h"
#include "util/alloc.h"

size_t walk_hosts(const struct fabric *fabric, const struct plan *plan, uint32_t from, uint32_t to,
		  unsigned offset, uint32_t *path)
{
	uint32_t leaf =
		fabric_switch_of(fabric, fabric->ports[fabric_port_at(fabric, from, 1)].peer);

	return routes_walk(fabric, plan, leaf,
			   fabric_lid_of(fabric, fabric_port_at(fabric, to, 1)) + offset, path);
}

unsigned worst_shift(const struct fabric *fabric, const struct plan *plan, uint32_t hosts,
		     unsigned offset)
{
	uint32_t path[MAX_PATH];
	unsigned worst = 0;

	for (uint32_t shift = 1; shift < hosts; shift++) {
		unsigned *flows = xcalloc(fabric->port_count, sizeof(*flows));

		for (uint32_t from = 0; from < hosts; from++) {
			for (size_t i = walk_hosts(fabric, plan, from, (from + shift) % hosts,
						   offset, path);
			     i--;) {
				flows[path[i]]++;
				worst = MAX(worst, flows[path[i]]);
			}
		}
		free(flows);
	}
	return worst;
}

unsigned *count_routes(const struct fabric *fabric, const struct plan *plan, uint32_t hosts)
{
	unsigned *routes = xcalloc(fabric->port_count, sizeof(*routes));
	uint32_t path[MAX_PATH];

	for (uint32_t pair = 0; pair < hosts * hosts; pair++)
		for (size_t i = walk_hosts(fabric, plan, pair / hosts, pair % hosts, 0, path); i--;)
			routes[path[i]]++;
	return routes;
}

unsigned busiest_link(const struct fabric *fabric, const struct plan *plan, uint32_t hosts)
{
	unsigned *routes = count_routes(fabric, plan, hosts), most = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_switch_port(fabric, fabric->ports[port].peer))
			most = MAX(most, routes[port]);
	free(routes);
	return most;
}
