/*
 * Creates and locks the state directory. Only its owner may read it, and only one process at a time
 * may use it.
 */
#pragma once

#include <errno.h>
#include <string.h>

#include "util/error.h"

struct state_directory {
	char *path; /* An absolute path with no symbolic link in it. */
	int lock_fd;
};

/*
 * Creates the directory if necessary, and locks it. Returns 0, -EBUSY if another process holds the
 * lock, or another negative errno.
 */
int state_directory_open(struct state_directory *directory, const char *path, struct error *err);
void state_directory_close(struct state_directory *directory);

/*
 * For weftctl: locks the directory, and calls `edit` with its real path. If we are root, `edit`
 * runs as the directory's owner. Returns the result of `edit`, or a negative errno if the directory
 * cannot be locked.
 */
int state_directory_edit(const char *path,
			 int (*edit)(const char *directory, void *context, struct error *err),
			 void *context, struct error *err);

/*
 * Creates or opens a regular file that only its owner may read. Returns a descriptor, or a negative
 * errno.
 */
int state_file_open(const char *path, struct error *err);

/*
 * Puts the failed action and errno's text into `err`. Returns -EACCES if permission was denied, and
 * otherwise -EIO, because callers give -ENOENT, -EEXIST and -EBUSY meanings of their own.
 */
static inline int state_file_fail(const char *action, const char *path, struct error *err)
{
	int rc = errno == EACCES || errno == EPERM || errno == EROFS ? -EACCES : -EIO;

	return error_set(err, rc, "cannot %s %s: %s", action, path, strerror(errno));
}
