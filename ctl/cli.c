#include "ctl/cli.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctl/catalog.h"
#include "ctl/help.h"
#include "ctl/request.h"
#include "ctl/table.h"
#include "daemon/protocol/arguments.h"
#include "util/alloc.h"
#include "util/text.h"

enum { MAX_TIMEOUT_SECONDS = 86400 };
enum { WORD = 1, OPTION_SOCKET = 256, OPTION_JSON, OPTION_TIMEOUT, OPTION_VERSION, OPTION_OWN };

struct command_line {
	struct invocation invocation;
	struct socket_choice socket;
	bool help, version;
	char **words; /* The command and its arguments. */
	size_t word_count;
	/* The options of all commands, since an option may come before the command's name. */
	struct option *known;
	size_t known_count, known_capacity;
};

/* Options */

static void add_known(struct command_line *line, const char *spec, int code)
{
	size_t length = strcspn(spec, "=");
	char *name = xasprintf("%.*s", (int)length, spec);

	for (size_t i = 0; i < line->known_count; i++)
		if (!strcmp(line->known[i].name, name)) {
			free(name);
			return;
		}
	GROW(line->known, line->known_capacity, line->known_count + 2);
	line->known[line->known_count] =
		(struct option){ name, spec[length] ? required_argument : no_argument, NULL,
				 code ?: OPTION_OWN + (int)line->known_count };
	line->known[++line->known_count] = (struct option){ 0 };
}

static void add_known_arguments(struct command_line *line, const struct argument_spec *list)
{
	for (const struct argument_spec *argument = list; argument->name; argument++)
		if (argument->is_option)
			add_known(line,
				  cell_printf("%s%s", argument->name,
					      argument->type == ARGUMENT_FLAG ? "" : "=")
					  .text,
				  0);
}

static void list_known(struct command_line *line)
{
	add_known(line, "socket=", OPTION_SOCKET);
	add_known(line, "port=", 0); /* query, set and audit also use --port themselves. */
	add_known(line, "json", OPTION_JSON);
	add_known(line, "timeout=", OPTION_TIMEOUT);
	add_known(line, "version", OPTION_VERSION);
	add_known(line, "help", 'h');
	for (const struct command *const *at = catalog; *at; at++)
		for (const char *const *spec = (*at)->options; spec && *spec; spec++)
			add_known(line, *spec, 0);
	for (const struct command_spec *spec = command_table; spec->name; spec++)
		add_known_arguments(line, spec->arguments);
	add_known_arguments(line, audit_arguments);
}

static int parse_timeout(const char *text, unsigned *seconds, struct error *err)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || !value || value > MAX_TIMEOUT_SECONDS)
		return error_set(err, -EINVAL, "--timeout takes 1 to %d seconds, not \"%s\"",
				 MAX_TIMEOUT_SECONDS, text);
	*seconds = value;
	return 0;
}

/* `typed` is the word of the command line that held the option, for error messages. */
static int take_option(struct command_line *line, int option, const char *typed, struct error *err)
{
	struct invocation *invocation = &line->invocation;

	switch (option) {
	case WORD:
		line->words[line->word_count++] = optarg;
		return 0;
	case OPTION_SOCKET:
		line->socket.filter.path = optarg;
		return *optarg ? 0 : error_set(err, -EINVAL, "--socket needs a value");
	case OPTION_TIMEOUT:
		return parse_timeout(optarg, &invocation->timeout_seconds, err);
	case OPTION_JSON:
		invocation->json = true;
		return 0;
	case OPTION_VERSION:
		line->version = true;
		return 0;
	case 'h':
		line->help = true;
		return 0;
	case ':':
		return error_set(err, -EINVAL, "%s needs a value", typed);
	case '?':
		return error_set(err, -EINVAL, "unknown option \"%s\"", typed);
	default:
		invocation->options[invocation->option_count++] =
			(struct given_option){ line->known[option - OPTION_OWN].name, optarg };
		return 0;
	}
}

/*
 * Parsing goes on after a mistake, to find the command whose help to print and any --json. The
 * first mistake is the one reported.
 */
