/* The messages that wait to be read from a umad file: received MADs and sends that timed out. */
#pragma once

#include "sim/kernel/state.h"

struct kernel_message {
	STAILQ_ENTRY(kernel_message) link;
	size_t size; /* The size of the MAD alone. */
	uint8_t umad[]; /* A struct ib_user_mad, and the MAD. */
};

/*
 * Allocates a zeroed message. The caller frees it, or passes it to kernel_queue_received() or
 * kernel_queue_timeout().
 */
struct kernel_message *kernel_message_create(size_t size);

static inline uint8_t *kernel_message_mad(struct kernel_message *message)
{
	return message->umad + sizeof(struct ib_user_mad);
}

/*
 * Both functions wake the reader, which may do anything to the file except close it. The caller
 * must therefore have finished with the file's agents and sends.
 */
void kernel_queue_received(const struct kernel_agent *agent, struct kernel_message *message,
			   const struct sim_packet *packet);
void kernel_queue_timeout(struct sim_file *file, struct kernel_message *message,
			  const struct ib_user_mad *written);
void kernel_queue_clear(struct sim_file *file);
