/* The state directory, which is private and belongs to one daemon at a time. */
#pragma once

#include <errno.h>
#include <string.h>

#include "util/error.h"

struct state_directory {
	char *path; /* Absolute, and through no symbolic link. */
	int lock_fd;
};

/* Creates and locks it, and leaves other files in it alone. Returns 0 or a negative errno. */
int state_directory_open(struct state_directory *directory, const char *path, struct error *err);
void state_directory_close(struct state_directory *directory);

/*
 * For a tool: calls `edit` with the directory's real path, while it is locked, and as its owner.
 * Returns what that does, or a negative errno if a daemon is using the directory.
 */
int state_directory_edit(const char *path,
			 int (*edit)(const char *directory, void *context, struct error *err),
			 void *context, struct error *err);

/* Creates or opens a regular file that only we may read. A descriptor, or a negative errno. */
int state_file_open(const char *path, struct error *err);

/* Says what errno does, and returns -EIO. */
static inline int state_file_fail(const char *action, const char *path, struct error *err)
{
	return error_set(err, -EIO, "cannot %s %s: %s", action, path, strerror(errno));
}