static int parse(struct command_line *line, int argc, char **argv, struct error *err)
{
	struct error later;
	int rc = 0;

	list_known(line);
	optind = 0; /* With glibc, 0 resets getopt's state. */
	/*
	 * The leading "-" makes getopt return each non-option as WORD, so options may come
	 * anywhere.
	 */
	for (int at = 1, option; (option = getopt_long(argc, argv, "-:h", line->known, NULL)) != -1;
	     at = optind)
		rc = take_option(line, option, argv[at], rc ? &later : err) ?: rc;
	while (optind < argc)
		line->words[line->word_count++] = argv[optind++];
	return rc;
}

/* Commands */

static bool takes_option(const struct command *command, const char *name)
{
	for (const char *const *spec = command->options; spec && *spec; spec++)
		if (strcspn(*spec, "=") == strlen(name) && !strncmp(*spec, name, strlen(name)))
			return true;
	return false;
}

static int check_arguments(const struct invocation *invocation, struct error *err)
{
	const struct command *command = invocation->command;

	if (invocation->arg_count > command->max_args)
		return error_set(err, -EINVAL, "too many arguments for %s%s", command->name,
				 command->max_args ? "; put quotes around a name with spaces" : "");
	if (invocation->arg_count < command->min_args)
		return error_set(err, -EINVAL, "%s needs %s", command->name, command->args);
	for (size_t i = 0; i < invocation->option_count; i++)
		if (!takes_option(command, invocation->options[i].name))
			return error_set(err, -EINVAL, "%s does not take --%s", command->name,
					 invocation->options[i].name);
	return 0;
}

/*
 * The daemon sees only that root has connected, and its sandbox hides our process. So we tell it
 * who ran sudo, or who logged in before su. Returns NULL if that is our own user, or unknown.
 */
static const char *person_behind(void)
{
	const char *person = getenv("SUDO_USER") ?: getlogin();
	const struct passwd *user = getpwuid(geteuid());

	if (!person || !*person || strlen(person) > MAX_PERSON_BYTES || !text_is_printable(person))
		return NULL;
	return user && !strcmp(user->pw_name, person) ? NULL : person;
}

/* Finds which of the daemon's commands is meant, and turns the words into named arguments. */
static int make_request(struct invocation *invocation, struct error *err)
{
	char *const *words = invocation->args;
	size_t count = invocation->arg_count, option_count = 0;

	invocation->request = command_from_words(invocation->command->name, &words, &count, err);
	if (!invocation->request)
		return -EINVAL;
	/* `drain --force` lacks its node, and is not a request for the list of drains. */
	if (!invocation->arg_count && invocation->option_count)
		invocation->request =
			command_find(invocation->command->name) ?: invocation->request;

	struct given_option *options = xcalloc(invocation->option_count, sizeof(*options));

	for (size_t i = 0; i < invocation->option_count; i++)
		if (!takes_option(invocation->command, invocation->options[i].name))
			options[option_count++] = invocation->options[i];
	invocation->request_args =
		arguments_from_words(invocation->request, words, count, options, option_count, err);
	free(options);
	if (!invocation->request_args)
		return -EINVAL;
	if (command_is_audited(invocation->request) && !invocation_has(invocation, "on-behalf-of"))
		json_object_set_new(invocation->request_args, "on-behalf-of",
				    json_string(person_behind()));

	/* A malformed value is wrong usage, whether or not a daemon is running. */
	json_t *checked;
	enum error_code code =
		arguments_check(invocation->request, invocation->request_args, &checked, err);

	json_decref(checked);
	return code == ERROR_USAGE ? -EINVAL : 0;
}

static unsigned default_timeout(const struct invocation *invocation)
{
	if (invocation->request && invocation->request->errors & ERROR_TIMEOUT)
		return WAITING_TIMEOUT_SECONDS;
	return invocation->command->timeout_seconds ?: DEFAULT_TIMEOUT_SECONDS;
}

