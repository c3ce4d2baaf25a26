/*
 * The declaration of every command that weftd serves: its arguments, the permission that it needs
 * and the errors that it can give. The daemon checks each request against this table, whichever
 * carrier brought it, and weftctl builds its help and parses its command line from it.
 *
 * A new command is a row in command_table.c and a handler in daemon/commands/handlers.c.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/protocol/error_code.h"

/* Each permission is one bit, and a caller holds a set of them. */
enum permission {
	PERMISSION_READ = 1 << 0, /* The fabric, its routes, counters and events. */
	PERMISSION_PARTITIONS = 1 << 1, /* To see and to change partitions. */
	PERMISSION_ADMIN = 1 << 2, /* Every other change, and answers that hold settings or keys. */
	PERMISSION_JOBS = 1 << 3, /* To announce jobs. */
	PERMISSIONS_ALL =
		PERMISSION_READ | PERMISSION_PARTITIONS | PERMISSION_ADMIN | PERMISSION_JOBS,
};

/* Each comment gives the form in a JSON request, and what the handler gets if that differs. */
enum argument_type {
	ARGUMENT_TEXT, /* A string of 1 to `max` bytes, or else to ARGUMENT_MAX_BYTES. */
	ARGUMENT_FLAG, /* true or false. */
	ARGUMENT_NUMBER, /* An integer from 0 to `max`. */
	ARGUMENT_DURATION, /* A string such as "15m"; the handler gets seconds. */
	ARGUMENT_CHOICE, /* One of `choices`, in any letter case; the handler gets its index. */
	ARGUMENT_PKEY, /* A string such as "0x8010"; the handler gets the P_Key's low 15 bits. */
};

/* What a text names. The audit trail lists those nodes, so that `events --node` finds the change.
 */
enum argument_names { NAMES_NOTHING, NAMES_NODES, NAMES_MEMBERS };

enum { ARGUMENT_MAX_BYTES = 4096, COMMAND_MAX_ARGUMENTS = 7 };
/* This has room for a list of 45,000 hosts with the longest names. */
enum { REQUEST_MAX_BYTES = 4 << 20 };
enum { MAX_REASON_BYTES = 400, MAX_PERSON_BYTES = 64 }; /* For --reason and --on-behalf-of. */

struct argument_spec {
	const char *name; /* The key in a request's "args", and the option's name after "--". */
	enum argument_type type;
	const char *placeholder; /* Stands for the value in help, as NODE does. NULL for a flag. */
	const char *help;
	bool is_required;
	bool is_option; /* On a command line it is given as --name, and not by position. */
	uint32_t max_count; /* If this is not 0, the argument is a list of up to so many values. */
	int64_t max;
	const char *const *choices; /* Ends in NULL. */
	enum argument_names names;
};

struct command_spec {
	const char *name; /* One word, or a word and a verb: "partition add". */
	const char *summary;
	/*
	 * A word that, alone, also means this command: "partition" for "partition list". May be
	 * NULL.
	 */
	const char *short_form;
	enum permission permission;
	/*
	 * The command needs more than PERMISSION_READ, and yet decides nothing. Every other such
	 * command goes into the audit trail, unless it is given the flag "dry-run".
	 */
	bool only_reads;
	/* The answer shows more to a caller who also holds this permission. 0 if it never does. */
	enum permission shows_more_with;
	/*
	 * The enum error_code bits that the handler can give. command_errors() adds the codes with
	 * which a request can be refused before its handler runs.
	 */
	unsigned errors;
	/* Ends with an entry that has no name. Positional words are assigned in this order. */
	struct argument_spec arguments[COMMAND_MAX_ARGUMENTS + 1];
};

/* Ends in a row with no name. */
extern const struct command_spec command_table[];

/* The options that every audited command takes besides its own. Ends in one with no name. */
extern const struct argument_spec audit_arguments[];

/* Jobs start and end many times a second, and the scheduler keeps their history. */
static inline bool command_is_audited(const struct command_spec *command)
{
	return command->permission != PERMISSION_READ && command->permission != PERMISSION_JOBS &&
	       !command->only_reads;
}

/* These two return NULL if there is no such command or argument. */
const struct command_spec *command_find(const char *name);
const struct argument_spec *command_argument(const struct command_spec *command, const char *name);
/* The set of all codes that a request for this command can be answered with. */
unsigned command_errors(const struct command_spec *command);
