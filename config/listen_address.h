/* An address to listen on, as the configuration spells it: 127.0.0.1:9315 or [::1]:9315. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Takes no host name, since a lookup could block. */
bool listen_address_read(const char *text, union socket_address *address);
