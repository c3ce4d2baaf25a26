/*
 * The names of instances and their sockets, on which weftd and weftctl must agree. An instance is
 * one of several daemons on a host, and is named after its port.
 */
#pragma once

#define DEFAULT_SOCKET "/run/weft/weftd.sock"

/* The socket of the unit weftd@NAME.service is weftd@NAME.sock. */
#define INSTANCE_SOCKET_PREFIX "weftd@"
#define SOCKET_SUFFIX ".sock"

/*
 * Returns the port that an instance name stands for, without systemd's escapes. The caller frees
 * it.
 */
char *instance_port(const char *name);
