/* The YAML in a configuration file: one mapping of keys to single values. Knows no key. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "util/error.h"

enum { YAML_FILE_MAX_BYTES = 128 * 1024 };

struct yaml_text {
	char *text; /* "" for a null. */
	size_t line, column; /* From 1. */
};

struct yaml_pair {
	struct yaml_text key, value;
};

/* Starts zeroed. In the file's order, duplicates included. */
struct yaml_pairs {
	struct yaml_pair *list;
	size_t count, capacity;
};

/*
 * Returns 0, or a negative errno with the path, place and cause in `err`: -ENOENT only if nothing
 * at all is at `path`. The caller releases `pairs` either way.
 */
int yaml_file_read(const char *path, struct yaml_pairs *pairs, struct error *err);
void yaml_pairs_release(struct yaml_pairs *pairs);

/* Writes one line, quoted as needed, from UTF-8. A failure shows in ferror(out). */
void yaml_file_write_pair(FILE *out, const char *key, const char *value);
