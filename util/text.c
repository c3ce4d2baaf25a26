#include "util/text.h"

#include <stdint.h>
#include <stdio.h>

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
