#include "sim/program/umad_device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "sim/program/protocol.h"
#include "util/alloc.h"

enum { OUTBOX_SIZE = 64 };

/*
 * These mirror ib_user_mad_reg_req and ib_user_mad_reg_req2 of Linux's rdma/ib_user_mad.h, which
 * cannot be included together with libibumad's header.
 */
struct old_registration {
	uint32_t id;
	uint8_t method_mask[16];
	uint8_t qpn, mgmt_class, class_version, oui[3], rmpp_version;
};

struct new_registration {
	uint32_t id, qpn;
	uint8_t mgmt_class, class_version;
	uint32_t flags;
	uint64_t method_mask[2];
	uint32_t oui;
	uint8_t rmpp_version;
};

struct open_device {
	struct sim_reader reader;
	struct sim_file *file;
	int fd, shared_fd;
	struct shared_state *shared; /* NULL for issm. */
	bool has_registered, woken;
	bool announced; /* An RMPP message awaits CALL_READ, and later messages wait behind it. */

	/* Messages that have been read from `file`, but not yet sent to the client. */
	unsigned first, end;
	struct iovec parts[OUTBOX_SIZE];
	uint64_t messages[OUTBOX_SIZE][SHORT_MESSAGE_MAX / sizeof(uint64_t)];
};

static void wake(struct sim_reader *reader)
{
	CONTAINER_OF(reader, struct open_device, reader)->woken = true;
}

