/* What waits in a file to be read. */
#pragma once

#include "sim/kernel/state.h"

struct kernel_message {
	STAILQ_ENTRY(kernel_message) link;
	size_t size; /* Of the MAD. */
	uint8_t umad[]; /* A struct ib_user_mad, and the MAD. */
};

/* A message of that size, zeroed. The caller frees it, or hands it to one of the two below. */
struct kernel_message *kernel_message_create(size_t size);

static inline uint8_t *kernel_message_mad(struct kernel_message *message)
{
	return message->umad + sizeof(struct ib_user_mad);
}

/* Both wake the reader, which may use the file in any way but to close it: so call them last. */
void kernel_queue_received(const struct kernel_agent *agent, struct kernel_message *message,
			   const struct sim_packet *packet);
void kernel_queue_timeout(struct sim_file *file, struct kernel_message *message,
			  const struct ib_user_mad *written);
void kernel_queue_clear(struct sim_file *file);
