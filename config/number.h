/* Numbers as the configuration files spell them. Each reader leaves `value` alone on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

enum { GUID_DIGITS = 16 };

/* Decimal with no leading zero, or hexadecimal after 0x. */
bool number_read(const char *text, uint64_t *value);
/* The same. Returns 0, or -EINVAL with a phrase that completes "expected ...". */
int number_read_within(const char *text, uint32_t min, uint32_t max, uint32_t *value,
		       struct error *expected);
/* Fewer than all 16 digits need 0x, or they might be meant as decimal. */
bool number_read_hex64(const char *text, size_t fewest_digits, uint64_t *value);
