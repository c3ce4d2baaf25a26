#include "util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, MAX(count, 1), size));
}

void *xmemdup(const void *from, size_t count, size_t size)
{
	void *copy = xreallocarray(NULL, count, size);

	return count ? memcpy(copy, from, count * size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}

void *xgrow(void *array, size_t *capacity, size_t count, size_t size)
{
	if (array && count <= *capacity)
		return array;

	size_t old = array ? *capacity : 0;

	*capacity = MAX(count, 2 * old);
	array = xreallocarray(array, *capacity, size);
	memset((char *)array + old * size, 0, (*capacity - old) * size);
	return array;
}
