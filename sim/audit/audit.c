/* The check that a subnet is fully up, and the tracing of single packets. */
#include "sim/audit/audit.h"

#include <errno.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "sim/forwarding.h"
#include "util/alloc.h"

/* A multicast loop makes copies for ever. This many through one port are enough to show it. */
enum { MAX_PASSES = 8 };

struct subnet {
	const struct sim *sim;
	const struct fabric *fabric;
	uint32_t *end_ports, end_count; /* A switch is listed by its port 0. */
	uint32_t *switches, switch_count; /* Port 0 of each switch. */
	bool *seen; /* By end port. */
	uint32_t *owners; /* By LID: the port, plus 1. */
	uint32_t *reaches; /* By switch: the last LID to which its route was found good. */
	struct error *err;
};

#define LABEL(port) (port_label(subnet->fabric, (port)).text)

static void include(struct subnet *subnet, uint32_t port)
{
	uint32_t end = fabric_end_port_of(subnet->fabric, port);

	if (subnet->seen[end])
		return;
	subnet->seen[end] = true;
	subnet->end_ports[subnet->end_count++] = end;
	if (fabric_is_switch_port(subnet->fabric, end))
		subnet->switches[subnet->switch_count++] = end;
}

/* For a switch's port 0, the switch's last port. For any other end port, that port itself. */
static uint32_t last_port_of(const struct fabric *fabric, uint32_t end)
{
	return end +
	       (fabric_is_switch_port(fabric, end) ? fabric_node_of(fabric, end)->port_count : 0);
}

/* Finds everything that is cabled to `start`. The search continues only through switches. */
static struct subnet find_subnet(const struct sim *sim, uint32_t start, struct error *err)
{
	const struct fabric *fabric = sim->fabric;
	struct subnet subnet = {
		.sim = sim,
		.fabric = fabric,
		.end_ports = xcalloc(fabric->port_count, sizeof(uint32_t)),
		.switches = xcalloc(fabric->switch_count, sizeof(uint32_t)),
		.seen = xcalloc(fabric->port_count, sizeof(bool)),
		.owners = xcalloc(MAX_UNICAST_LID + 1, sizeof(uint32_t)),
		.reaches = xcalloc(fabric->switch_count, sizeof(uint32_t)),
		.err = err,
	};

	include(&subnet, start);
	for (uint32_t i = 0; i < subnet.end_count; i++) {
		uint32_t end = subnet.end_ports[i];

		for (uint32_t port = end; port <= last_port_of(fabric, end); port++)
			if (fabric->ports[port].peer != NO_INDEX)
				include(&subnet, fabric->ports[port].peer);
	}
	return subnet;
}

static void release_subnet(struct subnet *subnet)
{
	free(subnet->end_ports);
	free(subnet->switches);
	free(subnet->seen);
	free(subnet->owners);
	free(subnet->reaches);
}

static int check_link(struct subnet *subnet, uint32_t port)
{
	const struct port *near = &subnet->fabric->ports[port];

	if (near->peer == NO_INDEX)
		return 0;

	const struct port *far = &subnet->fabric->ports[near->peer];

	if (near->state != PORT_ACTIVE)
		return error_set(subnet->err, -EINVAL, "%s is not Active", LABEL(port));
	if (near->mtu != far->mtu)
		return error_set(subnet->err, -EINVAL, "%s has MTU %u, and its peer %s has %u",
				 LABEL(port), near->mtu, LABEL(near->peer), far->mtu);
	if (near->data_vls != far->data_vls)
		return error_set(subnet->err, -EINVAL, "%s has %u VLs, and its peer %s has %u",
				 LABEL(port), near->data_vls, LABEL(near->peer), far->data_vls);
	return 0;
}

static int check_links(struct subnet *subnet)
{
	const struct fabric *fabric = subnet->fabric;

	for (uint32_t i = 0; i < subnet->end_count; i++) {
		uint32_t end = subnet->end_ports[i];

		if (fabric_is_switch_port(fabric, end) && !fabric_is_base_port0(fabric, end) &&
		    !sim_node_of(subnet->sim, end)->port0_down &&
		    fabric->ports[end].state != PORT_ACTIVE)
			return error_set(subnet->err, -EINVAL, "port 0 of %s is not Active",
					 LABEL(end));
		for (uint32_t port = end; port <= last_port_of(fabric, end); port++)
			if (check_link(subnet, port))
				return -EINVAL;
	}
	return 0;
}

