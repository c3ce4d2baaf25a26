#include "sim/preload/host.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sim/program/protocol.h"

/* A device's socket is recognised by an abstract name with this prefix. */
#define DEVICE_MARK "weftsim-device-"

enum { ISSM_RETRY_NS = 20000000 };

static char socket_path[sizeof(struct sockaddr_un)], host[512];

static void copy_environment(void)
{
	snprintf(socket_path, sizeof(socket_path), "%s", getenv(SOCKET_VARIABLE) ?: "");
	snprintf(host, sizeof(host), "%s", getenv(HOST_VARIABLE) ?: "");
}

/* Reads the environment at load time, because the program may clear it later. */
__attribute__((constructor)) static void learn_host(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, copy_environment);
}

void host_report_server_gone(void)
{
	static atomic_flag said = ATOMIC_FLAG_INIT;

	if (atomic_flag_test_and_set(&said))
		return;
	if (*socket_path)
		dprintf(STDERR_FILENO,
			"weftsim: the server on %s is gone, and its devices with it\n",
			socket_path);
	else
		dprintf(STDERR_FILENO,
			"weftsim: " SOCKET_VARIABLE " is not set; use weftsim exec\n");
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool host_owns(const char *path, struct host_path *plain)
{
	size_t used = 0;

	if (!path || *path != '/' || !strstr(path, "/infiniband"))
		return false;
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length == 2 && starts_with(path, "..")) {
			while (used && plain->text[--used] != '/')
				;
		} else if (length > 1 || *path != '.') {
			if (used + 1 + length >= sizeof(plain->text))
				return false;
			memcpy(plain->text + used, path - 1, 1 + length);
			used += 1 + length;
		}
	}
	plain->text[used] = '\0';
	return starts_with(plain->text, "/sys/class/infiniband") ||
	       starts_with(plain->text, "/dev/infiniband");
}

/*
 * Makes a call on a new connection, and returns its value. On success the caller owns
 * `*connection`.
 */
static int ask(enum call_kind kind, const struct host_path *path, int *connection, int *contents)
{
	learn_host();

	struct iovec words[] = { { host, strlen(host) + 1 },
				 { (void *)path->text, strlen(path->text) + 1 } };
	int fd = call_connect(socket_path);
	int rc = fd < 0 ? fd : (int)call_server(fd, kind, 0, words, 2, contents);

	*connection = fd;
	if (rc < 0 && fd >= 0) {
		close(fd);
		if (contents && *contents >= 0)
			close(*contents);
	}
	if (rc == -EPIPE || (fd < 0 && fd != -EMFILE && fd != -ENFILE)) {
		host_report_server_gone();
		return -ENODEV;
	}
	return rc;
}

int host_lookup(const struct host_path *path, int *contents)
{
	int connection, kind = ask(CALL_LOOKUP, path, &connection, contents);

	if (kind >= 0)
		close(connection);
	return kind;
}

static int mark_as_device(int fd)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	struct stat file;

	if (fstat(fd, &file))
		return -1;
	snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, DEVICE_MARK "%ju",
		 (uintmax_t)file.st_ino);
	return bind(fd, (struct sockaddr *)&name, sizeof(name));
}

bool host_is_device(int fd)
{
	struct sockaddr_un name = { 0 };
	socklen_t size = sizeof(name);

	return !getsockname(fd, (struct sockaddr *)&name, &size) && name.sun_family == AF_UNIX &&
	       !name.sun_path[0] && starts_with(name.sun_path + 1, DEVICE_MARK);
}

static int open_device(const struct host_path *path, int flags)
{
	int fd, rc;

	/* Like Linux, a blocking open of issm waits until the present holder closes it. */
	while ((rc = ask(CALL_OPEN, path, &fd, NULL)) == -EAGAIN && !(flags & O_NONBLOCK))
		if (nanosleep(&(struct timespec){ .tv_nsec = ISSM_RETRY_NS }, NULL))
			return -EINTR;
	if (rc < 0)
		return rc;
	if (!mark_as_device(fd) && !fcntl(fd, F_SETFL, flags & O_NONBLOCK))
		return fd;
	rc = -errno;
	close(fd);
	return rc;
}

int host_open(const struct host_path *path, int flags)
{
	int fd = -1, kind = host_lookup(path, &fd);

	if (kind < 0)
		return kind;
	if (kind != ENTRY_ATTRIBUTE || (flags & O_ACCMODE) != O_RDONLY || flags & O_DIRECTORY) {
		close(fd);
		if (kind == ENTRY_DIRECTORY)
			return -EOPNOTSUPP;
		if (flags & O_DIRECTORY)
			return -ENOTDIR;
		fd = kind == ENTRY_DEVICE ? open_device(path, flags) : -EACCES;
	}
	if (fd >= 0 && !(flags & O_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	return fd;
}
