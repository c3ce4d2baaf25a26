/*
 * Parses a YAML file that holds one mapping into a tree. This module knows the syntax only;
 * yaml_fields.h gives the keys their meaning.
 */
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
	/* In the file's order, duplicates included. In a mapping, keys and values alternate. */
	struct yaml_item *children;
	size_t count, capacity;
	uint32_t line, column; /* Both count from 1. */
	enum yaml_shape shape;
};

/*
 * `root` must start zeroed. The tree keeps the pointer `path`, and the caller releases the tree
 * even on failure. Returns 0, or a negative errno with the path, line, column and cause in `err`.
 * The result is -ENOENT only if nothing exists at `path`.
 */
int yaml_file_read(const char *path, struct yaml_item *root, struct error *err);
void yaml_item_release(struct yaml_item *item);

/* Writes "key: value" from UTF-8 text, with quotes if needed. Check ferror(out) for failure. */
void yaml_file_write_pair(FILE *out, const char *key, const char *value);
