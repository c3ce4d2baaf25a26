/* What somebody typed, made safe and short enough for a message. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "util/text.h"

enum { QUOTED_BYTES_MAX = 60 };

struct quoted {
	char text[4 * QUOTED_BYTES_MAX + sizeof("\"...\"")];
};

/* For use as an argument: `quote(typed).text`. */
static inline struct quoted quote(const char *typed)
{
	char escaped[4 * QUOTED_BYTES_MAX + 1];
	struct quoted quoted;

	text_escape(escaped, sizeof(escaped), typed, QUOTED_BYTES_MAX);
	snprintf(quoted.text, sizeof(quoted.text), "\"%s%s\"", escaped,
		 strlen(typed) > QUOTED_BYTES_MAX ? "..." : "");
	return quoted;
}