static int check_lids(struct subnet *subnet, uint32_t port)
{
	const struct endpoint *own = fabric_endpoint_of(subnet->fabric, port);
	uint32_t count = 1U << own->lmc;

	if (!own->lid || own->lid % count || own->lid + count - 1 > MAX_UNICAST_LID)
		return error_set(subnet->err, -EINVAL, "%s has the invalid LID %u with LMC %u",
				 LABEL(port), own->lid, own->lmc);
	for (uint32_t lid = own->lid; lid < own->lid + count; lid++) {
		if (subnet->owners[lid])
			return error_set(subnet->err, -EINVAL, "%s and %s both have LID %u",
					 LABEL(subnet->owners[lid] - 1), LABEL(port), lid);
		subnet->owners[lid] = port + 1;
	}
	return 0;
}

static uint32_t manager_of(const struct subnet *subnet, uint32_t port)
{
	unsigned lid = subnet->sim->ports[port].set.sm_lid;

	return lid <= MAX_UNICAST_LID && subnet->owners[lid] ? subnet->owners[lid] - 1 : NO_INDEX;
}

static int check_manager(const struct subnet *subnet, uint32_t port)
{
	uint32_t first = subnet->end_ports[0], manager = manager_of(subnet, port);

	if (manager == NO_INDEX)
		return error_set(subnet->err, -EINVAL,
				 "%s names LID %u as its manager, which no port has", LABEL(port),
				 subnet->sim->ports[port].set.sm_lid);
	if (manager != manager_of(subnet, first))
		return error_set(subnet->err, -EINVAL,
				 "%s names %s as its manager, and %s names %s", LABEL(port),
				 LABEL(manager), LABEL(first), LABEL(manager_of(subnet, first)));
	return 0;
}

/* `passed` is scratch space with one entry for each switch. */
static int check_route(struct subnet *subnet, uint32_t from, uint32_t lid, uint32_t *passed)
{
	const struct fabric *fabric = subnet->fabric;
	uint32_t at = from, count = 0;

	for (uint32_t sw; (sw = fabric_switch_of(fabric, at)) != NO_INDEX;) {
		if (subnet->reaches[sw] == lid)
			break;
		if (count == subnet->switch_count)
			return error_set(subnet->err, -EINVAL, "LID %u from %s loops through %s",
					 lid, LABEL(from), LABEL(at));
		passed[count++] = sw;

		/*
		 * Look up as if from port 0, so that two switches that point at each other are
		 * reported as a loop, and not as a missing route.
		 */
		uint32_t here = fabric_end_port_of(fabric, at);
		uint32_t out = sim_unicast_exit(subnet->sim, here, lid);

		at = out == NO_INDEX || out == here ? out : fabric->ports[out].peer;
		if (at == subnet->owners[lid] - 1)
			break;
		if (at == NO_INDEX || fabric_is_end_port(fabric, at))
			return error_set(subnet->err, -EINVAL, "LID %u of %s, from %s, %s %s", lid,
					 LABEL(subnet->owners[lid] - 1), LABEL(from),
					 at == NO_INDEX ? "has no route at" : "ends at",
					 LABEL(at == NO_INDEX ? here : at));
	}
	while (count)
		subnet->reaches[passed[--count]] = lid;
	return 0;
}

static int check_routes(struct subnet *subnet)
{
	uint32_t *passed = xcalloc(subnet->switch_count, sizeof(*passed));
	int fault = 0;

	for (uint32_t lid = 1; lid <= MAX_UNICAST_LID && !fault; lid++)
		for (uint32_t i = 0; subnet->owners[lid] && i < subnet->switch_count && !fault; i++)
			fault = check_route(subnet, subnet->switches[i], lid, passed);
	free(passed);
	return fault;
}

static int check_subnet(struct subnet *subnet)
{
	if (check_links(subnet))
		return -EINVAL;
	for (uint32_t i = 0; i < subnet->end_count; i++)
		if (check_lids(subnet, subnet->end_ports[i]))
			return -EINVAL;
	for (uint32_t i = 0; i < subnet->end_count; i++)
		if (check_manager(subnet, subnet->end_ports[i]))
			return -EINVAL;
	return check_routes(subnet);
}

