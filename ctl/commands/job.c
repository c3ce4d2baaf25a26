#include "ctl/commands/job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/quote.h"
#include "config/text_file.h"
#include "ctl/show/show_jobs.h"
#include "ctl/table.h"
#include "util/alloc.h"

/* Returns the lines that are not blank, or an error. */
static json_t *read_lines(FILE *in)
{
	char *text = xcalloc(REQUEST_MAX_BYTES + 1, 1), *rest = text, *line;
	size_t size = fread(text, 1, REQUEST_MAX_BYTES, in);
	struct error err;
	json_t *lines = NULL;

	if (ferror(in)) {
		lines = error_from_errno(file_failure("read", "standard input", &err), &err);
	} else if (size == REQUEST_MAX_BYTES) {
		error_format(&err, "standard input is longer than %d MiB", REQUEST_MAX_BYTES >> 20);
		lines = error_json(ERROR_LIMIT, err.text);
	} else if (strlen(text) != size) {
		lines = error_json(ERROR_USAGE, "standard input has a NUL; give it as UTF-8 text");
	} else {
		lines = json_array();
		rest += strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM);
	}
	while (json_is_array(lines) && (line = strsep(&rest, "\r\n"))) {
		for (char *tab = line; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		line = printable_copy(text_trim(strsep(&line, "#")));
		if (*line)
			json_array_append_new(lines, json_string(line));
		free(line);
	}
	free(text);
	return lines;
}

/* The argument that is to be read from standard input, or NULL. */
static const char *piped_argument(const struct invocation *invocation)
{
	const json_t *hosts = field(invocation->request_args, "hosts");

	if (!strcmp(invocation->request->name, "job sync"))
		return field(invocation->request_args, "jobs") ? NULL : "jobs";
	return json_array_size(hosts) == 1 && !strcmp(field_text(json_array_get(hosts, 0), ""), "-")
		       ? "hosts"
		       : NULL;
}

static json_t *answer(const struct invocation *invocation)
{
	const char *piped = piped_argument(invocation);

	if (piped && isatty(STDIN_FILENO))
		return error_json(ERROR_USAGE, "the list is read from standard input: pipe it in");
	if (piped) {
		json_t *lines = read_lines(stdin);

		if (!json_is_array(lines))
			return lines;
		json_object_set_new(invocation->request_args, piped, lines);
	}

	json_t *reply = invocation_forward(invocation);

	if (!invocation->json)
		invocation_warn(invocation, reply);
	return reply;
}

/* Only a change can fail in this way. `job show` has done its work whatever it shows. */
static int verdict(const json_t *answer)
{
	return field(answer, "started") && (json_is_false(field(answer, "placed")) ||
					    json_array_size(field(answer, "skipped")))
		       ? CLI_FAILED
		       : CLI_DONE;
}

const struct command job_command = { "job", .is_forwarded = true, .answer = answer,
				     .show = show_job, .verdict = verdict };
