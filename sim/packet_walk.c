#include "sim/packet_walk.h"

#include <stdlib.h>

#include "mad/smp.h"
#include "sim/agents/traps.h"
#include "sim/directed_route.h"
#include "sim/links.h"
#include "sim/port_counters.h"
#include "util/alloc.h"

/* A MAD with its headers and ICRC, in words of four bytes. */
enum { PACKET_WORDS = 72, GRH_WORDS = 10 };
/* MFTs with a loop would copy a packet for ever, so copying stops at this many for each port. */
enum { COPIES_PER_PORT = 4 };

static bool is_management(const struct sim_packet *packet)
{
	return !packet->destination_qp;
}

/* `data` is SIM_DATA_OUT or SIM_DATA_IN. In enum sim_traffic, each IN follows its OUT. */
static void count_traffic(struct sim *sim, uint32_t port, const struct sim_packet *packet,
			  enum sim_traffic data)
{
	uint64_t *traffic = sim->ports[port].set.traffic + data;
	bool multicast = sim_is_mlid(packet->dlid);
	uint64_t *kind = &traffic[multicast ? SIM_MULTICAST_OUT : SIM_UNICAST_OUT];

	traffic[SIM_DATA_OUT] =
		sim_add_up_to(traffic[SIM_DATA_OUT],
			      PACKET_WORDS + (packet->has_grh ? GRH_WORDS : 0), UINT64_MAX);
	traffic[SIM_PACKETS_OUT] = sim_add_up_to(traffic[SIM_PACKETS_OUT], 1, UINT64_MAX);
	*kind = sim_add_up_to(*kind, 1, UINT64_MAX);
}

static void report_pkey(struct sim *sim, uint32_t port, const struct sim_packet *packet,
			enum sim_error error)
{
	sim_add_errors(sim, port, error, 1);
	sim_trap_violation(sim, port, SIM_TRAP_SWITCH_P_KEY, packet);
}

static enum sim_drop leave(struct sim *sim, uint32_t in, uint32_t out,
			   const struct sim_packet *packet)
{
	enum sim_drop drop = SIM_PASSES;

	if (!is_management(packet))
		drop = sim_may_leave(sim, in, out, packet->pkey, packet->sl);
	else if (sim->fabric->ports[out].number && sim->fabric->ports[out].state == PORT_DOWN)
		drop = SIM_DROP_LINK;
	if (drop == SIM_DROP_P_KEY)
		report_pkey(sim, out, packet, SIM_TRANSMIT_CONSTRAINT_ERRORS);
	else if (drop != SIM_PASSES)
		sim_add_errors(sim, out, SIM_TRANSMIT_DISCARDS, 1);
	return drop;
}

/* Moves the packet out of port `out`, over the link and into the next node. */
static enum sim_drop cross(struct sim *sim, uint32_t in, uint32_t out,
			   const struct sim_packet *packet)
{
	enum sim_drop drop = leave(sim, in, out, packet);
	uint32_t peer = sim->fabric->ports[out].peer;

	if (drop != SIM_PASSES)
		return drop;
	count_traffic(sim, out, packet, SIM_DATA_OUT);
	count_traffic(sim, peer, packet, SIM_DATA_IN);
	if (is_management(packet))
		return SIM_PASSES;
	drop = sim_may_enter(sim, peer, packet->pkey);
	if (drop == SIM_DROP_P_KEY)
		report_pkey(sim, peer, packet, SIM_RECEIVE_CONSTRAINT_ERRORS);
	if (drop == SIM_PASSES && sim_model_of(sim, peer)->activates_on_traffic)
		sim_port_enter(sim, peer, PORT_ACTIVE);
	return drop;
}

static enum sim_drop advance(struct sim *sim, struct sim_walk *walk, uint32_t out,
			     const struct sim_packet *packet)
{
	if (walk->hops == ARRAY_SIZE(walk->cables))
		return SIM_DROP_LOOP;

	enum sim_drop drop = cross(sim, walk->at, out, packet);

	if (drop == SIM_PASSES) {
		walk->cables[walk->hops++] = out;
		walk->at = sim->fabric->ports[out].peer;
	}
	return drop;
}

static bool is_for(const struct sim *sim, uint32_t port, const struct sim_packet *packet)
{
	return sim_owns_lid(sim, port, packet->dlid) ||
	       (packet->dlid == PERMISSIVE_LID && is_management(packet));
}

/* Follows the LFTs until the packet reaches an adapter, a router or a switch's port 0. */
static enum sim_drop follow_tables(struct sim *sim, const struct sim_packet *packet,
				   struct sim_walk *walk)
{
	const struct fabric *fabric = sim->fabric;

	for (unsigned hops = 0; fabric_is_switch_port(fabric, walk->at); hops++) {
		uint32_t out = packet->dlid == PERMISSIVE_LID
				       ? fabric_end_port_of(fabric, walk->at)
				       : sim_unicast_exit(sim, walk->at, packet->dlid);

		if (out == NO_INDEX) {
			sim_add_errors(sim, walk->at, SIM_RELAY_ERRORS, 1);
			return SIM_DROP_NO_ROUTE;
		}
		if (!fabric->ports[out].number)
			return leave(sim, walk->at, out, packet);
		if (hops == SIM_MAX_HOPS)
			return SIM_DROP_LOOP;

		enum sim_drop drop = advance(sim, walk, out, packet);

		if (drop != SIM_PASSES)
			return drop;
	}
	return SIM_PASSES;
}

