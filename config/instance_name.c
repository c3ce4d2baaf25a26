#include "config/instance_name.h"

#include <string.h>

#include "util/alloc.h"

/* Of the characters that a port's name may have, systemd-escape changes only this one. */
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
