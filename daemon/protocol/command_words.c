#include "daemon/protocol/command_words.h"

#include <stdlib.h>
#include <string.h>

#include "config/quote.h"
#include "util/alloc.h"
#include "util/quantity.h"

/* If the command's name is "FIRST VERB", returns the verb. Otherwise returns NULL. */
static const char *verb_after(const struct command_spec *command, const char *first)
{
	size_t length = strlen(first);

	return !strncmp(command->name, first, length) && command->name[length] == ' '
		       ? command->name + length + 1
		       : NULL;
}

static bool has_short_form(const struct command_spec *command, const char *word)
{
	return command->short_form && !strcmp(command->short_form, word);
}

bool command_starts_with(const struct command_spec *command, const char *first)
{
	return !strcmp(command->name, first) || verb_after(command, first) ||
	       has_short_form(command, first);
}

/* Writes an error that lists the verbs of `name` or, if it has none, every command. */
static void explain_unknown(const char *name, struct error *err)
{
	struct error verbs = { "" }, names = { "" };

	for (const struct command_spec *command = command_table; command->name; command++) {
		if (verb_after(command, name))
			error_format(&verbs, "%s%s%s", verbs.text, *verbs.text ? ", " : "",
				     verb_after(command, name));
		error_format(&names, "%s%s%s", names.text, *names.text ? ", " : "", command->name);
	}
	if (*verbs.text)
		error_format(err, "%s takes one of: %s", name, verbs.text);
	else
		error_format(err, "unknown command %s; the commands are: %s", quote(name).text,
			     names.text);
}

const struct command_spec *command_from_words(const char *name, char *const **words, size_t *count,
					      struct error *err)
{
	for (const struct command_spec *command = command_table; command->name; command++) {
		const char *verb = verb_after(command, name);

		if (!*count && has_short_form(command, name))
			return command;
		if (*count && verb && !strcmp(verb, **words)) {
			++*words;
			--*count;
			return command;
		}
	}

	const struct command_spec *command = command_find(name);

	if (!command)
		explain_unknown(name, err);
	return command;
}

/*
 * A word that is not of the argument's type stays a string, for arguments_check() to refuse.
 * Strings are escaped to printable ASCII, which matches how the daemon writes node names, and makes
 * any word valid in JSON.
 */
static json_t *value_of_word(const struct argument_spec *argument, const char *word)
{
	uint64_t number;

	if (argument->type == ARGUMENT_NUMBER && text_to_number(word, INT64_MAX, &number))
		return json_integer((json_int_t)number);

	char *printable = printable_copy(word);
	json_t *value = json_string(printable);

	free(printable);
	return value;
}

/* `word` is NULL for a flag. */
static void add_word(json_t *args, const struct argument_spec *argument, const char *word)
{
	json_t *value = word ? value_of_word(argument, word) : json_true();

	if (!argument->max_count) {
		json_object_set_new(args, argument->name, value);
		return;
	}
	if (!json_object_get(args, argument->name))
		json_object_set_new(args, argument->name, json_array());
	json_array_append_new(json_object_get(args, argument->name), value);
}

static bool add_words(json_t *args, const struct command_spec *command, char *const *words,
		      size_t count, struct error *err)
{
	size_t used = 0;

	for (const struct argument_spec *argument = command->arguments; argument->name;
	     argument++) {
		if (argument->is_option)
			continue;
		if (argument->is_required && used == count)
			return error_set(err, false, "%s needs %s", command->name,
					 argument->placeholder);
		for (size_t end = argument->max_count ? count : used + 1; used < MIN(end, count);
		     used++)
			add_word(args, argument, words[used]);
	}
	if (used < count)
		return error_set(err, false, "too many arguments for %s%s", command->name,
				 used ? "; put quotes around a name with spaces" : "");
	return true;
}

static bool add_option(json_t *args, const struct command_spec *command, struct given_option option,
		       struct error *err)
{
	const struct argument_spec *argument = command_argument(command, option.name);

	if (!argument || !argument->is_option)
		return error_set(err, false, "%s does not take --%.64s", command->name,
				 option.name);
	if ((argument->type == ARGUMENT_FLAG) != !option.value)
		return error_set(err, false, "--%s %s", option.name,
				 option.value ? "takes no value" : "needs a value after =");
	add_word(args, argument, option.value);
	return true;
}

json_t *arguments_from_words(const struct command_spec *command, char *const *words, size_t count,
			     const struct given_option *options, size_t option_count,
			     struct error *err)
{
	json_t *args = json_object();
	bool fits = true;

	for (size_t i = 0; fits && i < option_count; i++)
		fits = add_option(args, command, options[i], err);
	if (fits && add_words(args, command, words, count, err))
		return args;
	json_decref(args);
	return NULL;
}

char *command_synopsis(const struct command_spec *command)
{
	char *text = xstrdup(command->name);

	for (const struct argument_spec *argument = command->arguments; argument->name;
	     argument++) {
		char *before = text;

		if (argument->is_option)
			continue;
		text = xasprintf(argument->is_required ? "%s %s%s" : "%s [%s%s]", before,
				 argument->placeholder, argument->max_count ? "..." : "");
		free(before);
	}
	return text;
}
