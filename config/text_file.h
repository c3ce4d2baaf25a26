/* Reads a configuration file into memory, either whole or line by line. */
#pragma once

#include <stddef.h>

#include "util/error.h"

#define UTF8_BOM "\xef\xbb\xbf"

enum { TEXT_FILE_MAX_BYTES = 16 * 1024 * 1024 };

/*
 * Reads the whole file. The caller frees `*bytes`, which has a NUL appended, and is NULL on
 * failure. Returns 0, or a negative errno with the path and cause in `err`. The result is -ENOENT
 * only if nothing exists at `path`, and so not for a dangling symbolic link.
 */
int text_file_read(const char *path, char **bytes, size_t *size, struct error *err);

/* Like text_file_read(), with another size limit, which must be a whole number of MiB. */
int text_file_read_within(const char *path, size_t max_bytes, char **bytes, size_t *size,
			  struct error *err);

/*
 * May modify `line`. Returns 0, or a negative errno with the cause; the caller adds file and line.
 */
typedef int text_line_reader(void *context, char *line, size_t number, struct error *err);

/*
 * Calls `reader` for each line, with its "#" comment and surrounding white space removed. Lines
 * that are then empty are skipped. Stops at the first failure. Returns 0, or a negative errno with
 * the path, line and cause in `err`.
 */
int text_file_read_lines(const char *path, text_line_reader *reader, void *context,
			 struct error *err);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