static int open_umad(struct open_device *device, struct emulation *emulation,
		     const struct device_file *file)
{
	const struct fabric *fabric = sim_fabric(emulation->sim);
	unsigned number = fabric->ports[file->port].number;
	void *shared;

	device->shared_fd = memfd_create("weftsim-umad", MFD_CLOEXEC);
	if (device->shared_fd < 0 || ftruncate(device->shared_fd, sizeof(*device->shared)))
		return -ENOMEM;
	shared = mmap(NULL, sizeof(*device->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
		      device->shared_fd, 0);
	if (shared == MAP_FAILED)
		return -ENOMEM;
	device->shared = shared;
	device->shared->first_exit = number ?: 1;
	device->shared->last_exit = number ?: fabric_node_of(fabric, file->port)->port_count;
	device->file = sim_file_open(emulation->kernel, file->port, file->qps, &device->reader);
	return device->file ? 0 : -ENXIO;
}

int device_open(struct emulation *emulation, const struct device_file *file, int fd,
		struct open_device **opened)
{
	if (file->port == NO_INDEX)
		return -EOPNOTSUPP;

	struct open_device *device = xcalloc(1, sizeof(*device));

	device->reader.wake = wake;
	device->fd = fd;
	device->shared_fd = -1;

	int rc = file->is_issm ? sim_issm_open(emulation->kernel, file->port, &device->file)
			       : open_umad(device, emulation, file);

	if (rc)
		device_close(device);
	else
		*opened = device;
	return rc;
}

void device_close(struct open_device *device)
{
	if (device->file)
		sim_file_close(device->file);
	if (device->shared)
		munmap(device->shared, sizeof(*device->shared));
	if (device->shared_fd >= 0)
		close(device->shared_fd);
	free(device);
}

int device_share(const struct open_device *device)
{
	if (!device->shared)
		return -EINVAL;

	int fd = fcntl(device->shared_fd, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

static void fill_outbox(struct open_device *device)
{
	size_t size;

	device->first = device->end = 0;
	while (device->end < OUTBOX_SIZE && !device->announced &&
	       (size = sim_file_next_size(device->file))) {
		void *message = device->messages[device->end];

		device->announced = size > SHORT_MESSAGE_MAX;
		if (device->announced)
			size = ANNOUNCEMENT_SIZE;
		else
			sim_file_read(device->file, message, SHORT_MESSAGE_MAX);
		device->parts[device->end++] = (struct iovec){ message, size };
	}
}

static bool send_outbox(struct open_device *device)
{
	struct mmsghdr headers[OUTBOX_SIZE];
	unsigned count = device->end - device->first;

	for (unsigned i = 0; i < count; i++)
		headers[i].msg_hdr = (struct msghdr){ .msg_iov = &device->parts[device->first + i],
						      .msg_iovlen = 1 };

	int sent = sendmmsg(device->fd, headers, count, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent < 0)
		return false;
	device->first += sent;
	return true;
}

bool device_flush(struct open_device *device)
{
	if (device->woken && sim_file_is_dead(device->file)) {
		device->shared->removed = true;
		shutdown(device->fd, SHUT_RDWR);
		device->woken = false;
	}
	while (device->woken) {
		if (device->first == device->end)
			fill_outbox(device);
		if (!device->end)
			device->woken = false;
		else if (!send_outbox(device))
			return false;
	}
	return true;
}

/* Stores the new agent's id in `*id`, which is the first field of either ioctl's argument. */
static int register_agent(struct open_device *device, const struct sim_registration *registration,
			  uint32_t *id)
{
	int rc = sim_file_register(device->file, registration);

	if (rc < 0)
		return rc;
	*id = rc;
	device->has_registered = true;
	device->shared->rmpp_agents &= ~(1U << rc);
	device->shared->rmpp_agents |= (unsigned)(registration->rmpp_version != 0) << rc;
	if (!registration->flags)
		device->shared->plain_agents |= 1U << rc;
	return 0;
}

static int register_old(struct open_device *device, struct old_registration *request)
{
	struct sim_registration registration = {
		.qpn = request->qpn,
		.mgmt_class = request->mgmt_class,
		.class_version = request->class_version,
		.rmpp_version = request->rmpp_version,
		.oui = request->oui[0] << 16 | get16(request->oui + 1),
	};

	memcpy(registration.method_mask, request->method_mask, sizeof(request->method_mask));
	return register_agent(device, &registration, &request->id);
}

static int register_new(struct open_device *device, struct new_registration *request)
{
	bool is_first = !device->has_registered;
	struct sim_registration registration = {
		.qpn = MIN(request->qpn, UINT8_MAX),
		.mgmt_class = request->mgmt_class,
		.class_version = request->class_version,
		.rmpp_version = request->rmpp_version,
		.oui = request->oui,
		.flags = request->flags,
		.method_mask = { request->method_mask[0], request->method_mask[1] },
	};

	if (request->flags & ~UMAD_USER_RMPP) {
		/* Like Linux, tell the caller which flags are supported. */
		request->flags = UMAD_USER_RMPP;
		return -EINVAL;
	}

	int rc = register_agent(device, &registration, &request->id);

	if (!rc && is_first)
		device->shared->has_pkey_index = true;
	return rc;
}

static int unregister_agent(struct open_device *device, const uint32_t *id)
{
	int rc = sim_file_unregister(device->file, *id);

	if (!rc)
		device->shared->plain_agents &= ~(1U << *id);
	return rc;
}

static int enable_pkey_index(struct open_device *device)
{
	if (device->has_registered)
		return -EINVAL;
	device->shared->has_pkey_index = true;
	return 0;
}

int device_ioctl(struct open_device *device, uint64_t request, void *argument, size_t size)
{
	if (!device->shared || size != _IOC_SIZE(request))
		return -ENOTTY;
	switch (request) {
	case _IOWR(IB_IOCTL_MAGIC, 1, struct old_registration):
		return register_old(device, argument);
	case _IOW(IB_IOCTL_MAGIC, 2, uint32_t):
		return unregister_agent(device, argument);
	case _IO(IB_IOCTL_MAGIC, 3):
		return enable_pkey_index(device);
	case _IOWR(IB_IOCTL_MAGIC, 4, struct new_registration):
		return register_new(device, argument);
	default:
		return -ENOTTY;
	}
}

ssize_t device_write(struct open_device *device, const void *umad, size_t size)
{
	return device->shared ? sim_file_write(device->file, umad, size) : -EINVAL;
}

ssize_t device_read(struct open_device *device, size_t room, int *body)
{
	if (!device->announced)
		return -EAGAIN;

	size_t size = sim_file_next_size(device->file);

	if (size > room)
		size = MIN(room, SHORT_MESSAGE_MAX);

	void *message = xcalloc(1, size);
	ssize_t rc = sim_file_read(device->file, message, size);

	if (rc >= 0 || rc == -ENOSPC) {
		*body = body_create(&(struct iovec){ message, size }, 1);
		rc = *body < 0 ? *body : rc;
	}
	free(message);
	/*
	 * After -ENOSPC the message stays queued. Announce it again before answering, so that the
	 * socket is readable when the client's read() returns.
	 */
	device->announced = false;
	device->woken = true;
	device_flush(device);
	return rc;
}
