/*
 * Tells the writes that the kernel is sure to take, which need not wait for its answer. Doubt only
 * costs a round trip. `mad` has at least its common and RMPP headers.
 */
#pragma once

#include "sim/program/protocol.h"

/* Counts the send as in flight, and says whether it is sure to be taken. */
bool send_begin(struct shared_state *shared, const struct ib_user_mad *header, const uint8_t *mad,
		size_t size);
/* The kernel refused it after all. */
void send_cancel(struct shared_state *shared, const struct ib_user_mad *header, const uint8_t *mad);
/* A message was read, which may be the end of a request. Here the common header is enough. */
void send_note_arrival(struct shared_state *shared, const struct ib_user_mad *header,
		       const uint8_t *mad);