static bool may_send(const struct sim *sim, uint32_t port, const struct sim_packet *packet)
{
	return is_management(packet) || sim->fabric->ports[port].state == PORT_ACTIVE;
}

enum sim_drop sim_walk_unicast(struct sim *sim, const struct sim_packet *packet,
			       struct sim_walk *walk)
{
	uint32_t from = fabric_end_port_of(sim->fabric, walk->at);
	enum sim_drop drop = SIM_PASSES;

	if (!may_send(sim, from, packet))
		return SIM_DROP_LINK;
	if (sim_owns_lid(sim, from, packet->dlid))
		return SIM_PASSES;
	walk->at = from;
	if (!fabric_is_switch_port(sim->fabric, from))
		drop = advance(sim, walk, from, packet);
	if (drop == SIM_PASSES)
		drop = follow_tables(sim, packet, walk);
	if (drop == SIM_PASSES && !is_for(sim, fabric_end_port_of(sim->fabric, walk->at), packet))
		drop = SIM_DROP_NO_ROUTE;
	return drop;
}

enum sim_drop sim_walk_directed(struct sim *sim, struct sim_packet *packet, struct sim_walk *walk)
{
	const struct fabric *fabric = sim->fabric;
	enum sim_entry entry = SIM_FROM_HERE;
	enum sim_drop drop = SIM_PASSES;

	if (sim_directed_starts_by_lid(packet->mad)) {
		drop = sim_walk_unicast(sim, packet, walk);
		entry = SIM_BY_LID;
	}
	while (drop == SIM_PASSES) {
		const struct node *node = fabric_node_of(fabric, walk->at);
		struct sim_step step =
			sim_directed_step(packet->mad, node, fabric->ports[walk->at].number, entry);

		if (step.action == SIM_DISCARD)
			return SIM_DROP_MALFORMED;
		if (step.action == SIM_ON_TO_LID) {
			packet->slid = fabric_lid_of(fabric, node->first_port);
			packet->dlid = step.target;
			drop = sim_walk_unicast(sim, packet, walk);
			entry = SIM_BY_LID;
			continue;
		}
		if (step.action == SIM_TAKE) {
			if (entry == SIM_FROM_HERE)
				packet->slid = packet->dlid = PERMISSIVE_LID;
			break;
		}
		/*
		 * The directed part needs the permissive DLID. The next switch would look up any
		 * other DLID in its LFT.
		 */
		if (entry == SIM_FROM_HERE && packet->dlid != PERMISSIVE_LID)
			return SIM_DROP_NO_ROUTE;
		packet->slid = packet->dlid = PERMISSIVE_LID;
		drop = advance(sim, walk, node->first_port + step.target, packet);
		entry = SIM_BY_DIRECTION;
	}
	return drop;
}

/* A multicast packet as it spreads, breadth first. */
struct flood {
	struct sim *sim;
	const struct sim_packet *packet;
	void (*reach)(struct sim *sim, const struct sim_packet *packet, uint32_t port,
		      unsigned hops);
	struct copy {
		uint32_t at, hops;
	} * copies; /* The copies that have entered a switch. */
	size_t count, capacity, budget;
};

static void enter_switch(struct flood *flood, struct copy copy)
{
	GROW(flood->copies, flood->capacity, flood->count + 1);
	flood->copies[flood->count++] = copy;
}

static enum sim_drop replicate(struct flood *flood, struct copy copy, uint32_t out)
{
	struct sim *sim = flood->sim;
	const struct port *port = &sim->fabric->ports[out];

	if (!flood->budget || copy.hops > SIM_MAX_HOPS)
		return SIM_DROP_LOOP;
	flood->budget--;

	enum sim_drop drop = (port->number ? cross : leave)(sim, copy.at, out, flood->packet);

	if (drop != SIM_PASSES)
		return drop;
	if (!port->number)
		flood->reach(sim, flood->packet, out, copy.hops);
	else if (fabric_is_switch_port(sim->fabric, port->peer))
		enter_switch(flood, (struct copy){ port->peer, copy.hops + 1 });
	else
		flood->reach(sim, flood->packet, port->peer, copy.hops + 1);
	return SIM_PASSES;
}

static void count_drop(struct sim *sim, enum sim_drop drop)
{
	if (drop != SIM_PASSES)
		sim->stats.drops[drop]++;
}

void sim_walk_multicast(struct sim *sim, uint32_t from, const struct sim_packet *packet,
			void (*reach)(struct sim *sim, const struct sim_packet *packet,
				      uint32_t port, unsigned hops))
{
	struct flood flood = { sim, packet, reach,
			       .budget = COPIES_PER_PORT * sim->fabric->port_count };
	struct copy first = { from, 0 };
	uint32_t exits[SIM_MAX_EXITS];

	if (!may_send(sim, from, packet))
		count_drop(sim, SIM_DROP_LINK);
	else if (fabric_is_switch_port(sim->fabric, from))
		enter_switch(&flood, first);
	else
		count_drop(sim, replicate(&flood, first, from));
	for (size_t next = 0; next < flood.count; next++) {
		struct copy copy = flood.copies[next];
		unsigned count = sim_multicast_exits(sim, copy.at, packet->dlid, exits);

		for (unsigned i = 0; i < count; i++)
			count_drop(sim, replicate(&flood, copy, exits[i]));
	}
	free(flood.copies);
}
