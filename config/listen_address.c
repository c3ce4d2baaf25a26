#include "config/listen_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "config/number.h"

bool listen_address_read(const char *text, union socket_address *address)
{
	const char *colon = strrchr(text, ':');
	char host[INET6_ADDRSTRLEN + sizeof("[]")];
	uint64_t port;

	if (!colon || (size_t)(colon - text) >= sizeof(host) || !number_read(colon + 1, &port) ||
	    !port || port > UINT16_MAX)
		return false;

	int length = snprintf(host, sizeof(host), "%.*s", (int)(colon - text), text);

	if (host[0] != '[' || host[length - 1] != ']') {
		address->v4 =
			(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		return inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
	}
	host[length - 1] = '\0';
	address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
	return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
}

static in_port_t *port_of(union socket_address *address)
{
	return address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port;
}

int listen_address_try(const char *text, const char *held)
{
	union socket_address address, old;

	if (!listen_address_read(text, &address))
		return -EINVAL;
	/* The caller's own socket may be what occupies the port, so only the IP address is tried.
	 */
	if (listen_address_read(held, &old) && *port_of(&old) == *port_of(&address))
		*port_of(&address) = 0;

	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), rc = 0;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &address.any,
		 address.any.sa_family == AF_INET ? sizeof(address.v4) : sizeof(address.v6)))
		rc = -errno;
	close(fd);
	return rc;
}
