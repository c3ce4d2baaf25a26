/*
 * Wraps read(), write() and ioctl() for umad devices. A device is recognised by the socket that a
 * descriptor refers to, and not by the descriptor's number, so close(), dup(), fork(), exec() and
 * poll() need no wrappers.
 */
#include <stdarg.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/preload/host.h"
#include "sim/preload/in_flight.h"
#include "sim/preload/wrap.h"

enum {
	MAX_FDS = 1 << 16,
	HEADER_SIZE = sizeof(struct ib_user_mad),
	OLD_HEADER_SIZE = offsetof(struct ib_user_mad, addr.pkey_index),
	MIN_WRITE = MAD_HEADER_SIZE + sizeof(struct umad_rmpp_hdr),
};

/* By descriptor. A mapping may be replaced but is never unmapped, as another thread may use it. */
static struct {
	_Atomic ino_t inode;
	struct shared_state *_Atomic shared;
} attached[MAX_FDS];

struct device {
	int fd;
	int error; /* If not 0, every call on the device fails with this error. */
	struct shared_state *shared;
	size_t header_size;
};

static int attach(int fd, ino_t inode)
{
	int file, rc = (int)call_server(fd, CALL_ATTACH, 0, NULL, 0, &file);

	if (rc < 0)
		return rc == -EPIPE ? -EIO : rc;

	struct shared_state *before = attached[fd].shared;
	void *shared = mmap(before, sizeof(*before), PROT_READ | PROT_WRITE,
			    MAP_SHARED | (before ? MAP_FIXED : 0), file, 0);

	close(file);
	if (shared == MAP_FAILED)
		return -ENOMEM;
	attached[fd].shared = shared;
	attached[fd].inode = inode;
	return 0;
}

/* Whether the descriptor is an emulated device. Leaves errno unchanged. */
static bool find_device(int fd, struct device *device)
{
	int before = errno;
	struct stat file;
	bool is_ours = !fstat(fd, &file) && S_ISSOCK(file.st_mode);

	*device = (struct device){ .fd = fd };
	if (is_ours && (fd >= MAX_FDS || attached[fd].inode != file.st_ino)) {
		is_ours = host_is_device(fd);
		if (is_ours)
			device->error = fd < MAX_FDS ? attach(fd, file.st_ino) : -EMFILE;
	}
	if (is_ours && !device->error) {
		device->shared = attached[fd].shared;
		device->header_size =
			device->shared->has_pkey_index ? HEADER_SIZE : OLD_HEADER_SIZE;
		device->error = device->shared->removed ? -EIO : 0;
	}
	errno = before;
	return is_ours;
}

/*
 * The server closes a connection when the device is removed. Any other end of the connection means
 * that the server has gone.
 */
static ssize_t finish(const struct device *device, ssize_t rc, int errno_before)
{
	if (rc == -EPIPE && !device->shared->removed)
		host_report_server_gone();
	errno = errno_before;
	return as_libc(rc == -EPIPE ? -EIO : rc);
}

static void copy_header(const struct device *device, void *buffer, struct ib_user_mad *header)
{
	/* A send that timed out comes back with the header that it was given. */
	if (!header->status)
		header->length -= HEADER_SIZE - device->header_size;
	memcpy(buffer, header, device->header_size);
}

static ssize_t read_long(const struct device *device, uint8_t *buffer, size_t room)
{
	size_t saved = HEADER_SIZE - device->header_size;
	struct ib_user_mad header;
	struct iovec parts[] = { { &header, HEADER_SIZE },
				 { buffer + device->header_size, room - device->header_size } };
	int body;
	ssize_t rc = call_server(device->fd, CALL_READ, (int64_t)(room + saved), NULL, 0, &body);

	if (body < 0)
		return rc;
	if (preadv(body, parts, 2, 0) < HEADER_SIZE + MAD_HEADER_SIZE)
		rc = -EFAULT;
	close(body);
	if (rc == -EFAULT)
		return rc;
	copy_header(device, buffer, &header);
	if (rc < 0)
		return rc;
	send_note_arrival(device->shared, &header, parts[1].iov_base);
	return rc - (ssize_t)saved;
}

