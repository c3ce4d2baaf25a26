#include "daemon/control/listener.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DIRECTORY_MODE = 0755, SOCKET_MODE = 0666 };

static int fail(struct error *err, const char *action, const char *path)
{
	int cause = errno;

	return error_set(err, -cause, "cannot %s %s: %s", action, path, strerror(cause));
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int make_directories(struct sockaddr_un address, struct error *err)
{
	char *path = address.sun_path;

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		/* The chmod() overrides the umask, which could keep other users from the socket. */
		if (mkdir(path, DIRECTORY_MODE) ? errno != EEXIST : chmod(path, DIRECTORY_MODE))
			return fail(err, "create the socket's directory", path);
		*slash = '/';
	}
	return 0;
}

/* Returns 0 if a process listens at the address, and otherwise connect()'s errno. */
static int probe(const struct sockaddr_un *address)
{
	int fd = new_socket();

	if (fd < 0)
		return errno;

	int cause = connect(fd, (const struct sockaddr *)address, sizeof(*address)) ? errno : 0;

	close(fd);
	return cause == EAGAIN ? 0 : cause; /* EAGAIN means that the listener's backlog is full. */
}

static int remove_stale(const struct sockaddr_un *address, struct error *err)
{
	const char *path = address->sun_path;
	struct stat file;

	if (lstat(path, &file))
		return errno == ENOENT ? 0 : fail(err, "listen on", path);
	if (!S_ISSOCK(file.st_mode))
		return error_set(err, -EEXIST, "%s exists and is not a socket", path);
	errno = probe(address);
	if (!errno)
		return error_set(err, -EADDRINUSE,
				 "another daemon is listening on %s; give each its own --socket",
				 path);
	if (errno != ECONNREFUSED || unlink(path))
		return fail(err, "replace the socket", path);
	return 0;
}

static int bind_and_listen(struct listener *listener, struct error *err)
{
	const char *path = listener->address.sun_path;
	struct stat file;

	if (bind(listener->fd, (struct sockaddr *)&listener->address, sizeof(listener->address)))
		return fail(err, "listen on", path);
	if (listen(listener->fd, SOMAXCONN) || chmod(path, SOCKET_MODE) || lstat(path, &file)) {
		int rc = fail(err, "listen on", path);

		unlink(path);
		return rc;
	}
	listener->device = file.st_dev;
	listener->inode = file.st_ino;
	return 0;
}

int listener_open(struct listener *listener, const char *path, struct error *err)
{
	struct sockaddr_un *address = &listener->address;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!*path)
		return error_set(err, -EINVAL, "the socket's path is empty");
	if (strlen(path) >= sizeof(address->sun_path))
		return error_set(err, -ENAMETOOLONG,
				 "the socket's path is too long (%zu bytes, at most %zu): %s",
				 strlen(path), sizeof(address->sun_path) - 1, path);
	snprintf(address->sun_path, sizeof(address->sun_path), "%s", path);

	int rc = make_directories(*address, err);

	if (!rc)
		rc = remove_stale(address, err);
	if (rc)
		return rc;
	listener->fd = new_socket();
	if (listener->fd < 0)
		return fail(err, "listen on", path);
	rc = bind_and_listen(listener, err);
	if (rc)
		close(listener->fd);
	return rc;
}

void listener_close(struct listener *listener)
{
	struct stat file;

	if (!lstat(listener->address.sun_path, &file) && file.st_dev == listener->device &&
	    file.st_ino == listener->inode)
		unlink(listener->address.sun_path);
	close(listener->fd);
}
