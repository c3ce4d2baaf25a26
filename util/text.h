/* Escapes untrusted text, such as a NodeDescription, so that it is safe in a log or a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Copies `raw` to `out`, up to its first NUL or `length` bytes. A byte that is not printable ASCII
 * becomes \xNN. The result always ends in a NUL, and is not truncated if `size` exceeds four times
 * `length`.
 */
void text_escape(char *out, size_t size, const void *raw, size_t length);
/* Returns an escaped copy of a string of any length. The caller frees it. */
char *printable_copy(const char *text);
bool text_is_printable(const char *text);
