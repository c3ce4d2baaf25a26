#include "ctl/findings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "ctl/table.h"

/* With the lines above them in status, these fit one screen. */
enum { MAX_LINES = 11, MOST_OF_A_KIND = 5 };

void finding_print(FILE *out, const json_t *finding)
{
	struct cell severity = cell_at(finding, "severity");
	const char *colour = !strcmp(severity.text, "critical")	 ? "1;31"
			     : !strcmp(severity.text, "warning") ? "33"
								 : NULL;

	if (colour && isatty(fileno(out)) && !getenv("NO_COLOR"))
		fprintf(out, "  \033[%sm%s\033[0m", colour, severity.text);
	else
		fprintf(out, "  %s", severity.text);
	fprintf(out, " %s: ", cell_at(finding, "kind").text);
	text_print(out, field_text(finding, "message"));
	fputc('\n', out);
}

void finding_print_advice(FILE *out, const json_t *finding)
{
	if (field(finding, "advice"))
		fprintf(out, "    To do: %s\n", cell_at(finding, "advice").text);
}

size_t problems_count(const json_t *problems, const char *severity)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(problems); i++)
		count += !strcmp(cell_at(json_array_get(problems, i), "severity").text, severity);
	return count;
}

/* How many, from `first` on, are of its kind. */
static size_t run_length(const json_t *problems, size_t first)
{
	const json_t *kind = field(json_array_get(problems, first), "kind");
	size_t end = first + 1;

	while (json_equal(kind, field(json_array_get(problems, end), "kind")))
		end++;
	return end - first;
}

static size_t lines_for_kind(size_t count, size_t shown)
{
	return MIN(count, shown) + (count > shown) + 1;
}

static size_t lines_for_all(const json_t *problems, size_t shown)
{
	size_t lines = 0;

	for (size_t at = 0, count; at < json_array_size(problems); at += count) {
		count = run_length(problems, at);
		lines += lines_for_kind(count, shown);
	}
	return lines;
}

void problems_print(FILE *out, const json_t *problems)
{
	size_t total = json_array_size(problems), shown = MOST_OF_A_KIND, lines = 0;

	while (shown > 1 && lines_for_all(problems, shown) > MAX_LINES)
		shown--;
	for (size_t at = 0, count; at < total; at += count) {
		count = run_length(problems, at);
		lines += lines_for_kind(count, shown);
		if (lines > MAX_LINES) {
			fprintf(out, "  and %zu more, which `weftctl status --json` lists\n",
				total - at);
			return;
		}
		for (size_t i = 0; i < MIN(count, shown); i++)
			finding_print(out, json_array_get(problems, at + i));
		if (count > shown)
			fprintf(out, "    and %zu more of this kind, which --json lists\n",
				count - shown);
		finding_print_advice(out, json_array_get(problems, at));
	}
}
