/* A command of weftctl, and one invocation of it. catalog.c lists the commands. */
#pragma once

#include <stdio.h>

#include "ctl/errors.h"
#include "daemon/protocol/command_words.h"

enum cli_status { CLI_DONE, CLI_FAILED, CLI_WRONG_USAGE };

/*
 * The timeout for commands that wait for the fabric. It is longer than the daemon's own limit of
 * 600 s, because the daemon's error says more than ours could.
 */
enum { WAITING_TIMEOUT_SECONDS = 630 };

/* A parsed command line. Everything in it is borrowed from cli_run(). */
struct invocation {
	const struct command *command;
	FILE *out, *errors;
	struct socket_choice *socket; /* For request_send(). */
	unsigned timeout_seconds;
	bool json;
	char **args; /* The words after the command's name. */
	size_t arg_count;
	struct given_option *options; /* The command's own options, in the order given. */
	size_t option_count;

	/* For a forwarded command: its row in command_table[], and its named arguments. */
	const struct command_spec *request;
	json_t *request_args;
};

struct command {
	const char *name;
	/* A forwarded command leaves `args` and `summary` NULL. */
	const char *args, *summary;
	const char *details; /* Further lines for --help; may be NULL. */
	/*
	 * Long options that weftctl itself acts on, ending in NULL; may be NULL. "name=" is an
	 * option that takes a value. All commands share one getopt table, so they must agree on
	 * whether an option takes a value.
	 */
	const char *const *options;
	size_t min_args, max_args;
	unsigned timeout_seconds; /* 0 for the default. */
	/*
	 * The command stands for those in daemon/protocol/command_table.c that start with its name.
	 * Its verbs, arguments, options, help and timeout all come from there.
	 */
	bool is_forwarded;

	/* Optional. Returns a negative errno if the command line is wrong usage. */
	int (*check)(const struct invocation *invocation, struct error *err);
	/* Returns a new object: the answer, or an error. The default is invocation_forward(). */
	json_t *(*answer)(const struct invocation *invocation);
	/* Prints an answer for people. It is not called for an error, or with --json. */
	void (*show)(FILE *out, const json_t *answer);
	/* Optional. Returns the exit status for an answer that is not an error; by default 0. */
	int (*verdict)(const json_t *answer);
	/*
	 * Replaces `answer`, `show` and `verdict`, for output that streams or is not JSON. Returns
	 * the exit status.
	 */
	int (*run)(const struct invocation *invocation);
	/* Optional. Prints wrong usage in the command's own format, and returns the exit status. */
	int (*misused)(const struct invocation *invocation, const json_t *error);
};

bool invocation_has(const struct invocation *invocation, const char *option);
/* The option's value, or NULL. If the option was given several times, the last counts. */
const char *invocation_value(const struct invocation *invocation, const char *option);

/* These two return a new object: the daemon's answer, or an error. */

/* Sends the request that the command line of a forwarded command means. */
json_t *invocation_forward(const struct invocation *invocation);
/* Sends any request. Takes ownership of `args`, an object of named arguments or NULL. */
json_t *invocation_ask(const struct invocation *invocation, const char *command, json_t *args);

/* Prints the answer as JSON, or with the command's show(). */
void invocation_print(const struct invocation *invocation, const json_t *answer);
/* Prints the answer's `warnings` as errors are printed, for a command whose output is a file. */
void invocation_warn(const struct invocation *invocation, const json_t *answer);
/*
 * Prints the error's text on standard error and, with --json, the whole error on standard output.
 * Takes ownership of `error`, and returns the exit status for its code.
 */
int invocation_fail(const struct invocation *invocation, json_t *error);
