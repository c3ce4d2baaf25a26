#include "util/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "util/alloc.h"

void text_escape(char *out, size_t size, const void *raw, size_t length)
{
	const uint8_t *bytes = raw;
	size_t used = 0;

	for (size_t i = 0; i < length && bytes[i]; i++) {
		size_t width = bytes[i] >= ' ' && bytes[i] <= '~' ? 1 : 4;

		if (used + width >= size)
			break;
		if (width == 1)
			out[used] = (char)bytes[i];
		else
			snprintf(out + used, size - used, "\\x%02x", bytes[i]);
		used += width;
	}
	out[used] = '\0';
}

char *printable_copy(const char *text)
{
	size_t length = strlen(text), size = 4 * length + 1;
	char *printable = xcalloc(size, 1);

	text_escape(printable, size, text, length);
	return printable;
}

bool text_is_printable(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}
