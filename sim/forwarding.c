#include "sim/forwarding.h"

#include "mad/smp.h"
#include "sim/tables.h"

uint32_t sim_unicast_exit(const struct sim *sim, uint32_t in, uint16_t dlid)
{
	const struct node *node = fabric_node_of(sim->fabric, in);

	uint32_t sw = node->switch_index;
	bool is_linear = sim->fabric->switches[sw].lft_capacity;

	if (!dlid || (is_linear && dlid > sim->switches[sw].lft_top))
		return NO_INDEX;

	unsigned number =
		is_linear ? sim_lft_entry(sim, sw, dlid) : sim_random_lookup(sim, sw, dlid);

	if (number > node->port_count || (number && node->first_port + number == in))
		return NO_INDEX;
	return node->first_port + number;
}

unsigned sim_multicast_exits(const struct sim *sim, uint32_t in, uint16_t mlid,
			     uint32_t exits[SIM_MAX_EXITS])
{
	const struct node *node = fabric_node_of(sim->fabric, in);
	uint32_t sw = node->switch_index, index = mlid - FIRST_MLID;
	unsigned top = sim->switches[sw].mft_top, count = 0;

	if (index >= sim->fabric->switches[sw].mft_capacity || (top && mlid > top))
		return 0;
	for (unsigned position = 0; position < sim_mft_positions(sim, sw); position++)
		for (unsigned mask = sim_mft_mask(sim, sw, index, position); mask;
		     mask &= mask - 1) {
			uint32_t out =
				node->first_port + position * MFT_MASK_PORTS + __builtin_ctz(mask);

			if (out != in)
				exits[count++] = out;
		}
	return count;
}

unsigned sim_vl(const struct sim *sim, uint32_t in, uint32_t out, unsigned sl)
{
	unsigned in_number = sim_is_external_port(sim, in) ? sim->fabric->ports[in].number : 0;

	return sim_sl2vl(sim, out, in_number) >> (60 - 4 * (sl & 15)) & 15;
}

/* Whether the port's P_Key table has an entry for the partition of `pkey` with `bits` set. */
static bool has_partition(const struct sim *sim, uint32_t port, uint16_t pkey, uint16_t bits)
{
	const uint16_t *table;
	size_t count = sim_pkeys(sim, port, &table);

	for (size_t i = 0; i < count && pkey & SIM_PKEY_PARTITION; i++)
		if (!((table[i] ^ pkey) & SIM_PKEY_PARTITION) && (table[i] & bits) == bits)
			return true;
	return false;
}

bool sim_accepts_pkey(const struct sim *sim, uint32_t port, uint16_t pkey)
{
	return has_partition(sim, port, pkey, ~pkey & SIM_PKEY_FULL_MEMBER);
}

enum sim_drop sim_may_leave(const struct sim *sim, uint32_t in, uint32_t out, uint16_t pkey,
			    unsigned sl)
{
	const struct port *port = &sim->fabric->ports[out];

	if (!port->number)
		return port->state >= PORT_ARMED ? SIM_PASSES : SIM_DROP_LINK;
	if (port->state != PORT_ACTIVE)
		return SIM_DROP_LINK;

	unsigned vl = sim_vl(sim, in, out, sl);

	if (vl >= port->data_vls || vl >= sim->fabric->ports[port->peer].data_vls)
		return SIM_DROP_VL;
	if (sim->ports[out].set.enforce_outbound && !sim_accepts_pkey(sim, out, pkey))
		return SIM_DROP_P_KEY;
	return SIM_PASSES;
}

enum sim_drop sim_may_enter(const struct sim *sim, uint32_t port, uint16_t pkey)
{
	if (sim->fabric->ports[port].state < PORT_ARMED)
		return SIM_DROP_LINK;
	/* The switch port holds the sender's keys, so a limited member cannot send a full P_Key. */
	if (sim->ports[port].set.enforce_inbound &&
	    !has_partition(sim, port, pkey, pkey & SIM_PKEY_FULL_MEMBER))
		return SIM_DROP_P_KEY;
	return SIM_PASSES;
}

bool sim_owns_lid(const struct sim *sim, uint32_t port, uint16_t lid)
{
	const struct endpoint *own = fabric_endpoint_of(sim->fabric, port);

	return own->lid && !((lid ^ own->lid) >> own->lmc);
}
