/*
 * The state of an import: OpenSM's settings, the YAML written so far, and the notes for the user.
 * No function here returns a failure. The draft records the first failure, and the caller then
 * discards the whole draft.
 */
#pragma once

#include <stdio.h>

#include "config/config.h"
#include "config/opensm/engine_alias.h"
#include "config/opensm/opensm_conf.h"

struct note {
	size_t line, order; /* `line` is in opensm.conf; it is SIZE_MAX for other notes. */
	char *text;
};

struct draft {
	struct opensm_conf conf;
	struct config *config; /* The settings written so far, without the YAML's sections. */
	FILE *yaml;
	struct note *notes;
	size_t note_count, note_capacity;
	int rc; /* The negative errno of the first failure, or 0. */
	struct error failure;

	bool has_no_partitions; /* The user says that OpenSM runs without a partitions file. */
	bool has_keys, has_qos, shows_nvidia;
	const struct engine_alias *engine; /* OpenSM's routing engine; NULL if it names none. */
	struct policy *partitions; /* NULL if there is no file. */
};

#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))

/*
 * Adds a note, which is later printed on standard error as printable ASCII. `line` is 0 for a note
 * on the whole file.
 */
PRINTF_LIKE(4)
void draft_note_at(struct draft *draft, const char *path, size_t line, const char *format, ...);
/*
 * The next two prefix the message with the setting's name, and with its line if the file has the
 * setting.
 */
PRINTF_LIKE(3) void draft_note(struct draft *draft, const char *name, const char *format, ...);
PRINTF_LIKE(3) void draft_refuse(struct draft *draft, const char *name, const char *format, ...);
PRINTF_LIKE(3) void draft_fail(struct draft *draft, int rc, const char *format, ...);

/* Prints the notes on lines of opensm.conf first, in the order of the file, and then the others. */
void draft_print_notes(struct draft *draft, FILE *out);
/* Does not close `yaml`. */
void draft_release(struct draft *draft);

/*
 * Each of the next four marks the setting as imported, and fails the draft if the value is of the
 * wrong type.
 */

/* Returns NULL if the setting is absent or "(null)". */
const char *draft_text(struct draft *draft, const char *name);
uint64_t draft_number(struct draft *draft, const char *name, uint64_t absent, uint64_t max);
bool draft_bool(struct draft *draft, const char *name, bool absent);
/* Returns an absolute path for the caller to free, or NULL if the setting is absent or empty. */
char *draft_path(struct draft *draft, const char *name);

/*
 * Searches OpenSM's default directories for `file`, and returns its path for the caller to free, or
 * NULL. `name` is the setting that would have named the file.
 */
char *draft_default_path(struct draft *draft, const char *name, const char *file);
/*
 * Returns whether nothing exists at `path`. If access is denied, the file is assumed to exist, so
 * that it is not dropped from the result.
 */
bool path_is_missing(const char *path);
/* Makes a path absolute, from the working directory. The caller frees the result. */
char *path_absolute(const char *path);

/* Returns whether a partition has an SL other than 0. */
bool draft_partitions_may_have_sl(const struct draft *draft);

/*
 * Writes weft's setting `key` for OpenSM's setting `name`, unless the value is weft's default. A
 * value that weftd would refuse fails the draft.
 */
PRINTF_LIKE(4)
void draft_put(struct draft *draft, const char *name, const char *key, const char *format, ...);
