/*
 * Predicts which writes the emulated kernel is certain to accept, so that write() can return
 * without waiting for the server. When in doubt the answer is no, which only costs a round trip.
 * `mad` must hold at least the common MAD header and the RMPP header.
 */
#pragma once

#include "sim/program/protocol.h"

/* Counts the send as in flight, and returns whether the kernel is certain to accept it. */
bool send_begin(struct shared_state *shared, const struct ib_user_mad *header, const uint8_t *mad,
		size_t size);
/* Undoes send_begin() for a send that the kernel refused. */
void send_cancel(struct shared_state *shared, const struct ib_user_mad *header, const uint8_t *mad);
/* Notes a message that was read, which may end a request. This needs only the common header. */
void send_note_arrival(struct shared_state *shared, const struct ib_user_mad *header,
		       const uint8_t *mad);
