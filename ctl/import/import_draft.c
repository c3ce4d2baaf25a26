#include "ctl/import/import_draft.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/option_value.h"
#include "config/quote.h"
#include "config/yaml_file.h"
#include "ctl/table.h"
#include "routing/router.h"
#include "util/alloc.h"

/* Sets `text`, which the caller frees, from the arguments after `format`. */
#define FORMAT_REST(text, format)                            \
	do {                                                 \
		va_list rest_;                               \
		va_start(rest_, format);                     \
		if (vasprintf(&(text), (format), rest_) < 0) \
			abort();                             \
		va_end(rest_);                               \
	} while (0)

/* Notes */

void draft_note_at(struct draft *draft, const char *path, size_t line, const char *format, ...)
{
	char *text;

	FORMAT_REST(text, format);
	GROW(draft->notes, draft->note_capacity, draft->note_count + 1);
	draft->notes[draft->note_count] = (struct note){
		.line = line && path == draft->conf.path ? line : SIZE_MAX,
		.order = draft->note_count,
		.text = line ? xasprintf("%s:%zu: %s", path, line, text)
			     : xasprintf("%s: %s", path, text),
	};
	draft->note_count++;
	free(text);
}

static int compare_notes(const void *left, const void *right)
{
	const struct note *a = left, *b = right;

	if (a->line != b->line)
		return a->line < b->line ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

void draft_print_notes(struct draft *draft, FILE *out)
{
	if (draft->note_count)
		qsort(draft->notes, draft->note_count, sizeof(*draft->notes), compare_notes);
	for (size_t i = 0; i < draft->note_count; i++) {
		text_print(out, draft->notes[i].text);
		fputc('\n', out);
	}
}

static size_t line_of(const struct draft *draft, const char *name)
{
	const struct opensm_setting *setting = opensm_conf_find(&draft->conf, name);

	return setting ? setting->line : 0;
}

void draft_note(struct draft *draft, const char *name, const char *format, ...)
{
	char *text;

	FORMAT_REST(text, format);
	draft_note_at(draft, draft->conf.path, line_of(draft, name), "%s: %s", name, text);
	free(text);
}

void draft_fail(struct draft *draft, int rc, const char *format, ...)
{
	char *text;

	FORMAT_REST(text, format);
	if (!draft->rc)
		error_format(&draft->failure, "%s", text);
	draft->rc = draft->rc ?: rc;
	free(text);
}

void draft_refuse(struct draft *draft, const char *name, const char *format, ...)
{
	size_t line = line_of(draft, name);
	char *text;

	FORMAT_REST(text, format);
	if (line)
		draft_fail(draft, -EINVAL, "%s:%zu: %s: %s", draft->conf.path, line, name, text);
	else
		draft_fail(draft, -EINVAL, "%s: %s", name, text);
	free(text);
}

/* Values */

static const struct opensm_setting *take(struct draft *draft, const char *name)
{
	for (size_t i = 0; i < draft->conf.count; i++) {
		const char *typed = draft->conf.settings[i].name;

		if (!strcasecmp(typed, name) && strcmp(typed, name) != 0)
			draft_refuse(draft, typed,
				     "OpenSM ignores this; write it in lower case, or remove it");
	}

	struct opensm_setting *setting = opensm_conf_find(&draft->conf, name);

	if (setting)
		setting->is_taken = true;
	return setting;
}

const char *draft_text(struct draft *draft, const char *name)
{
	const struct opensm_setting *setting = take(draft, name);

	return setting ? setting->value : NULL;
}

/*
 * A bad number is refused, since OpenSM's releases read it differently. The message does not quote
 * it, as it may be a key.
 */
uint64_t draft_number(struct draft *draft, const char *name, uint64_t absent, uint64_t max)
{
	const struct opensm_setting *setting = take(draft, name);
	uint64_t number;

	if (!setting)
		return absent;
	if (opensm_number_read(setting->value, &number) && number <= max)
		return number;
	if (max == UINT64_MAX)
		draft_refuse(draft, name,
			     "expected 0x and up to 16 hexadecimal digits, or a decimal number");
	else
		draft_refuse(draft, name, "expected a whole number from 0 to %" PRIu64, max);
	return absent;
}

bool draft_bool(struct draft *draft, const char *name, bool absent)
{
	static const char *const denials[] = { "false", "no", "off", "0" };
	const char *text = draft_text(draft, name);

	if (!text || !strcmp(text, "TRUE"))
		return text || absent;
	for (size_t i = 0; i < ARRAY_SIZE(denials); i++)
		if (!strcasecmp(text, denials[i]))
			return false;
	draft_refuse(draft, name, "OpenSM takes %s for FALSE; write TRUE or FALSE",
		     quote(text).text);
	return false;
}

/* Files */

bool path_is_missing(const char *path)
{
	struct stat status;

	return lstat(path, &status) < 0 && errno != EACCES;
}

static char *path_in(const char *directory, const char *path)
{
	char *real = realpath(directory, NULL);
	char *whole = xasprintf("%s/%s", real ?: directory, path);

	free(real);
	return whole;
}

char *path_absolute(const char *path)
{
	return *path == '/' ? xstrdup(path) : path_in(".", path);
}

static char *path_beside_conf(const struct draft *draft, const char *path)
{
	char *copy = xstrdup(draft->conf.path), *whole = path_in(dirname(copy), path);

	free(copy);
	return whole;
}

/*
 * OpenSM resolves a relative path from its working directory, which we cannot know. So look beside
 * opensm.conf first, and then in weftctl's working directory.
 */
char *draft_path(struct draft *draft, const char *name)
{
	const char *path = draft_text(draft, name);

	if (!path || !*path)
		return NULL;
	if (*path == '/')
		return xstrdup(path);

	char *beside = path_beside_conf(draft, path);

	if (!path_is_missing(beside) || path_is_missing(path))
		return beside;
	free(beside);
	return path_absolute(path);
}

static bool are_one_file(const char *a, const char *b)
{
	struct stat of_a, of_b;

	return stat(a, &of_a) == 0 && stat(b, &of_b) == 0 && of_a.st_dev == of_b.st_dev &&
	       of_a.st_ino == of_b.st_ino;
}

/*
 * A build of OpenSM keeps opensm.conf and its other files in one directory, so that directory is
 * searched first.
 */
char *draft_default_path(struct draft *draft, const char *name, const char *file)
{
	static const char *const prefixes[] = { NULL, "/etc/opensm/", "/etc/rdma/",
						"/usr/local/etc/opensm/", "/etc/ofa/opensm-" };
	char *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		char *path =
			i ? xasprintf("%s%s", prefixes[i], file) : path_beside_conf(draft, file);

		if (!found && !path_is_missing(path)) {
			found = xstrdup(path);
			draft_note(draft, name, "not set, so OpenSM's default is taken: %s", path);
		} else if (found && !path_is_missing(path) && !are_one_file(found, path)) {
			draft_note(draft, name, "%s exists too; if OpenSM reads that one, name it",
				   path);
		}
		free(path);
	}
	return found;
}

/* The result */

void draft_release(struct draft *draft)
{
	for (size_t i = 0; i < draft->note_count; i++)
		free(draft->notes[i].text);
	free(draft->notes);
	opensm_conf_release(&draft->conf);
	policy_put(draft->partitions);
	config_destroy(draft->config);
}

bool draft_partitions_may_have_sl(const struct draft *draft)
{
	for (size_t i = 0; draft->partitions && i < draft->partitions->count; i++)
		if (draft->partitions->partitions[i].sl)
			return true;
	return false;
}

void draft_put(struct draft *draft, const char *name, const char *key, const char *format, ...)
{
	const struct option_spec *option = option_find(key);
	struct error err;
	char *text;

	FORMAT_REST(text, format);
	if (option_value_parse(draft->config, option, text, router_engine_names(), &err) < 0)
		draft_refuse(draft, name, "%s", err.text);
	else if (strcmp(text, option->initial ?: router_engine_names()[0]) != 0)
		yaml_file_write_pair(draft->yaml, key, text);
	free(text);
}
