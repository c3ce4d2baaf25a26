/* Splits an opensm.conf into names and values, as OpenSM does. ctl/import/ interprets them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

enum { OPENSM_CONF_MAX_LINES = 4096 };

struct opensm_setting {
	char *name;
	char *value; /* Without quotes; NULL for "(null)". */
	size_t line;
	bool is_taken; /* The caller sets this on each setting that it has handled. */
};

struct opensm_conf {
	const char *path;
	/* In the file's order. If a name is repeated, only its last line is kept. */
	struct opensm_setting *settings;
	size_t count, capacity, line_count;
};

/*
 * `conf` must start zeroed. It keeps the pointer `path`, and the caller releases it even on
 * failure. Returns 0, or a negative errno with the path, line and cause in `err`.
 */
int opensm_conf_read(const char *path, struct opensm_conf *conf, struct error *err);
void opensm_conf_release(struct opensm_conf *conf);
/* Names are case-sensitive, as in OpenSM. Returns NULL if the file lacks the setting. */
struct opensm_setting *opensm_conf_find(const struct opensm_conf *conf, const char *name);

/* Reads a decimal, octal or hexadecimal number at `*text`, and advances `*text` past it. */
bool opensm_number_take(const char **text, uint64_t *value);
/* Reads a text that holds only such a number. Returns false for NULL. */
bool opensm_number_read(const char *text, uint64_t *value);