/* Returns the size of the whole datagram. */
static ssize_t receive(const struct device *device, struct iovec *parts, size_t count, int flags)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };
	ssize_t size = recvmsg(device->fd, &message, flags | MSG_TRUNC);

	if (size < 0 && errno != ECONNRESET)
		return -errno;
	return size > 0 ? size : -EPIPE;
}

static ssize_t read_message(const struct device *device, uint8_t *buffer, size_t room)
{
	if (room < device->header_size)
		return -EINVAL;

	struct ib_user_mad header;
	struct iovec parts[] = { { &header, HEADER_SIZE },
				 { buffer + device->header_size, room - device->header_size } };
	ssize_t size;

	/* As in Linux, a MAD that does not fit in the buffer gives EINVAL and stays queued. */
	if (parts[1].iov_len < MAD_SIZE) {
		size = receive(device, NULL, 0, MSG_PEEK);
		if (size < 0)
			return size;
		if (size == ANNOUNCEMENT_SIZE || (size_t)size > HEADER_SIZE + parts[1].iov_len)
			return -EINVAL;
	}
	size = receive(device, parts, 2, 0);
	if (size < 0)
		return size;
	if (size == ANNOUNCEMENT_SIZE)
		return read_long(device, buffer, room);
	send_note_arrival(device->shared, &header, parts[1].iov_base);
	copy_header(device, buffer, &header);
	return size - HEADER_SIZE + (ssize_t)device->header_size;
}

static ssize_t write_message(const struct device *device, const uint8_t *buffer, size_t size)
{
	if (size < device->header_size + MIN_WRITE)
		return -EINVAL;

	struct ib_user_mad header = { 0 };
	const uint8_t *mad = buffer + device->header_size;
	struct iovec parts[] = { { &header, HEADER_SIZE },
				 { (void *)mad, size - device->header_size } };
	ssize_t rc;

	memcpy(&header, buffer, device->header_size);
	if (send_begin(device->shared, &header, mad, parts[1].iov_len))
		rc = call_send(device->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 });
	else
		rc = call_server(device->fd, CALL_WRITE, 0, parts, 2, NULL);
	if (rc >= 0)
		return (ssize_t)size;
	send_cancel(device->shared, &header, mad);
	return rc;
}

static int control(const struct device *device, uint32_t request, void *argument)
{
	struct iovec part = { argument, _IOC_SIZE(request) };
	int body;

	if (part.iov_len && !argument)
		return -EFAULT;

	int rc = (int)call_server(device->fd, CALL_IOCTL, request, &part, 1, &body);

	if (body < 0)
		return rc;
	if (_IOC_DIR(request) & _IOC_READ && preadv(body, &part, 1, 0) < 0)
		rc = -EFAULT;
	close(body);
	return rc;
}

WRAP(ssize_t, read, int fd, void *buffer, size_t room)
{
	struct device device;
	int before = errno;

	if (!find_device(fd, &device))
		return NEXT(read)(fd, buffer, room);
	return finish(&device, device.error ?: read_message(&device, buffer, room), before);
}

WRAP(ssize_t, __read_chk, int fd, void *buffer, size_t room, size_t buffer_size)
{
	return room <= buffer_size ? wrap_read(fd, buffer, room)
				   : NEXT(__read_chk)(fd, buffer, room, buffer_size);
}

WRAP(ssize_t, write, int fd, const void *buffer, size_t size)
{
	struct device device;
	int before = errno;

	if (!find_device(fd, &device))
		return NEXT(write)(fd, buffer, size);
	return finish(&device, device.error ?: write_message(&device, buffer, size), before);
}

WRAP(int, ioctl, int fd, unsigned long request, ...)
{
	struct device device;
	int before = errno;
	va_list args;

	va_start(args, request);

	void *argument = va_arg(args, void *);

	va_end(args);
	if (_IOC_TYPE(request) != IB_IOCTL_MAGIC || !find_device(fd, &device))
		return NEXT(ioctl)(fd, request, argument);
	return (int)finish(&device, device.error ?: control(&device, request, argument), before);
}

/*
 * Resolves read() and write() at load time. Otherwise a signal handler could be their first caller,
 * and NEXT() would call dlsym(), which is not async-signal-safe.
 */
__attribute__((constructor)) static void resolve_early(void)
{
	int before = errno;
	char byte = 0;

	wrap_read(-1, &byte, 0);
	wrap_write(-1, &byte, 0);
	errno = before;
}