/* For most commands --port only chooses the daemon, so it is removed from their options. */
static int take_port(struct command_line *line, struct error *err)
{
	struct invocation *invocation = &line->invocation;
	struct daemon_filter *filter = &line->socket.filter;
	size_t kept = 0;

	filter->port = invocation_value(invocation, "port");
	filter->socket_overrules_port = takes_option(invocation->command, "port");
	if (filter->port && !*filter->port)
		return error_set(err, -EINVAL, "--port needs a value");
	if (filter->socket_overrules_port)
		return 0;
	for (size_t i = 0; i < invocation->option_count; i++)
		if (strcmp(invocation->options[i].name, "port") != 0)
			invocation->options[kept++] = invocation->options[i];
	invocation->option_count = kept;
	return 0;
}

static const struct command *find_command(const char *name)
{
	const struct command *const *at = catalog;

	while (*at && strcmp((*at)->name, name) != 0)
		at++;
	return *at;
}

static int choose_command(struct command_line *line, struct error *err)
{
	struct invocation *invocation = &line->invocation;

	if (!line->word_count)
		return error_set(err, -EINVAL, "no command was given");
	invocation->command = find_command(line->words[0]);
	if (!invocation->command)
		return error_set(err, -EINVAL, "unknown command \"%s\"", line->words[0]);
	invocation->args = line->words + 1;
	invocation->arg_count = line->word_count - 1;
	if (take_port(line, err) ||
	    (invocation->command->is_forwarded && make_request(invocation, err)))
		return -EINVAL;
	if (!invocation->timeout_seconds)
		invocation->timeout_seconds = default_timeout(invocation);
	if (!invocation->command->is_forwarded && check_arguments(invocation, err))
		return -EINVAL;
	return invocation->command->check ? invocation->command->check(invocation, err) : 0;
}

static int answer_and_show(const struct invocation *invocation)
{
	const struct command *command = invocation->command;
	json_t *answer = (command->answer ?: invocation_forward)(invocation);

	if (is_error(answer))
		return invocation_fail(invocation, answer);

	int status = command->verdict ? command->verdict(answer) : CLI_DONE;

	invocation_print(invocation, answer);
	json_decref(answer);
	return status;
}

static int wrong_usage(const struct invocation *invocation, const struct error *err)
{
	const struct command *command = invocation->command;
	json_t *error = error_json(ERROR_USAGE, err->text);
	struct invocation plain = *invocation;
	int status = CLI_WRONG_USAGE;

	if (command && command->misused) {
		status = command->misused(invocation, error);
		plain.json = false;
	}
	invocation_fail(&plain, error);
	fputc('\n', invocation->errors);
	help_print(invocation->errors, command);
	return status;
}

/* An unknown option's value is taken for a word, so the command may not be the first word. */
static int wrong_option(struct command_line *line, const struct error *err)
{
	for (size_t i = 0; i < line->word_count && !line->invocation.command; i++)
		line->invocation.command = find_command(line->words[i]);
	return wrong_usage(&line->invocation, err);
}

static int run(struct command_line *line)
{
	const struct invocation *invocation = &line->invocation;
	struct error err;
	int rc = choose_command(line, &err);

	if (line->help) {
		help_print(invocation->out, invocation->command);
		return CLI_DONE;
	}
	if (line->version) {
		fputs("weftctl " PACKAGE_VERSION "\n", invocation->out);
		return CLI_DONE;
	}
	if (rc)
		return wrong_usage(invocation, &err);
	return (invocation->command->run ?: answer_and_show)(invocation);
}

int cli_run(int argc, char **argv, FILE *out, FILE *errors)
{
	struct command_line line = {
		.invocation = { .out = out,
				.errors = errors,
				.socket = &line.socket,
				.options = xcalloc(argc, sizeof(*line.invocation.options)) },
		.socket.filter.path = DEFAULT_SOCKET_DIRECTORY,
		.words = xcalloc(argc, sizeof(*line.words)),
	};
	struct error err;
	int status = parse(&line, argc, argv, &err) ? wrong_option(&line, &err) : run(&line);

	while (line.known_count)
		free((char *)line.known[--line.known_count].name);
	free(line.known);
	free(line.invocation.options);
	json_decref(line.invocation.request_args);
	free(line.words);
	free(line.socket.chosen);
	if (fflush(out) || ferror(out)) {
		fprintf(errors, "weftctl: cannot write the output: %s\n", strerror(errno));
		return CLI_FAILED;
	}
	return status;
}
