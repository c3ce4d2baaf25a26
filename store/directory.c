#include "store/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

int state_file_open(const char *path, struct error *err)
{
	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	struct stat status;
	int rc = 0;

	if (fd < 0 && errno == ELOOP)
		return error_set(err, -EINVAL, "%s is a symbolic link, not a regular file", path);
	if (fd < 0)
		return state_file_fail("open", path, err);
	if (fstat(fd, &status) < 0)
		rc = state_file_fail("examine", path, err);
	else if (!S_ISREG(status.st_mode))
		rc = error_set(err, -EINVAL, "%s is not a regular file", path);
	else if (status.st_mode & 0077 && fchmod(fd, 0600) < 0)
		rc = state_file_fail("restrict access to", path, err);
	if (rc == 0)
		return fd;
	close(fd);
	return rc;
}

/* Only the last directory is private, because its parents may also hold other programs' files. */
static int make_directories(const char *path, struct error *err)
{
	char *partial = xstrdup(path);
	size_t end = strspn(path, "/");
	int rc = 0;

	while (rc == 0 && path[end]) {
		size_t cut = end + strcspn(path + end, "/");

		end = cut + strspn(path + cut, "/");
		partial[cut] = '\0';
		if (mkdir(partial, path[end] ? 0755 : 0700) < 0 && errno != EEXIST)
			rc = state_file_fail("create the state directory", path, err);
		partial[cut] = path[cut];
	}
	free(partial);
	return rc;
}

/* The kernel releases a flock() when the process ends, so a crash leaves no stale lock. */
static int take_lock(const char *directory, struct error *err)
{
	char *path = xasprintf("%s/weft.lock", directory);
	int rc = state_file_open(path, err), fd = rc;

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno == EWOULDBLOCK)
			rc = error_set(err, -EBUSY,
				       "the state directory %s is in use by another weftd; "
				       "stop that one first, or run one instance for each port",
				       directory);
		else
			rc = state_file_fail("lock", path, err);
		close(fd);
	}
	free(path);
	return rc;
}

int state_directory_open(struct state_directory *directory, const char *path, struct error *err)
{
	int rc = make_directories(path, err);

	if (rc < 0)
		return rc;
	directory->path = realpath(path, NULL);
	if (!directory->path)
		return state_file_fail("find the state directory", path, err);
	directory->lock_fd = take_lock(directory->path, err);
	if (directory->lock_fd >= 0)
		return 0;
	free(directory->path);
	return directory->lock_fd;
}

void state_directory_close(struct state_directory *directory)
{
	close(directory->lock_fd);
	free(directory->path);
}

int state_directory_edit(const char *path,
			 int (*edit)(const char *directory, void *context, struct error *err),
			 void *context, struct error *err)
{
	struct state_directory directory;
	struct stat status;
	/*
	 * The files have mode 0600, so a daemon that runs as another user could not read files made
	 * by root.
	 */
	bool acts_as_owner = !geteuid() && stat(path, &status) == 0 && status.st_uid;

	if (acts_as_owner && seteuid(status.st_uid) < 0)
		return error_set(err, -EPERM, "cannot act as the owner of %s: %s", path,
				 strerror(errno));

	int rc = state_directory_open(&directory, path, err);

	if (rc == -EBUSY)
		error_format(err, "a weftd is using %s; stop it first", path);
	if (rc == 0) {
		rc = edit(directory.path, context, err);
		state_directory_close(&directory);
	}
	if (acts_as_owner && seteuid(0) < 0)
		abort();
	return rc;
}
