/* weftsim: serves an emulated fabric, runs programs on its hosts, and breaks it on request. */
#include <stdlib.h>

#include "sim/program/client.h"
#include "sim/program/cmd_exec.h"
#include "sim/program/cmd_serve.h"
#include "sim/program/commands.h"
#include "sim/program/request.h"
#include "sim/program/socket_file.h"
#include "util/text.h"

struct options {
	const char *socket;
	bool json, help, version;
	char **words; /* The arguments that are not our options, up to NULL. */
	size_t word_count;
};

static void print_usage(FILE *out)
{
	fputs("Usage: weftsim [--socket PATH] serve FABRIC [OPTION...]\n"
	      "       weftsim [--socket PATH] exec [--ethernet-first] [--split|--planes] HOST "
	      "PROGRAM...\n"
	      "       weftsim [--socket PATH] [--json] COMMAND [ARG...]\n\n"
	      "FABRIC is the output of ibnetdiscover, or a shape such as tree:18,36,18.\n"
	      "A node is named by its description, host name, GUID or LID.\n"
	      "The socket is $WEFTSIM_SOCKET, or else /tmp/weftsim-UID/socket.\n\n"
	      "Options of serve:\n",
	      out);
	serve_print_options(out);
	fputs("\nCommands to a running server:\n", out);
	command_print_list(out);
}

/*
 * Our options may appear anywhere before "--" or "exec". The other words are compacted in `argv`.
 */
static int parse_options(char **argv, struct options *options, struct error *err)
{
	bool are_ours = true;

	options->words = argv;
	for (; *argv; argv++) {
		if (are_ours && !strcmp(*argv, "--")) {
			are_ours = false;
		} else if (are_ours && !strcmp(*argv, "--json")) {
			options->json = true;
		} else if (are_ours && (!strcmp(*argv, "--help") || !strcmp(*argv, "-h"))) {
			options->help = true;
		} else if (are_ours && !strcmp(*argv, "--version")) {
			options->version = true;
		} else if (are_ours && !strncmp(*argv, "--socket=", strlen("--socket="))) {
			options->socket = *argv + strlen("--socket=");
		} else if (are_ours && !strcmp(*argv, "--socket")) {
			options->socket = argv[1] ? *++argv : "";
		} else {
			are_ours &= options->word_count || strcmp(*argv, "exec") != 0;
			options->words[options->word_count++] = *argv;
		}
	}
	options->words[options->word_count] = NULL;
	if (options->socket && !*options->socket)
		return error_set(err, WRONG_USAGE, "--socket needs a path");
	return 0;
}

static int send_command(const char *socket, const struct options *options, struct error *err)
{
	json_t *result;
	int rc = client_ask(socket, (const char *const *)options->words, &result, err);

	if (options->json) {
		result = result ?: json_pack("{so}", "error", json_printable(err->text));
		json_dumpf(result, stdout, 0);
		putchar('\n');
	} else if (!rc) {
		client_print(result);
	}
	json_decref(result);
	if (fflush(stdout) || ferror(stdout))
		return error_set(err, -EIO, "cannot write the output: %s", strerror(errno));
	return rc;
}

static int run(const struct options *options, struct error *err)
{
	const char *name = options->words[0];
	bool serves = !strcmp(name, "serve"), executes = !strcmp(name, "exec");
	int rc = serves || executes ? 0 : command_check(name, options->word_count - 1, err);

	if (rc)
		return rc;

	char *socket = socket_path(options->socket, err);

	if (!socket)
		return -EINVAL;
	if (serves)
		rc = serve(socket, options->words + 1, err);
	else if (executes)
		rc = exec_on_host(socket, options->words + 1, err);
	else
		rc = send_command(socket, options, err);
	free(socket);
	return rc;
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	struct error err = { 0 };
	char message[4 * sizeof(err.text)];
	int rc = parse_options(argv + 1, &options, &err);

	if (options.version) {
		puts("weftsim " PACKAGE_VERSION);
		return 0;
	}
	if (options.help || (!rc && !options.word_count)) {
		print_usage(options.help ? stdout : stderr);
		return options.help ? 0 : exit_status(WRONG_USAGE);
	}
	rc = rc ?: run(&options, &err);
	if (rc) {
		text_escape(message, sizeof(message), err.text, sizeof(err.text));
		fprintf(stderr, "weftsim: %s\n", message);
	}
	return rc > 0 ? rc : exit_status(rc);
}
