#include "ctl/help.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/catalog.h"
#include "ctl/table.h"

enum { SYNOPSIS_WIDTH = 25 };

/* A command that has a short form and no arguments is shown in that form. */
static struct cell synopsis_of(const struct command_spec *spec)
{
	char *text = command_synopsis(spec);
	struct cell cell = cell_printf(
		"%s", spec->short_form && !spec->arguments[0].name ? spec->short_form : text);

	free(text);
	return cell;
}

static void print_summary_line(FILE *out, const char *synopsis, const char *summary)
{
	if (strlen(synopsis) > SYNOPSIS_WIDTH) {
		fprintf(out, "  %s\n", synopsis);
		synopsis = "";
	}
	fprintf(out, "  %-*s %s\n", SYNOPSIS_WIDTH, synopsis, summary);
}

static void list_command(FILE *out, const struct command *command)
{
	if (!command->is_forwarded) {
		print_summary_line(out, cell_printf("%s %s", command->name, command->args).text,
				   command->summary);
		return;
	}
	for (const struct command_spec *spec = command_table; spec->name; spec++)
		if (command_starts_with(spec, command->name))
			print_summary_line(out, synopsis_of(spec).text, spec->summary);
}

static void print_overview(FILE *out)
{
	fputs("Usage: weftctl [--port PORT] [--socket PATH] [--json] COMMAND "
	      "[ARG...]\n\nCommands:\n",
	      out);
	for (const struct command *const *at = catalog; *at; at++)
		list_command(out, *at);
	fprintf(out,
		"\nA node is named by its description, host name, GUID or LID.\n\n"
		"Options:\n"
		"  --port DEVICE[:N]    among several daemons, the one on this local port\n"
		"  --socket PATH        weftd's socket, or a directory to find it in (%s)\n"
		"  --json               print the answer, or the error and its code, as JSON\n"
		"  --timeout SECONDS    give up after this much silence (%d, or more for a sweep)\n"
		"  --help               after a command, its own verbs and options\n"
		"  --version\n",
		DEFAULT_SOCKET_DIRECTORY, DEFAULT_TIMEOUT_SECONDS);
}

static void print_heading(FILE *out, const char *synopsis, const char *summary)
{
	fprintf(out, "Usage: weftctl %s\n\n%c%s.\n", synopsis, toupper(*summary), summary + 1);
}

static void print_arguments(FILE *out, const struct argument_spec *list)
{
	for (const struct argument_spec *argument = list; argument->name; argument++) {
		struct cell label = argument->is_option ? cell_printf("--%s %s", argument->name,
								      argument->placeholder ?: "")
							: cell_printf("%s", argument->placeholder);

		fprintf(out, "  %-19s %s\n", label.text, argument->help);
	}
}

static void print_spec(FILE *out, const struct command_spec *spec)
{
	print_heading(out, synopsis_of(spec).text, spec->summary);
	print_arguments(out, spec->arguments);
	if (command_is_audited(spec))
		print_arguments(out, audit_arguments);
}

void help_print(FILE *out, const struct command *command)
{
	const char *gap = "";

	if (!command) {
		print_overview(out);
		return;
	}
	if (!command->is_forwarded)
		print_heading(out, cell_printf("%s %s", command->name, command->args).text,
			      command->summary);
	for (const struct command_spec *spec = command_table; command->is_forwarded && spec->name;
	     spec++) {
		if (command_starts_with(spec, command->name)) {
			fputs(gap, out);
			print_spec(out, spec);
			gap = "\n";
		}
	}
	if (command->details)
		fprintf(out, "%s%s", command->is_forwarded ? "" : "\n", command->details);
}
