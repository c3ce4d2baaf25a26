/* The settings in an opensm.conf, split as OpenSM splits them. Knows no setting's meaning. */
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
	bool is_taken; /* For the caller to mark what it has dealt with. */
};

struct opensm_conf {
	const char *path;
	struct opensm_setting *settings; /* In the file's order. Of several lines, the last. */
	size_t count, capacity, line_count;
};

/*
 * `conf` starts zeroed, and keeps `path`. Returns 0, or a negative errno with the path, line and
 * cause in `err`. The caller releases it either way.
 */
int opensm_conf_read(const char *path, struct opensm_conf *conf, struct error *err);
void opensm_conf_release(struct opensm_conf *conf);
/* Letter case counts, as it does to OpenSM. NULL if there is none. */
struct opensm_setting *opensm_conf_find(const struct opensm_conf *conf, const char *name);

/* Reads the number, in C's three bases, that `*text` starts with, and moves past it. */
bool opensm_number_take(const char **text, uint64_t *value);
/* The same, for a text that holds nothing else. Accepts NULL, which is no number. */
bool opensm_number_read(const char *text, uint64_t *value);
