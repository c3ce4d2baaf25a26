/* The emulated host that this process runs on, and its files. Failures are negative errnos. */
#pragma once

#include <stdbool.h>

struct host_path {
	char text[256];
};

/* Whether `path` is one of InfiniBand's under /sys/class or /dev. Gives it in its plain form. */
bool host_owns(const char *path, struct host_path *plain);
/* Returns an entry_kind. `*contents`, unless NULL, gets a descriptor for the caller to close. */
int host_lookup(const struct host_path *path, int *contents);
/* As open(2). */
int host_open(const struct host_path *path, int flags);
/* Whether a socket is an open umad or issm device, whichever process opened it. */
bool host_is_device(int fd);
/* Says so on standard error, once. */
void host_report_server_gone(void);
