/* Between umad's address block and a packet's headers. */
#pragma once

#include "sim/kernel/state.h"

/*
 * Fills in all but the MAD. Returns 0; -EINVAL for a GID index that names no GID; or -ERANGE, with
 * the rest filled in, for a P_Key index beyond the table.
 */
int kernel_address_to_packet(const struct sim *sim, uint32_t port, unsigned qp,
			     const ib_mad_addr_t *address, struct sim_packet *packet);
/* The block that leads back to the sender. False if the GRH names no GID of this port. */
bool kernel_address_of_sender(const struct sim *sim, uint32_t port, const struct sim_packet *packet,
			      ib_mad_addr_t *address);
/* Sends the kernel's own answer to `received`, once. */
void kernel_answer(struct sim *sim, uint32_t port, const struct sim_packet *received,
		   const uint8_t mad[MAD_SIZE]);
