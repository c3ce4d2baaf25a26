#include "ctl/cli.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/request.h"
#include "ctl/show.h"
#include "ctl/show_partitions.h"
#include "ctl/table.h"
#include "ctl/what_if.h"
#include "util/alloc.h"

#define DEFAULT_SOCKET "/run/weft/weftd.sock"

enum {
	USUAL_TIMEOUT_SECONDS = 30,
	SWEEP_TIMEOUT_SECONDS = 630, /* The daemon gives up first, and says so. */
	MAX_TIMEOUT_SECONDS = 86400,
};

struct command {
	const char *name, *args, *summary;
	void (*show)(FILE *out, const json_t *answer);
	size_t max_args;
	unsigned timeout_seconds; /* 0 for the usual. */
	bool is_offline;
	bool has_verdict; /* It fails unless the answer is "verified". */
};

static const struct command commands[] = {
	{ "status", "", "the manager's state, and what is wrong", .show = show_status },
	{ "nodes", "[NODE]", "switches, adapters and routers", show_nodes, .max_args = 1 },
	{ "links", "[NODE[:PORT]]", "cables, with state and rate", show_links, .max_args = 1 },
	{ "routes", "[SWITCH]", "a summary of each switch, or one's forwarding table", show_routes,
	  .max_args = 1 },
	{ "groups", "[MGID|MLID]", "multicast groups, or one's members", show_groups,
	  .max_args = 1 },
	{ "sweep", "", "reread the whole fabric, and wait until that is done", show_sweep,
	  .timeout_seconds = SWEEP_TIMEOUT_SECONDS },
	{ "verify", "", "read the switches' tables back, and check and measure them",
	  show_assessment, .timeout_seconds = SWEEP_TIMEOUT_SECONDS, .has_verdict = true },
	{ "rebalance", "", "solve the routes anew, and wait until they are written", show_sweep,
	  .timeout_seconds = SWEEP_TIMEOUT_SECONDS },
	{ "handover", "", "give the subnet to a standby, and yield until resume", show_status,
	  .timeout_seconds = SWEEP_TIMEOUT_SECONDS },
	{ "resume", "", "stand for election again, with our own priority", .show = show_status },
	{ "plan", "TOPOLOGY", "route a capture or a shape, with no daemon", show_assessment,
	  .max_args = 1, .is_offline = true, .has_verdict = true },
	{ "reload", "[--dry-run]", "reread the configuration, or show what that would change",
	  .show = show_reload },
	{ "partition", "VERB ...", "list partitions, or change those made at run time",
	  show_partition, .max_args = SIZE_MAX },
};

struct options {
	const char *socket;
	unsigned timeout_seconds; /* 0 for the command's own. */
	bool json, help, version, dry_run, ipoib;
	const char *sl; /* NULL if it was not given. */
	char **words; /* The command and its arguments. */
	size_t word_count;
	struct what_if what_if;
};

static void print_usage(FILE *out)
{
	fputs("Usage: weftctl [--socket PATH] [--json] COMMAND [ARG...]\n\nCommands:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-21s%s\n",
			cell_printf("%s %s", commands[i].name, commands[i].args).text,
			commands[i].summary);
	fprintf(out,
		"\nA node is named by its description, host name, GUID or LID.\n\n"
		"Options:\n"
		"  --socket PATH        weftd's socket (%s)\n"
		"  --json               print weftd's answer as JSON\n"
		"  --timeout SECONDS    give up after this much silence (%d; sweep: %d)\n"
		"  --help, --version\n\n"
		"Verbs of partition:\n"
		"  list [NAME]\n"
		"  create NAME PKEY [--ipoib] [--sl SL] [MEMBER...]\n"
		"  delete NAME\n"
		"  add NAME MEMBER...   a GUID, all or a name; limited unless =full follows\n"
		"  remove NAME MEMBER...\n"
		"  drop-kept            drop the partitions that no file defines any more\n\n"
		"Options of plan:\n"
		"  --routing NAME       an engine, or the path of a plug-in\n"
		"  --routing-file PATH  the tables for the file engine\n"
		"  --without NODE[:PORT]  then take this away, and repair; may be repeated\n",
		DEFAULT_SOCKET, USUAL_TIMEOUT_SECONDS, SWEEP_TIMEOUT_SECONDS);
}

