/*
 * Asks the server about the files of the emulated host that this process runs on. Failures are
 * negative errnos.
 */
#pragma once

#include <stdbool.h>

struct host_path {
	char text[256];
};

/*
 * Whether `path` is under /sys/class/infiniband* or /dev/infiniband. If so, `plain` is the path
 * without empty, "." and ".." components.
 */
bool host_owns(const char *path, struct host_path *plain);
/* Returns an entry_kind. Unless `contents` is NULL, it gets a descriptor that the caller closes. */
int host_lookup(const struct host_path *path, int *contents);
/* Opens an emulated file, with the flags of open(2). */
int host_open(const struct host_path *path, int flags);
/* Whether a socket is an open umad or issm device, whichever process opened it. */
bool host_is_device(int fd);
/* Prints on standard error that the server has gone, but only the first time. */
void host_report_server_gone(void);
