#include "config/indent.h"

#include <string.h>

#include "config/text_file.h"
#include "util/alloc.h"

#define INDENT " \t-"

static const char *first_line(const char *text)
{
	return strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? text : text + strlen(UTF8_BOM);
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\r\n");
	return line + strspn(line, "\r\n");
}

const char *indent_find_tab(const char *text)
{
	for (const char *line = first_line(text); *line; line = next_line(line)) {
		const char *tab = memchr(line, '\t', strspn(line, INDENT));

		if (tab)
			return tab;
	}
	return NULL;
}

char *indent_expand(const char *text, unsigned width)
{
	size_t size = strlen(text) + 1;

	for (const char *tab = text; (tab = strchr(tab, '\t')); tab++)
		size += width;

	char *expanded = xcalloc(size, 1), *to = expanded;

	for (const char *from = first_line(text), *end; *from; from = end) {
		const char *start = to;

		for (end = from + strspn(from, INDENT); from < end; from++)
			do
				*to++ = *from == '\t' ? ' ' : *from;
			while (*from == '\t' && (to - start) % width);
		end = next_line(from);
		to = mempcpy(to, from, end - from);
	}
	return expanded;
}