static void print_error(FILE *errors, const char *message)
{
	fputs("weftctl: ", errors);
	text_print(errors, message);
	fputc('\n', errors);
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

enum {
	WORD = 1,
	OPTION_SOCKET = 256,
	OPTION_JSON,
	OPTION_TIMEOUT,
	OPTION_VERSION,
	OPTION_ROUTING,
	OPTION_ROUTING_FILE,
	OPTION_WITHOUT,
	OPTION_DRY_RUN,
	OPTION_IPOIB,
	OPTION_SL,
};

/* `typed` is the word that the option came from. */
static int take_option(struct options *options, int option, const char *typed, struct error *err)
{
	switch (option) {
	case WORD:
		options->words[options->word_count++] = optarg;
		return 0;
	case OPTION_SOCKET:
		options->socket = optarg;
		return *options->socket ? 0 : error_set(err, -EINVAL, "--socket needs a value");
	case OPTION_TIMEOUT:
		return parse_timeout(optarg, &options->timeout_seconds, err);
	case OPTION_ROUTING:
		options->what_if.routing = optarg;
		return 0;
	case OPTION_ROUTING_FILE:
		options->what_if.routing_file = optarg;
		return 0;
	case OPTION_WITHOUT:
		options->what_if.without[options->what_if.without_count++] = optarg;
		return 0;
	case OPTION_DRY_RUN:
		options->dry_run = true;
		return 0;
	case OPTION_IPOIB:
		options->ipoib = true;
		return 0;
	case OPTION_SL:
		options->sl = optarg;
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case OPTION_VERSION:
		options->version = true;
		return 0;
	case 'h':
		options->help = true;
		return 0;
	case ':':
		return error_set(err, -EINVAL, "%s needs a value", typed);
	default:
		return error_set(err, -EINVAL, "unknown option \"%s\"", typed);
	}
}

static int parse_options(struct options *options, int argc, char **argv, struct error *err)
{
	static const struct option known[] = {
		{ "socket", required_argument, NULL, OPTION_SOCKET },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
		{ "routing", required_argument, NULL, OPTION_ROUTING },
		{ "routing-file", required_argument, NULL, OPTION_ROUTING_FILE },
		{ "without", required_argument, NULL, OPTION_WITHOUT },
		{ "dry-run", no_argument, NULL, OPTION_DRY_RUN },
		{ "ipoib", no_argument, NULL, OPTION_IPOIB },
		{ "sl", required_argument, NULL, OPTION_SL },
		{ "version", no_argument, NULL, OPTION_VERSION },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	optind = 0; /* Starts getopt afresh. */
	/* The "-" has words returned in order, so options may come anywhere. */
	for (int at = 1, option; (option = getopt_long(argc, argv, "-:h", known, NULL)) != -1;
	     at = optind)
		if (take_option(options, option, argv[at], err))
			return -EINVAL;
	while (optind < argc)
		options->words[options->word_count++] = argv[optind++];
	return 0;
}

static int check_arguments(const struct command *command, const struct options *options,
			   struct error *err)
{
	const struct what_if *what_if = &options->what_if;

	if (options->word_count - 1 > command->max_args)
		return error_set(err, -EINVAL, "too many arguments for %s%s", command->name,
				 command->max_args ? "; put quotes around a name with spaces" : "");
	if (command->is_offline && options->word_count == 1)
		return error_set(err, -EINVAL,
				 "%s needs a topology file, or a shape such as tree:18,36,18",
				 command->name);
	if (!command->is_offline &&
	    (what_if->routing || what_if->routing_file || what_if->without_count))
		return error_set(err, -EINVAL,
				 "--routing, --routing-file and --without are only for plan");
	if (options->dry_run && command->show != show_reload)
		return error_set(err, -EINVAL, "--dry-run is only for reload");
	if ((options->ipoib || options->sl) &&
	    (command->show != show_partition || options->word_count < 2 ||
	     strcmp(options->words[1], "create") != 0))
		return error_set(err, -EINVAL, "--ipoib and --sl are only for partition create");
	return 0;
}

static const struct command *choose_command(const struct options *options, struct error *err)
{
	if (!options->word_count) {
		error_format(err, "no command was given");
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = &commands[i];

		if (!strcmp(command->name, options->words[0]))
			return check_arguments(command, options, err) ? NULL : command;
	}
	error_format(err, "unknown command \"%s\"", options->words[0]);
	return NULL;
}

/* The daemon takes a command's own options as further words. */
static json_t *ask_daemon(const struct options *options, unsigned timeout, struct error *err)
{
	char dry_run[] = "--dry-run", ipoib[] = "--ipoib";
	char *sl = options->sl ? xasprintf("--sl=%s", options->sl) : NULL;
	size_t count = options->word_count;

	/* There is room, since each came from an argument of its own. */
	if (options->dry_run)
		options->words[count++] = dry_run;
	if (options->ipoib)
		options->words[count++] = ipoib;
	if (sl)
		options->words[count++] = sl;

	json_t *answer = request_send(options->socket, timeout, options->words, count, err);

	free(sl);
	return answer;
}

static json_t *get_answer(const struct command *command, const struct options *options,
			  struct error *err)
{
	unsigned timeout =
		options->timeout_seconds ?: command->timeout_seconds ?: USUAL_TIMEOUT_SECONDS;
	struct what_if question = options->what_if;

	if (!command->is_offline)
		return ask_daemon(options, timeout, err);
	question.topology = options->words[1];
	return what_if_run(&question, err);
}

static enum cli_status carry_out(const struct command *command, const struct options *options,
				 FILE *out, FILE *errors)
{
	struct error err;
	json_t *answer = get_answer(command, options, &err);

	if (!answer) {
		print_error(errors, err.text);
		return CLI_FAILED;
	}

	const char *refusal = json_string_value(json_object_get(answer, "error"));
	bool is_unsafe = command->has_verdict && !json_is_true(json_object_get(answer, "verified"));
	enum cli_status status = refusal || is_unsafe ? CLI_FAILED : CLI_DONE;

	if (refusal)
		print_error(errors, refusal);
	if (options->json) {
		json_dumpf(answer, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
		fputc('\n', out);
	} else if (!refusal) {
		command->show(out, answer);
	}
	json_decref(answer);
	return status;
}

static enum cli_status wrong_usage(FILE *errors, const struct error *err)
{
	print_error(errors, err->text);
	fputc('\n', errors);
	print_usage(errors);
	return CLI_WRONG_USAGE;
}

static enum cli_status run(const struct options *options, FILE *out, FILE *errors)
{
	if (options->help) {
		print_usage(out);
		return CLI_DONE;
	}
	if (options->version) {
		fputs("weftctl " PACKAGE_VERSION "\n", out);
		return CLI_DONE;
	}

	struct error err;
	const struct command *command = choose_command(options, &err);

	return command ? carry_out(command, options, out, errors) : wrong_usage(errors, &err);
}

enum cli_status cli_run(int argc, char **argv, FILE *out, FILE *errors)
{
	struct options options = {
		.socket = DEFAULT_SOCKET,
		.words = xcalloc(argc, sizeof(*options.words)),
		.what_if.without = xcalloc(argc, sizeof(*options.what_if.without)),
	};
	struct error err;
	enum cli_status status = parse_options(&options, argc, argv, &err)
					 ? wrong_usage(errors, &err)
					 : run(&options, out, errors);

	free(options.what_if.without);
	free(options.words);
	if (fflush(out) || ferror(out)) {
		fprintf(errors, "weftctl: cannot write the output: %s\n", strerror(errno));
		return CLI_FAILED;
	}
	return status;
}
