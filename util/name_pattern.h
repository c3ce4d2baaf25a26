/*
 * Patterns for node names. Matching ignores letter case. Numbers in brackets are a Slurm hostlist,
 * so gpu[08-10,12] is gpu08, gpu09, gpu10 and gpu12. As in a shell, * is any text, ? is any
 * character, [a-c] is one of those letters, and \ escapes the next character.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"

#define NAME_PATTERN_SPECIALS "*?[\\"

/*
 * Returns 0, or -EINVAL if the pattern is malformed or ambiguous. The message does not quote the
 * pattern.
 */
int name_pattern_check(const char *pattern, struct error *err);
/*
 * Returns whether the pattern matches `name` or the first word of `name`, since a NodeDescription
 * is often "HOST DEVICE". The pattern must have passed name_pattern_check().
 */
bool name_pattern_matches(const char *pattern, const char *name);

/* One range of a hostlist. As in Slurm, its numbers are zero-padded to the width of `first`. */
struct name_range {
	unsigned long first, last;
	size_t first_width, last_width;
};

/* Checks the numbers and ranges in the brackets at `hostlist`. Returns as name_pattern_check(). */
int name_ranges_check(const char *hostlist, struct error *err);
/* `at` points to the bracket or comma before the range. Returns the position after the range. */
const char *name_range_read(const char *at, struct name_range *range);
