/* Text that somebody else chose, made safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Copies `raw` up to its first NUL or `length` bytes, as printable ASCII: any other byte becomes
 * \xNN. The result always ends in a NUL, and is whole if `size` exceeds four times `length`.
 */
void text_escape(char *out, size_t size, const void *raw, size_t length);
/* The same for a string of any length. The caller frees the result. */
char *printable_copy(const char *text);
bool text_is_printable(const char *text);
