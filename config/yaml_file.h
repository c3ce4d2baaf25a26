/* The YAML in a configuration file: one mapping, as a tree. Knows no key. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/error.h"

enum { YAML_FILE_MAX_DEPTH = 8, YAML_FILE_MAX_NODES = 1024 * 1024 };

enum yaml_shape { SHAPE_MAPPING, SHAPE_LIST, SHAPE_TEXT, SHAPE_NULL };

struct yaml_item {
	const char *path;
	char *text; /* "" for a null; NULL for a list or a mapping. */
	/* In the file's order, duplicates included. A mapping has key, value, key, value... */
	struct yaml_item *children;
	size_t count, capacity;
	uint32_t line, column; /* From 1. */
	enum yaml_shape shape;
};

/*
 * `root` starts zeroed, and keeps `path`. Returns 0, or a negative errno with the path, place and
 * cause in `err`: -ENOENT only if nothing at all is at `path`. The caller releases it either way.
 */
int yaml_file_read(const char *path, struct yaml_item *root, struct error *err);
void yaml_item_release(struct yaml_item *item);

/* Writes one line, quoted as needed, from UTF-8. A failure shows in ferror(out). */
void yaml_file_write_pair(FILE *out, const char *key, const char *value);
