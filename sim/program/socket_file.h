/* The path of the server's unix socket, and the creation of that socket. */
#pragma once

#include "util/error.h"

/*
 * Returns an absolute path, which the caller frees: `given`, or else WEFTSIM_SOCKET, or else a
 * default in a private directory that this call creates. Returns NULL if that directory is not
 * private.
 */
char *socket_path(const char *given, struct error *err);
/*
 * Returns a non-blocking listening socket, or a negative errno. Only the owner may connect. An
 * existing file is replaced only if it is a socket on which nobody listens.
 */
int socket_listen(const char *path, int type, struct error *err);
