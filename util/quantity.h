/* Numbers as users type them. Each returns false for any other text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal, and at most `max`. */
bool text_to_number(const char *text, uint64_t max, uint64_t *number);
/* "90s", "15m", "1h", "7d" or "2w", and at most 2^32 seconds. */
bool text_to_seconds(const char *text, uint64_t *seconds);