int sim_audit_subnet(const struct sim *sim, uint32_t port, struct error *err)
{
	struct subnet subnet = find_subnet(sim, port, err);
	int fault = check_subnet(&subnet);

	release_subnet(&subnet);
	return fault;
}

struct sim_coverage sim_audit_coverage(const struct sim *sim, uint32_t port)
{
	const struct fabric *fabric = sim->fabric;
	struct subnet subnet = find_subnet(sim, port, NULL);
	struct sim_coverage coverage = { .switches = subnet.switch_count,
					 .all_switches = fabric_census(fabric).switches,
					 .hosts = subnet.end_count - subnet.switch_count };

	for (uint32_t i = 0; i < fabric->port_count; i++)
		coverage.all_hosts += !fabric_is_switch_port(fabric, i) &&
				      (subnet.seen[i] || fabric->ports[i].peer != NO_INDEX ||
				       fabric->ports[i].last_peer != NO_INDEX);
	release_subnet(&subnet);
	return coverage;
}

/* Returns the port at which a packet leaving by `out` arrives, or NO_INDEX if it is dropped. */
static uint32_t cross(const struct sim *sim, uint32_t in, uint32_t out, uint16_t pkey, unsigned sl)
{
	if (out == NO_INDEX || sim_may_leave(sim, in, out, pkey, sl) != SIM_PASSES)
		return NO_INDEX;
	if (!sim->fabric->ports[out].number)
		return out;

	uint32_t peer = sim->fabric->ports[out].peer;

	return sim_may_enter(sim, peer, pkey) == SIM_PASSES ? peer : NO_INDEX;
}

uint32_t sim_trace_to_stop(const struct sim *sim, uint32_t from, uint16_t dlid, uint16_t pkey,
			   unsigned sl, uint32_t *stop)
{
	const struct fabric *fabric = sim->fabric;
	uint32_t at = cross(sim, from, from, pkey, sl);

	*stop = from;
	if (at != NO_INDEX && !fabric_is_switch_port(fabric, from) && sim_owns_lid(sim, from, dlid))
		at = from;
	for (uint32_t hops = 0; fabric_is_switch_port(fabric, at); hops++) {
		if (hops == fabric->switch_count)
			return NO_INDEX;

		uint32_t out = sim_unicast_exit(sim, at, dlid);

		*stop = out != NO_INDEX ? out : fabric_end_port_of(fabric, at);
		at = cross(sim, at, out, pkey, sl);
		if (at != NO_INDEX && fabric_is_end_port(fabric, at))
			break;
	}
	if (at == NO_INDEX || !sim_owns_lid(sim, at, dlid) || !sim_accepts_pkey(sim, at, pkey))
		return NO_INDEX;
	return at;
}

uint32_t sim_trace(const struct sim *sim, uint32_t from, uint16_t dlid, uint16_t pkey, unsigned sl)
{
	uint32_t stop;

	return sim_trace_to_stop(sim, from, dlid, pkey, sl, &stop);
}

void sim_trace_multicast(const struct sim *sim, uint32_t from, uint16_t mlid, uint16_t pkey,
			 unsigned sl, uint32_t *copies)
{
	const struct fabric *fabric = sim->fabric;
	uint32_t first = cross(sim, from, from, pkey, sl);

	if (!fabric_is_switch_port(fabric, first)) {
		if (first != NO_INDEX)
			copies[first] += sim_accepts_pkey(sim, first, pkey);
		return;
	}

	uint8_t *passes = xcalloc(fabric->port_count, 1);
	uint32_t *arrivals = NULL, exits[SIM_MAX_EXITS];
	size_t count = 0, capacity = 0;

	GROW(arrivals, capacity, 1);
	arrivals[count++] = first;
	while (count) {
		uint32_t in = arrivals[--count];

		for (unsigned i = sim_multicast_exits(sim, in, mlid, exits); i--;) {
			uint32_t at = cross(sim, in, exits[i], pkey, sl);

			if (at == NO_INDEX)
				continue;
			if (fabric_is_end_port(fabric, at)) {
				copies[at] += sim_accepts_pkey(sim, at, pkey);
			} else if (passes[at] < MAX_PASSES) {
				passes[at]++;
				GROW(arrivals, capacity, count + 1);
				arrivals[count++] = at;
			}
		}
	}
	free(arrivals);
	free(passes);
}
