/*
 * Parses the numbers in configuration files. On failure, each function leaves `*value` unchanged.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

enum { GUID_DIGITS = 16 };

/* Accepts decimal with no leading zero, or hexadecimal after 0x. */
bool number_read(const char *text, uint64_t *value);
/*
 * Like number_read(), with a range. Returns 0, or -EINVAL with a phrase in `expected` that
 * completes the sentence "expected ...".
 */
int number_read_within(const char *text, uint32_t min, uint32_t max, uint32_t *value,
		       struct error *expected);
/*
 * Accepts a hexadecimal number of `fewest_digits` to 16 digits, such as a GUID. The 0x may be left
 * out only if all 16 digits are given, because a shorter number might be meant as decimal.
 */
bool number_read_hex64(const char *text, size_t fewest_digits, uint64_t *value);
