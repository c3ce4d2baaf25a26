/* Hexadecimal numbers in the state directory's large files, where printf() is too slow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HEX_MAX_DIGITS = 16 };

/* Writes lower-case digits without leading zeros or a NUL, and returns their end. */
static inline char *hex_put(char *at, uint64_t number)
{
	for (int shift = (63 - __builtin_clzll(number | 1)) & ~3; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[number >> shift & 15];
	return at;
}

/* Reads lower-case digits, and returns their end; or NULL if there are none or too many. */
static inline const char *hex_take(const char *text, uint64_t *number)
{
	const char *at = text;

	for (*number = 0; (*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'f'); at++)
		*number = *number << 4 | (*at <= '9' ? *at - '0' : *at - 'a' + 10);
	return at == text || at - text > HEX_MAX_DIGITS ? NULL : at;
}
