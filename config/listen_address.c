#include "config/listen_address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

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
