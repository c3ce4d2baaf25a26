#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *err, const char *format, ...)
{
	struct error next; /* An argument may be err->text itself. */
	va_list args;

	va_start(args, format);
	vsnprintf(next.text, sizeof(next.text), format, args);
	va_end(args);
	*err = next;
}
