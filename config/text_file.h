/* A configuration file in memory, and its lines. */
#pragma once

#include <stddef.h>

#include "util/error.h"

#define UTF8_BOM "\xef\xbb\xbf"

enum { TEXT_FILE_MAX_BYTES = 16 * 1024 * 1024 };

/*
 * The caller frees `*bytes`, which is followed by a NUL, and is NULL on failure. Returns 0, or a
 * negative errno with the path and cause in `err`: -ENOENT only if nothing at all is at `path`.
 */
int text_file_read(const char *path, char **bytes, size_t *size, struct error *err);

/* The same with another limit, of whole MiB. */
int text_file_read_within(const char *path, size_t max_bytes, char **bytes, size_t *size,
			  struct error *err);

/* May change `line`. Returns 0, or a negative errno with the cause, but not the place. */
typedef int text_line_reader(void *context, char *line, size_t number, struct error *err);

/*
 * Hands over each line that holds more than a "#" comment, trimmed and without the comment, until
 * one fails. Returns 0, or a negative errno with the path, line and cause in `err`.
 */
int text_file_read_lines(const char *path, text_line_reader *reader, void *context,
			 struct error *err);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
