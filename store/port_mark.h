/*
 * The file `port` in a state directory, which says whose state it is. The GUID identifies the port.
 * The name is the one that the port last had, which a replacement adapter inherits.
 */
#pragma once

#include <stdint.h>

#define PORT_MARK_FILE "port"

struct port_mark {
	char name[64]; /* "mlx5_0:1" */
	uint64_t guid;
};

/* Returns a zeroed mark if the directory has none that can be read. */
struct port_mark port_mark_read(const char *directory);
/* Returns the text of PORT_MARK_FILE, which the caller frees. */
char *port_mark_encode(const struct port_mark *mark);
