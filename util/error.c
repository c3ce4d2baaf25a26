#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *err, const char *format, ...)
{
	struct error next; /* Format into a copy, because one of the arguments may be err->text. */
	va_list args;

	va_start(args, format);
	vsnprintf(next.text, sizeof(next.text), format, args);
	va_end(args);
	*err = next;
}
