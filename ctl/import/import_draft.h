/*
 * A weft.yaml in the making: what OpenSM's file says, what has been written, and the notes. Nothing
 * here returns a failure. The first is kept, and the caller then discards the whole draft.
 */
#pragma once

#include <stdio.h>

#include "config/config.h"
#include "config/opensm/engine_alias.h"
#include "config/opensm/opensm_conf.h"

struct note {
	size_t line, order; /* The line is in opensm.conf, or else SIZE_MAX. */
	char *text;
};

struct draft {
	struct opensm_conf conf;
	struct config *config; /* What the YAML so far loads to, but for its sections. */
	FILE *yaml;
	struct note *notes;
	size_t note_count, note_capacity;
	bool has_failed;
	struct error failure;

	bool has_keys, has_qos, shows_nvidia;
	const struct engine_alias *engine; /* OpenSM's; NULL if it names none. */
	struct policy *partitions; /* NULL if there is no file, or it could not be read. */
};

#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))

/* A line for standard error, which is made plain text. `line` is 0 for the file as a whole. */
PRINTF_LIKE(4)
void draft_note_at(struct draft *draft, const char *path, size_t line, const char *format, ...);
/* These two start with the place and name of a setting, which need not be in the file. */
PRINTF_LIKE(3) void draft_note(struct draft *draft, const char *name, const char *format, ...);
PRINTF_LIKE(3) void draft_refuse(struct draft *draft, const char *name, const char *format, ...);
PRINTF_LIKE(2) void draft_fail(struct draft *draft, const char *format, ...);

/* Those on a line of opensm.conf come first, in its order. */
void draft_print_notes(struct draft *draft, FILE *out);
/* Leaves `yaml` alone. */
void draft_release(struct draft *draft);

/* Each of these marks the setting as dealt with, and refuses a value of the wrong kind. */

/* NULL if it is absent or "(null)". */
const char *draft_text(struct draft *draft, const char *name);
uint64_t draft_number(struct draft *draft, const char *name, uint64_t absent, uint64_t max);
bool draft_bool(struct draft *draft, const char *name, bool absent);
/* Absolute, for the caller to free. NULL as draft_text(), or if it is empty. */
char *draft_path(struct draft *draft, const char *name);

/*
 * Where OpenSM would look for `file` by default, if it is there. The caller frees it. `name` is the
 * setting that would have named it.
 */
char *draft_default_path(struct draft *draft, const char *name, const char *file);
/* False too if we may not look: a file that might be there must not be forgotten. */
bool path_is_missing(const char *path);
/* From the working directory. The caller frees it. */
char *path_absolute(const char *path);

/* True too if there is a partitions file that could not be read. */
bool draft_partitions_may_have_sl(const struct draft *draft);

/* Writes weft's `key`, unless that is its default. A value that weftd would refuse is refused. */
PRINTF_LIKE(4)
void draft_put(struct draft *draft, const char *name, const char *key, const char *format, ...);
