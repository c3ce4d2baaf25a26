/* What somebody typed, made safe and short enough for a message. */
#pragma once

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"

enum { QUOTED_BYTES_MAX = 60 };

struct quoted {
	char text[4 * QUOTED_BYTES_MAX + sizeof("\"...\"")];
};

/* Stops at the first digit at or after `secret`, which points into `typed`, or to its end. */
static inline struct quoted quote_hiding(const char *typed, const char *secret)
{
	size_t shown = secret - typed + strcspn(secret, "0123456789");
	char escaped[4 * QUOTED_BYTES_MAX + 1];
	struct quoted quoted;

	shown = MIN(shown, QUOTED_BYTES_MAX);
	text_escape(escaped, sizeof(escaped), typed, shown);
	snprintf(quoted.text, sizeof(quoted.text), "\"%s%s\"", escaped, typed[shown] ? "..." : "");
	return quoted;
}

/* For use as an argument: `quote(typed).text`. Hides a key that strayed into the text. */
static inline struct quoted quote(const char *typed)
{
	const char *end = typed + strlen(typed);
	const char *m_key = strcasestr(typed, "m_key") ?: end;
	const char *sa_key = strcasestr(typed, "sa_key") ?: end;

	return quote_hiding(typed, MIN(m_key, sa_key));
}

/* For what stands where a setting's name should: it may be a misspelt line that holds a key. */
static inline struct quoted quote_name(const char *typed)
{
	return quote_hiding(typed, typed);
}
