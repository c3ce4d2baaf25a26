/* Where the server listens. */
#pragma once

#include "util/error.h"

/*
 * An absolute path, for the caller to free: `given`, or else the environment's, or else one in a
 * directory of the user's own, which this makes. NULL if that directory is not private.
 */
char *socket_path(const char *given, struct error *err);
/*
 * Returns a descriptor that does not block, or a negative errno. The file is the user's alone. It
 * replaces a socket that nobody listens on, and nothing else.
 */
int socket_listen(const char *path, int type, struct error *err);
