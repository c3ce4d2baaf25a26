#include "config/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

static bool is_made_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static const char *skip_0x(const char *text)
{
	return strncasecmp(text, "0x", 2) ? text : text + 2;
}

/* A leading zero is refused, because some programs read 010 as eight and others as ten. */
static bool looks_octal(const char *text)
{
	return text[0] == '0' && isdigit((unsigned char)text[1]);
}

bool number_read(const char *text, uint64_t *value)
{
	const char *digits = skip_0x(text);
	bool is_hex = digits != text;

	if (looks_octal(text) || !is_made_of(digits, is_hex ? HEX_DIGITS : DIGITS))
		return false;
	errno = 0;

	uint64_t number = strtoull(digits, NULL, is_hex ? 16 : 10);

	if (errno)
		return false;
	*value = number;
	return true;
}

int number_read_within(const char *text, uint32_t min, uint32_t max, uint32_t *value,
		       struct error *expected)
{
	uint64_t number;

	if (!number_read(text, &number) || number < min || number > max)
		return error_set(expected, -EINVAL, "a whole number from %u to %u%s", min, max,
				 looks_octal(text) ? ", with no leading zero" : "");
	*value = number;
	return 0;
}

bool number_read_hex64(const char *text, size_t fewest_digits, uint64_t *value)
{
	const char *digits = skip_0x(text);
	size_t count = strlen(digits);

	if (!is_made_of(digits, HEX_DIGITS) || count > GUID_DIGITS ||
	    count < (digits == text ? GUID_DIGITS : fewest_digits))
		return false;
	*value = strtoull(digits, NULL, 16);
	return true;
}
