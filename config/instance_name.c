#include "config/instance_name.h"

#include <string.h>

#include "util/alloc.h"

/* The dash is the only character allowed in a port's name that systemd-escape changes. */
static const char escaped_dash[] = "\\x2d";

char *instance_port(const char *name)
{
	char *port = xstrdup(name);

	for (char *at = port; (at = strstr(at, escaped_dash));) {
		const char *rest = at + strlen(escaped_dash);

		*at++ = '-';
		memmove(at, rest, strlen(rest) + 1);
	}
	return port;
}
