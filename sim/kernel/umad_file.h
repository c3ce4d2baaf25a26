/* What a client does with an open file of sim/kernel/kernel.h, and how it is called back. */
#pragma once

#include <infiniband/umad.h>
#include <sys/types.h>

#include "sim/sim.h"

struct sim_kernel;
struct sim_file;

/* A split adapter shows one port as two devices, each with one of the QPs. */
enum sim_qps { SIM_QP0 = 1, SIM_QP1 = 2, SIM_BOTH_QPS = 3 };

struct sim_reader {
	/* A message was queued, or the device has gone. May read, but must not close the file. */
	void (*wake)(struct sim_reader *reader);
};

struct sim_registration {
	uint8_t qpn, mgmt_class, class_version, rmpp_version;
	uint32_t oui, flags;
	uint64_t method_mask[2];
};

/* Returns the agent's id. */
int sim_file_register(struct sim_file *file, const struct sim_registration *registration);
int sim_file_unregister(struct sim_file *file, uint32_t agent);

/* Both take a struct ib_user_mad with the MAD behind it, and return the bytes of the two. */
ssize_t sim_file_write(struct sim_file *file, const void *umad, size_t size);
/* -EAGAIN if nothing waits. -ENOSPC leaves the message queued, with its first part copied. */
ssize_t sim_file_read(struct sim_file *file, void *umad, size_t size);
/* The size of the message that the next read gives, or 0. */
size_t sim_file_next_size(const struct sim_file *file);

/* Received MADs that a file holds unread. Past that, it takes only timeouts. */
enum { SIM_FILE_QUEUE_LIMIT = 200000 };

/* For clients inside the kernel, which hear what umad does not tell. */
struct sim_listener {
	/* Unloading a driver shows as a reboot, and loading it as its Active ports turning so. */
	void (*event)(struct sim_listener *listener, uint32_t port, enum sim_event event);
	/* A reply to one of the file's requests was dropped for its GRH or its path bits. */
	void (*misaddressed)(struct sim_listener *listener, uint32_t port,
			     const struct sim_file *file);
};
