/*
 * Patterns for node names, which match in either case. Brackets are a Slurm hostlist, so
 * gpu[08-10,12] is gpu08, gpu09, gpu10 and gpu12. As in a shell, * is any text, ? any character,
 * [a-c] one of those letters, and \ makes the next character plain.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"

#define NAME_PATTERN_SPECIALS "*?[\\"

/*
 * Returns 0, or -EINVAL for a pattern that is malformed or could mean two things. The cause does
 * not quote the pattern.
 */
int name_pattern_check(const char *pattern, struct error *err);
/* Whether a checked pattern matches `name` or its first word, since names are often "HOST DEVICE".
 */
bool name_pattern_matches(const char *pattern, const char *name);
