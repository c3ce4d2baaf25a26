/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#define assert_contains(text, part)                                               \
	do {                                                                      \
		const char *text_ = (text), *part_ = (part);                      \
		if (!strstr(text_, part_))                                        \
			fail_msg("\"%s\" does not contain \"%s\"", text_, part_); \
	} while (0)
