/*
 * Quotes a user's input for an error message. The text is escaped and shortened, and is cut off
 * before anything that might be an M_Key, SM_Key or SA key.
 */
#pragma once

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"

enum { QUOTED_BYTES_MAX = 60 };

struct quoted {
	char text[4 * QUOTED_BYTES_MAX + sizeof("\"...\"")];
};

/*
 * Cuts the text off before the first digit at or after `secret`. `secret` points into `typed`; to
 * hide nothing, point it to the end.
 */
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

/*
 * Use it as a printf argument: `quote(typed).text`. If the text contains "m_key" (as "sm_key" does)
 * or "sa_key", it is cut off before the digits that follow.
 */
static inline struct quoted quote(const char *typed)
{
	const char *end = typed + strlen(typed);
	const char *m_key = strcasestr(typed, "m_key") ?: end;
	const char *sa_key = strcasestr(typed, "sa_key") ?: end;

	return quote_hiding(typed, MIN(m_key, sa_key));
}

/*
 * Quotes text that was found in place of a setting's name. It is cut off before its first digit,
 * because the text may be a whole mistyped line that holds a key.
 */
static inline struct quoted quote_name(const char *typed)
{
	return quote_hiding(typed, typed);
}
