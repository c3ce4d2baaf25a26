/*
 * Parses the counts and durations in a command's arguments. Each function returns false for invalid
 * text. The numbers in configuration files are parsed by config/number.h.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Accepts a decimal number of at most `max`. */
bool text_to_number(const char *text, uint64_t max, uint64_t *number);
/* Accepts a duration such as "90s", "15m", "1h", "7d" or "2w", below 2^32 seconds. */
bool text_to_seconds(const char *text, uint64_t *seconds);
