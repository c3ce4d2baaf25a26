/* Converts between umad's address block (ib_mad_addr_t) and a packet's headers. */
#pragma once

#include "sim/kernel/state.h"

/*
 * Fills in the packet's headers. Returns 0; -EINVAL for an unused GID index; or -ERANGE for a P_Key
 * index beyond the table, in which case the other headers are still filled in.
 */
int kernel_address_to_packet(const struct sim *sim, uint32_t port, unsigned qp,
			     const ib_mad_addr_t *address, struct sim_packet *packet);
/*
 * Fills in the address of a packet's sender. Returns false if the GRH's DGID is not this port's,
 * for which Linux drops the packet (recv_handler() in core/user_mad.c).
 */
bool kernel_address_of_sender(const struct sim *sim, uint32_t port, const struct sim_packet *packet,
			      ib_mad_addr_t *address);
/* Sends a MAD of the kernel's own, such as an RMPP ACK, to the sender of `received`. */
void kernel_answer(struct sim *sim, uint32_t port, const struct sim_packet *received,
		   const uint8_t mad[MAD_SIZE]);
