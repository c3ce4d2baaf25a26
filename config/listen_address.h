/*
 * Parses the value of metrics_listen: an IP address and TCP port, as 127.0.0.1:9315 or [::1]:9315.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Accepts only a numeric address, because resolving a host name could block the daemon. */
bool listen_address_read(const char *text, union socket_address *address);
/*
 * Returns 0 if a server could listen on `text` now, or else a negative errno. `held` is the address
 * that the caller would give up first, or "".
 */
int listen_address_try(const char *text, const char *held);
