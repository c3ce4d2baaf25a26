/*
 * Which port a state directory serves. The directories of a host's instances lie within that of
 * its plain daemon, and these marks keep a port from starting afresh in one while its partitions
 * and keys lie in another.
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

/* Zeroed if the directory has no mark that can be read. */
struct port_mark port_mark_read(const char *directory);
/* The text of PORT_MARK_FILE, for the caller to free. */
char *port_mark_encode(const struct port_mark *mark);
/*
 * Returns 0, or -EEXIST if the port with this GUID has its state not in `directory` but in another
 * of the host's: one within it or, for an instance, its parent or one beside it.
 */
int port_mark_check(const char *directory, bool is_instance, uint64_t guid, struct error *err);
