/* What a command of weftctl is, and what it is given. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "util/error.h"

enum cli_status { CLI_DONE, CLI_FAILED, CLI_WRONG_USAGE };

struct given_option {
	const char *name, *value; /* The value is NULL for a flag. */
};

/* All is borrowed from the command line. */
struct invocation {
	const struct command *command;
	FILE *out, *errors;
	struct socket_choice *socket; /* For request_send(). */
	unsigned timeout_seconds;
	bool json;
	char **args; /* Without the command's name. */
	size_t arg_count;
	struct given_option *options; /* The command's own, in order. */
	size_t option_count;
};

struct command {
	const char *name, *args, *summary;
	const char *details; /* Further lines for --help; may be NULL. */
	/* Its own long options, ending in NULL; "name=" takes a value in every command. May be
	 * NULL. */
	const char *const *options;
	size_t min_args, max_args;
	unsigned timeout_seconds; /* 0 for the usual. */

	/* May refuse the command line as wrong usage, with a negative errno. May be NULL. */
	int (*check)(const struct invocation *invocation, struct error *err);
	/*
	 * Returns an object for the caller to own, or NULL with `err` filled in. If this is NULL,
	 * invocation_forward() serves.
	 */
	json_t *(*answer)(const struct invocation *invocation, struct error *err);
	/* Prints an answer that is no refusal, unless JSON was asked for. */
	void (*show)(FILE *out, const json_t *answer);
	/* The exit status for such an answer. If this is NULL, it is 0. */
	int (*verdict)(const json_t *answer);
	/* In place of those three, for what streams or is not JSON. Returns the exit status. */
	int (*run)(const struct invocation *invocation);
	/* Reports wrong usage, and returns the exit status. May be NULL, for CLI_WRONG_USAGE. */
	int (*misused)(const struct invocation *invocation, const char *mistake);
};

bool invocation_has(const struct invocation *invocation, const char *option);
/* The last one given, or NULL. */
const char *invocation_value(const struct invocation *invocation, const char *option);
/* Asks the daemon the same: the arguments, then each option as one word, "--name=value". */
json_t *invocation_forward(const struct invocation *invocation, struct error *err);
/* Asks the daemon something else. `argument` may be NULL. A refusal is a failure, and gives NULL.
 */
json_t *invocation_ask(const struct invocation *invocation, const char *command,
		       const char *argument, struct error *err);
/* Prints "weftctl: " and the message, as plain text. Returns CLI_FAILED. */
int invocation_fail(const struct invocation *invocation, const char *message);
