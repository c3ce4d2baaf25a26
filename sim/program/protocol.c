#include "sim/program/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int close_and_fail(int fd, int cause)
{
	close(fd);
	return -cause;
}

int call_address(struct sockaddr_un *address, const char *path)
{
	size_t length = strlen(path);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!length || length >= sizeof(address->sun_path))
		return length ? -ENAMETOOLONG : -ENOENT;
	memcpy(address->sun_path, path, length);
	return 0;
}

int call_connect(const char *path)
{
	struct sockaddr_un address;
	struct ucred server;
	socklen_t size = sizeof(server);
	int rc = call_address(&address, path);

	if (rc)
		return rc;

	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &server, &size))
		return close_and_fail(fd, errno);
	if (server.uid && geteuid() && server.uid != geteuid())
		return close_and_fail(fd, EPERM);
	return fd;
}

static void enclose(struct msghdr *message, union call_control *control, const int *fds,
		    size_t count)
{
	memset(control, 0, sizeof(*control));
	control->header.cmsg_level = SOL_SOCKET;
	control->header.cmsg_type = SCM_RIGHTS;
	control->header.cmsg_len = CMSG_LEN(count * sizeof(int));
	memcpy(control->bytes + CMSG_LEN(0), fds, count * sizeof(int));
	message->msg_control = control;
	message->msg_controllen = CMSG_SPACE(count * sizeof(int));
}

void call_descriptors(struct msghdr *message, int fds[2])
{
	const struct cmsghdr *header = CMSG_FIRSTHDR(message);

	fds[0] = fds[1] = -1;
	if (header && header->cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
}

int call_send(int fd, const struct msghdr *message)
{
	while (sendmsg(fd, message, MSG_NOSIGNAL) < 0) {
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -EPIPE;
	}
	return 0;
}

static int64_t await_answer(int fd, int *answer)
{
	union call_control control;
	struct call call;
	struct iovec part = { &call, sizeof(call) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	int fds[2];

	if (answer) {
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	if (TEMP_FAILURE_RETRY(recvmsg(fd, &message, MSG_CMSG_CLOEXEC)) != sizeof(call))
		return -EPIPE;
	if (!answer)
		return call.value;
	call_descriptors(&message, fds);
	*answer = fds[0];
	return message.msg_flags & MSG_CTRUNC ? -EMFILE : call.value;
}

static int64_t exchange(int fd, struct call call, int body, int *answer)
{
	union call_control control;
	struct iovec part = { &call, sizeof(call) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	enclose(&message, &control, (int[]){ pair[1], body }, 2);

	int64_t rc = call_send(fd, &message);

	close(pair[1]);
	if (!rc)
		rc = await_answer(pair[0], answer);
	close(pair[0]);
	return rc;
}

int64_t call_server(int fd, enum call_kind kind, int64_t value, const struct iovec *body, int parts,
		    int *answer)
{
	int file = body_create(body, parts);

	if (answer)
		*answer = -1;
	if (file < 0)
		return file;

	int64_t rc = exchange(fd, (struct call){ CALL_VERSION, kind, value }, file, answer);

	close(file);
	return rc;
}

void call_answer(int fd, int64_t value, int body)
{
	union call_control control;
	struct call call = { .version = CALL_VERSION, .value = value };
	struct iovec part = { &call, sizeof(call) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	if (body >= 0)
		enclose(&message, &control, &body, 1);
	sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int body_create(const struct iovec *parts, int count)
{
	size_t size = 0;

	for (int i = 0; i < count; i++)
		size += parts[i].iov_len;
	if (size > CALL_MAX_BODY)
		return -ENOMEM;

	int fd = memfd_create("weftsim", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (size && pwritev(fd, parts, count, 0) != (ssize_t)size)
		return close_and_fail(fd, ENOMEM);
	return fd;
}

char *body_load(int fd, size_t *size)
{
	struct stat file;

	/* F_GET_SEALS fails on anything but a memory file. Reading another file might block. */
	if (fcntl(fd, F_GET_SEALS) < 0 || fstat(fd, &file) || file.st_size > CALL_MAX_BODY)
		return NULL;

	char *body = malloc(file.st_size + 1);

	if (!body || pread(fd, body, file.st_size, 0) != file.st_size) {
		free(body);
		return NULL;
	}
	body[file.st_size] = '\0';
	*size = file.st_size;
	return body;
}
