/*
 * No note quotes a setting's value, except for a file's path, since a value may be a key or a
 * password.
 */
#include "ctl/import/import_rest.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/quote.h"
#include "ctl/import/import_topics.h"
#include "util/alloc.h"

struct entry {
	const struct topic *topic; /* NULL if the setting is unknown. */
	const char *values; /* The values that need no note. They end at a space. */
	bool is_nvidia;
};

static const char *find_values(const char *words, const char *name)
{
	size_t length = strlen(name);

	for (; *words; words += strspn(words, " ")) {
		if (strcspn(words, "=") == length && !strncmp(words, name, length))
			return words + length + 1;
		words += strcspn(words, " ");
	}
	return NULL;
}

static struct entry find_entry(const char *name)
{
	for (const struct topic *topic = import_topics; topic->meaning; topic++) {
		const char *upstream = find_values(topic->upstream, name);
		const char *nvidia = find_values(topic->nvidia, name);

		if (upstream || nvidia)
			return (struct entry){ topic, upstream ?: nvidia, !upstream };
	}
	return (struct entry){ 0 };
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static bool matches(const char *value, const char *quiet)
{
	uint64_t a, b;

	if (!strcmp(quiet, "TRUE") || !strcmp(quiet, "FALSE"))
		return !strcmp(value, "TRUE") == !strcmp(quiet, "TRUE");
	if (*quiet == '@')
		return quiet[1] && ends_with(value, quiet + 1) && path_is_missing(value);
	/* Some congestion control settings have an SL before the number, which is skipped. */
	if (opensm_number_read(quiet, &a) && opensm_number_read(strpbrk(value, " \t") ?: value, &b))
		return a == b;
	return !strcmp(quiet, "*") || !strcmp(quiet, value);
}

static bool needs_note(const struct opensm_setting *setting, const char *values)
{
	char *copy = xasprintf("%.*s", (int)strcspn(values, " "), values), *rest = copy;
	bool is_quiet = !setting->value || !*setting->value;

	while (!is_quiet && rest)
		is_quiet = matches(setting->value, strsep(&rest, "|"));
	free(copy);
	return !is_quiet;
}

static void note_known(struct draft *draft, const struct opensm_setting *setting,
		       struct entry entry)
{
	char *path = *entry.values == '@' ? draft_path(draft, setting->name) : NULL;

	if (path && path_is_missing(path))
		draft_note(draft, setting->name, "not honoured: %s (and %s cannot be found)",
			   entry.topic->meaning, path);
	else
		draft_note(draft, setting->name, "not honoured: %s", entry.topic->meaning);
	free(path);
}

/*
 * An unknown name may hold a key: "m_key=0x12" is one word to OpenSM, and so is a key alone on a
 * line. Such a name is cut off before its first digit.
 */
static struct quoted quote_unknown(const char *name)
{
	size_t digits = 0;

	for (const char *c = name; *c; c++)
		digits += isdigit((unsigned char)*c) != 0;
	return digits > 1 || strcasestr(name, "0x") ? quote_name(name) : quote(name);
}

/* Returns whether the setting is known. */
static bool consider(struct draft *draft, const struct opensm_setting *setting)
{
	struct entry entry = find_entry(setting->name);

	draft->shows_nvidia |= entry.is_nvidia;
	if (setting->is_taken)
		return true;
	if (entry.topic && needs_note(setting, entry.values))
		note_known(draft, setting, entry);
	else if (!entry.topic && setting->value)
		draft_note_at(draft, draft->conf.path, setting->line,
			      "%s is no setting that weft knows, and is left out%s",
			      quote_unknown(setting->name).text,
			      strpbrk(setting->name, "=:") ? "; OpenSM too wants NAME VALUE" : "");
	return entry.topic;
}

static void note_nvidia(struct draft *draft)
{
	const struct opensm_setting *plugins = opensm_conf_find(&draft->conf, "event_plugin_name");

	/*
	 * Older releases of NVIDIA's OpenSM do adaptive routing with the plug-in armgr, and not
	 * with an engine.
	 */
	draft->shows_nvidia |= plugins && plugins->value && strstr(plugins->value, "armgr");
	if (draft->shows_nvidia)
		draft_note_at(
			draft, draft->conf.path, 0,
			"weft does not provide adaptive routing, SHARP or virtual ports. "
			"Adaptive routing must be turned off before the handover, since tables "
			"left in the switches may override weft's: choose an engine without it, "
			"set ar_mode and shield_mode to 0, and restart OpenSM");
}

void import_rest(struct draft *draft)
{
	bool knows_any = false;

	for (size_t i = 0; i < draft->conf.count; i++)
		knows_any |= consider(draft, &draft->conf.settings[i]);
	if (draft->conf.count && !knows_any)
		draft_fail(draft, -EINVAL,
			   "%s:%zu: this is no opensm.conf: no line has one of its settings, as in "
			   "\"sm_priority 5\"",
			   draft->conf.path, draft->conf.settings[0].line);
	if (!draft->conf.count)
		draft_note_at(draft, draft->conf.path, 0,
			      "the file has no settings; is it the one that OpenSM reads?");
	note_nvidia(draft);
}
