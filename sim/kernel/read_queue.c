#include "sim/kernel/read_queue.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sim/kernel/address.h"
#include "util/alloc.h"

struct kernel_message *kernel_message_create(size_t size)
{
	struct kernel_message *message =
		xcalloc(1, sizeof(*message) + sizeof(struct ib_user_mad) + size);

	message->size = size;
	return message;
}

static void push(struct sim_file *file, struct kernel_message *message,
		 const struct ib_user_mad *header)
{
	memcpy(message->umad, header, sizeof(*header));
	STAILQ_INSERT_TAIL(&file->queue, message, link);
	file->queued++;
	if (file->reader)
		file->reader->wake(file->reader);
}

void kernel_queue_received(const struct kernel_agent *agent, struct kernel_message *message,
			   const struct sim_packet *packet)
{
	struct sim_file *file = agent->file;
	struct ib_user_mad header = { .agent_id = agent->id,
				      .length = sizeof(header) + message->size };

	if (file->queued < SIM_FILE_QUEUE_LIMIT &&
	    kernel_address_of_sender(file->kernel->sim, file->port, packet, &header.addr))
		push(file, message, &header);
	else
		free(message);
}

void kernel_queue_timeout(struct sim_file *file, struct kernel_message *message,
			  const struct ib_user_mad *written)
{
	struct ib_user_mad header = *written;

	header.status = ETIMEDOUT;
	push(file, message, &header);
}

static void pop(struct sim_file *file)
{
	struct kernel_message *message = STAILQ_FIRST(&file->queue);

	STAILQ_REMOVE_HEAD(&file->queue, link);
	file->queued--;
	free(message);
}

void kernel_queue_clear(struct sim_file *file)
{
	while (file->queued)
		pop(file);
}

size_t sim_file_next_size(const struct sim_file *file)
{
	return file->queued ? sizeof(struct ib_user_mad) + STAILQ_FIRST(&file->queue)->size : 0;
}

ssize_t sim_file_read(struct sim_file *file, void *umad, size_t size)
{
	size_t whole = sim_file_next_size(file);
	size_t first_part = MIN(whole, sizeof(struct ib_user_mad) + MAD_SIZE);

	if (size < sizeof(struct ib_user_mad))
		return -EINVAL;
	if (file->dead)
		return -EIO;
	if (!whole)
		return -EAGAIN;
	if (size < first_part)
		return -EINVAL;
	memcpy(umad, STAILQ_FIRST(&file->queue)->umad, size < whole ? first_part : whole);
	if (size < whole)
		return -ENOSPC;
	pop(file);
	return whole;
}
