#include "sim/kernel/address.h"

#include <errno.h>

#include "mad/smp.h"

/* Ports that require a GRH address the SA by this GUID (Linux, IB_SA_WELL_KNOWN_GUID). */
#define WELL_KNOWN_SA_GUID UINT64_C(0x0200000000000002)

enum { FLOW_LABEL_MASK = 0xfffff };

static uint64_t gid_prefix(const struct sim *sim, uint32_t port)
{
	uint8_t info[SMP_DATA_SIZE];

	sim_port_info(sim, port, info);
	return field_get64(info, IB_PORT_GID_PREFIX_F);
}

static unsigned path_bits(const struct sim *sim, uint32_t port, unsigned lid)
{
	return lid & ((1U << fabric_endpoint_of(sim_fabric(sim), port)->lmc) - 1);
}

static int add_grh(const struct sim *sim, uint32_t port, const ib_mad_addr_t *address,
		   struct sim_packet *packet)
{
	const uint64_t *guids;

	if (address->gid_index >= sim_guids(sim, port, &guids) || !guids[address->gid_index])
		return -EINVAL;
	packet->has_grh = true;
	packet->hop_limit = address->hop_limit;
	packet->traffic_class = address->traffic_class;
	packet->flow_label = be32toh(address->flow_label) & FLOW_LABEL_MASK;
	gid_put(packet->sgid, gid_prefix(sim, port), guids[address->gid_index]);
	memcpy(packet->dgid, address->gid, GID_SIZE);
	return 0;
}

int kernel_address_to_packet(const struct sim *sim, uint32_t port, unsigned qp,
			     const ib_mad_addr_t *address, struct sim_packet *packet)
{
	*packet = (struct sim_packet){
		.slid = fabric_lid_of(sim_fabric(sim), port) |
			path_bits(sim, port, address->path_bits),
		.dlid = be16toh(address->lid),
		.sl = address->sl & 15,
		.pkey = 0xffff,
		.source_qp = qp,
		.destination_qp = be32toh(address->qpn) & SIM_MULTICAST_QP,
		.qkey = qp ? UMAD_QKEY : 0,
	};
	if (address->grh_present && add_grh(sim, port, address, packet))
		return -EINVAL;
	if (!qp)
		return 0;

	const uint16_t *pkeys;

	if (address->pkey_index >= sim_pkeys(sim, port, &pkeys))
		return -ERANGE;
	packet->pkey = pkeys[address->pkey_index];
	return 0;
}

/* The index of the first entry that matches the packet's P_Key. */
static unsigned pkey_index(const struct sim *sim, uint32_t port, uint16_t pkey)
{
	const uint16_t *pkeys;
	size_t count = sim_pkeys(sim, port, &pkeys);

	for (size_t i = 0; i < count; i++)
		if (!((pkeys[i] ^ pkey) & ~SIM_PKEY_FULL_MEMBER) &&
		    (pkeys[i] | pkey) & SIM_PKEY_FULL_MEMBER)
			return i;
	return 0;
}

static int gid_index(const struct sim *sim, uint32_t port, const uint8_t *gid)
{
	uint64_t guid = get64(gid + 8);

	if (guid == WELL_KNOWN_SA_GUID)
		return 0;
	if (!guid || get64(gid) != gid_prefix(sim, port))
		return -ENOENT;

	const uint64_t *guids;
	size_t count = sim_guids(sim, port, &guids);

	for (size_t i = 0; i < count; i++)
		if (guids[i] == guid)
			return i;
	return -ENOENT;
}

bool kernel_address_of_sender(const struct sim *sim, uint32_t port, const struct sim_packet *packet,
			      ib_mad_addr_t *address)
{
	*address = (ib_mad_addr_t){
		.qpn = htobe32(packet->source_qp),
		.lid = htobe16(packet->slid),
		.sl = packet->sl,
		.path_bits =
			packet->dlid == PERMISSIVE_LID ? 0 : path_bits(sim, port, packet->dlid),
		.pkey_index = packet->destination_qp ? pkey_index(sim, port, packet->pkey) : 0,
	};
	if (!packet->has_grh)
		return true;

	int index = gid_index(sim, port, packet->dgid);

	address->grh_present = 1;
	address->gid_index = index;
	/* Linux reports 0xff, and not the packet's own HopLimit (core/verbs.c). */
	address->hop_limit = 0xff;
	address->traffic_class = packet->traffic_class;
	address->flow_label = htobe32(packet->flow_label);
	memcpy(address->gid, packet->sgid, GID_SIZE);
	return index >= 0;
}

void kernel_answer(struct sim *sim, uint32_t port, const struct sim_packet *received,
		   const uint8_t mad[MAD_SIZE])
{
	ib_mad_addr_t address;
	struct sim_packet packet;

	if (!kernel_address_of_sender(sim, port, received, &address) ||
	    kernel_address_to_packet(sim, port, received->destination_qp, &address, &packet))
		return;
	memcpy(packet.mad, mad, MAD_SIZE);
	sim_send(sim, port, &packet);
}
