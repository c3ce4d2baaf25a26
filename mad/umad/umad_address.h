/*
 * Converts between libibumad's address block and struct mad_address. A round trip loses nothing, so
 * a reply goes back exactly as its request came.
 */
#pragma once

#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <string.h>

#include "mad/io.h"

static inline struct mad_address address_from_umad(const ib_mad_addr_t *block)
{
	struct mad_address address = {
		.lid = be16toh(block->lid),
		.qpn = be32toh(block->qpn),
		.pkey_index = block->pkey_index,
		.sl = block->sl,
		.path_bits = block->path_bits,
		.has_grh = block->grh_present,
	};

	if (address.has_grh) {
		address.flow_label = be32toh(block->flow_label);
		address.gid_index = block->gid_index;
		address.hop_limit = block->hop_limit;
		address.traffic_class = block->traffic_class;
		memcpy(address.gid, block->gid, sizeof(address.gid));
	}
	return address;
}

/* umad_set_grh() will not do here, because it leaves out the GID index. */
static inline ib_mad_addr_t address_to_umad(const struct mad_address *address)
{
	ib_mad_addr_t block = {
		.qpn = htobe32(address->qpn),
		.qkey = htobe32(address->qpn ? UMAD_QKEY : 0),
		.lid = htobe16(address->lid),
		.sl = address->sl,
		.path_bits = address->path_bits,
		.grh_present = address->has_grh,
		.gid_index = address->gid_index,
		.hop_limit = address->hop_limit,
		.traffic_class = address->traffic_class,
		.flow_label = htobe32(address->flow_label),
		.pkey_index = address->pkey_index,
	};

	memcpy(block.gid, address->gid, sizeof(block.gid));
	return block;
}
