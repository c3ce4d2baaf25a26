/*
 * The file `port` in a state directory, which says whose state it is. The GUID identifies the port.
 * The name is the one that the port last had, which a replacement adapter inherits.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

#define PORT_MARK_FILE "port"

struct port_mark {
	char name[64]; /* "mlx5_0:1" */
	uint64_t guid;
};

/* Returns a zeroed mark if the directory has none that can be read. */
struct port_mark port_mark_read(const char *directory);
/* Returns the text of PORT_MARK_FILE, which the caller frees. */
char *port_mark_encode(const struct port_mark *mark);
/* Returns whether `name` is the port's name, such as "mlx5_0:1", or its device's. */
bool port_mark_has_name(const struct port_mark *mark, const char *name);
/*
 * For commands that write state to `path`. A daemon goes on using the directory that its port has
 * used, so state one level above or below that would have no effect. Returns 0, or -EEXIST with the
 * right directory in `err`.
 */
int port_mark_check_place(const char *path, struct error *err);
