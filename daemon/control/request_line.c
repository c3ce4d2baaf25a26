#include "daemon/control/request_line.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/protocol/command_words.h"
#include "util/alloc.h"

static bool is_list_of_strings(const json_t *args)
{
	for (size_t i = 0; i < json_array_size(args); i++)
		if (!json_is_string(json_array_get(args, i)))
			return false;
	return json_is_array(args);
}

static bool has_options(const struct command_spec *command)
{
	for (const struct argument_spec *argument = command->arguments; argument->name; argument++)
		if (argument->is_option)
			return true;
	return command_is_audited(command);
}

/*
 * Turns the words into named arguments. An option is one word, "--name" or "--name=value", which is
 * split in place at the "=".
 */
static json_t *name_words(const struct command_spec *command, char *const *words, size_t count,
			  struct error *err)
{
	char **positional = xcalloc(count, sizeof(*positional));
	struct given_option *options = xcalloc(count, sizeof(*options));
	size_t positional_count = 0, option_count = 0;

	for (size_t i = 0; i < count; i++) {
		if (has_options(command) && !strncmp(words[i], "--", 2)) {
			char *value = words[i] + 2, *name = strsep(&value, "=");

			options[option_count++] = (struct given_option){ name, value };
		} else {
			positional[positional_count++] = words[i];
		}
	}

	json_t *args = arguments_from_words(command, positional, positional_count, options,
					    option_count, err);

	free(options);
	free(positional);
	return args;
}

static void start_with_words(struct call *call, const struct caller *caller, const char *name,
			     const json_t *list)
{
	size_t total = json_array_size(list), count = total;
	char **copies = xcalloc(total, sizeof(*copies));
	char *const *words = copies;
	struct error err;

	for (size_t i = 0; i < total; i++)
		copies[i] = xstrdup(json_string_value(json_array_get(list, i)));

	const struct command_spec *command = command_from_words(name, &words, &count, &err);
	json_t *args = command ? name_words(command, words, count, &err) : NULL;

	if (args)
		call_start(call, caller, command, args);
	else
		reply_refuse(&call->reply, ERROR_USAGE, "%s", err.text);
	json_decref(args);
	while (total)
		free(copies[--total]);
	free(copies);
}

static void start(struct call *call, const struct caller *caller, const char *name,
		  const json_t *args)
{
	if (!args || is_list_of_strings(args))
		start_with_words(call, caller, name, args);
	else if (!json_is_object(args))
		reply_refuse(&call->reply, ERROR_USAGE,
			     "\"args\" must be an object, or a list of strings");
	else if (command_find(name))
		call_start(call, caller, command_find(name), args);
	else
		reply_refuse(
			&call->reply, ERROR_USAGE,
			"unknown command \"%.64s\"; with named arguments, give its whole name, "
			"such as \"partition add\"",
			name);
}

void request_line_start(struct call *call, const struct caller *caller, const char *line,
			size_t length)
{
	json_error_t why;
	json_t *request = json_loadb(line, length, JSON_REJECT_DUPLICATES, &why);
	json_t *args = NULL;
	const char *name;

	call->command = NULL;
	if (request && !json_unpack_ex(request, &why, JSON_STRICT, "{s:s, s?o}", "command", &name,
				       "args", &args))
		start(call, caller, name, args);
	else
		reply_refuse(&call->reply, ERROR_USAGE,
			     "bad request: %s; send one line such as "
			     "{\"command\": \"routes\", \"args\": {\"switch\": \"leaf3\"}}",
			     why.text);
	json_decref(request);
}
