#include "sim/program/socket_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/program/protocol.h"
#include "util/alloc.h"

static char *default_path(struct error *err)
{
	char *directory = xasprintf("/tmp/weftsim-%u", geteuid()), *path = NULL;
	struct stat found;

	if ((mkdir(directory, S_IRWXU) && errno != EEXIST) || lstat(directory, &found))
		error_format(err, "cannot create %s: %s", directory, strerror(errno));
	else if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() ||
		 found.st_mode & (S_IRWXG | S_IRWXO))
		error_format(err, "%s is not a directory of yours alone; give --socket", directory);
	else
		path = xasprintf("%s/socket", directory);
	free(directory);
	return path;
}

char *socket_path(const char *given, struct error *err)
{
	const char *path = given ?: getenv(SOCKET_VARIABLE);

	if (!path || !*path)
		return default_path(err);
	if (*path == '/')
		return xstrdup(path);

	/* The path must be absolute, because a program under `exec` may change directory. */
	char *here = getcwd(NULL, 0);
	char *absolute = here ? xasprintf("%s/%s", here, path) : NULL;

	if (!here)
		error_format(err, "cannot find the working directory: %s", strerror(errno));
	free(here);
	return absolute;
}

static int clear_the_way(const char *path, struct error *err)
{
	struct stat found;

	if (lstat(path, &found))
		return 0;
	if (!S_ISSOCK(found.st_mode))
		return error_set(err, -EEXIST, "%s exists and is not a socket", path);

	int fd = call_connect(path);

	if (fd == -ECONNREFUSED) {
		unlink(path);
		return 0;
	}
	if (fd >= 0)
		close(fd);
	return error_set(err, -EADDRINUSE, "%s is in use; give each server its own --socket", path);
}

int socket_listen(const char *path, int type, struct error *err)
{
	struct sockaddr_un address;
	int rc = call_address(&address, path);

	if (rc)
		return error_set(err, rc, "a socket's path has at most %zu bytes: %s",
				 sizeof(address.sun_path) - 1, path);
	rc = clear_the_way(path, err);
	if (rc)
		return rc;

	int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* bind() gives the file the socket's mode, so it is never open to others. */
	if (fd >= 0 && !fchmod(fd, S_IRUSR | S_IWUSR) &&
	    !bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, SOMAXCONN))
		return fd;
	error_format(err, "cannot listen on %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return -EIO;
}
