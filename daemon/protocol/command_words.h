/*
 * Turns the words of a command line into a command and its named arguments. weftctl uses this for
 * what was typed, and the control socket for a request whose "args" is a list of words.
 *
 * Only the syntax is checked here: that the command exists, and takes this number of words and
 * these options. The values are left to arguments_check().
 */
#pragma once

#include <stddef.h>

#include "daemon/protocol/command_table.h"
#include "util/error.h"

struct given_option {
	const char *name, *value; /* The value is NULL for a flag. */
};

/* Whether a command line that starts with the word `first` can mean this command. */
bool command_starts_with(const struct command_spec *command, const char *first);
/*
 * Finds the command that `name` and the words after it mean. If the first of those words is the
 * command's verb, `*words` and `*count` are moved past it. Returns NULL, with `err` filled in, if
 * there is no such command.
 */
const struct command_spec *command_from_words(const char *name, char *const **words, size_t *count,
					      struct error *err);
/* Returns a new object of named arguments, or NULL with the wrong usage described in `err`. */
json_t *arguments_from_words(const struct command_spec *command, char *const *words, size_t count,
			     const struct given_option *options, size_t option_count,
			     struct error *err);
/* The command's name and its positional words, as "path FROM TO". The caller frees the result. */
char *command_synopsis(const struct command_spec *command);
