/*
 * The operations on an open umad device, as in Linux's core/user_mad.c, and the callbacks from the
 * emulated kernel. Files are opened and closed through sim/kernel/kernel.h.
 */
#pragma once

#include <infiniband/umad.h>
#include <sys/types.h>

#include "sim/sim.h"

struct sim_kernel;
struct sim_file;

/* The QPs that a device has. A split adapter shows one port as two devices, with one QP each. */
enum sim_qps { SIM_QP0 = 1, SIM_QP1 = 2, SIM_BOTH_QPS = 3 };

struct sim_reader {
	/*
	 * Called when a message is queued or the device is removed. May read, but not close, the
	 * file.
	 */
	void (*wake)(struct sim_reader *reader);
};

struct sim_registration {
	uint8_t qpn, mgmt_class, class_version, rmpp_version;
	uint32_t oui, flags;
	uint64_t method_mask[2];
};

/* Returns the new agent's id, or a negative errno. */
int sim_file_register(struct sim_file *file, const struct sim_registration *registration);
int sim_file_unregister(struct sim_file *file, uint32_t agent);

/*
 * A write and a read each pass a struct ib_user_mad followed by the MAD, and return the total size.
 * A write for an agent that is not registered gives -EIO (Linux, ib_umad_write()).
 */
ssize_t sim_file_write(struct sim_file *file, const void *umad, size_t size);
/*
 * Returns -EAGAIN if the queue is empty. If an RMPP message does not fit, its first 256 bytes are
 * copied, the message stays queued, and the result is -ENOSPC (Linux, copy_recv_mad()).
 */
ssize_t sim_file_read(struct sim_file *file, void *umad, size_t size);
/* The size of the message that the next read gives, or 0. */
size_t sim_file_next_size(const struct sim_file *file);

/*
 * With this many MADs unread, a file drops received MADs and queues only timeouts (Linux,
 * MAX_UMAD_RECV_LIST_SIZE).
 */
enum { SIM_FILE_QUEUE_LIMIT = 200000 };

/* Callbacks for clients inside the kernel, such as IPoIB, which get events that umad hides. */
struct sim_listener {
	/*
	 * Unloading the driver gives SIM_EVENT_REBOOT. Loading it gives SIM_EVENT_ACTIVE for each
	 * port that is Active.
	 */
	void (*event)(struct sim_listener *listener, uint32_t port, enum sim_event event);
	/* A response was dropped because its GRH or path bits did not match the file's request. */
	void (*misaddressed)(struct sim_listener *listener, uint32_t port,
			     const struct sim_file *file);
};
