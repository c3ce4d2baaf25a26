/* How weftd and weftctl spell an instance, which is named after its port. */
#pragma once

#define DEFAULT_SOCKET "/run/weft/weftd.sock"

/* An instance's socket is this, its name, and then that; as its unit is weftd@NAME.service. */
#define INSTANCE_SOCKET_PREFIX "weftd@"
#define SOCKET_SUFFIX ".sock"

/* The port that an instance's name stands for, which the caller frees. */
char *instance_port(const char *name);
