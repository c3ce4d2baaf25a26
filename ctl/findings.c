#include "ctl/findings.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "ctl/formats.h"

/* Up to MAX_IN_FULL problems are all shown. More are cut so that `status` fits a 24-line terminal.
 */
enum { MAX_IN_FULL = 24, MAX_LINES = 11, MOST_OF_A_KIND = 5 };

static void print_jobs(FILE *out, const json_t *finding)
{
	enum { JOBS_SHOWN = 8 };
	json_int_t count = field_integer(finding, "job_count");

	for (json_int_t i = 0; i < count && i < JOBS_SHOWN; i++)
		fprintf(out, "%s %s",
			i	    ? ","
			: count > 1 ? "    Touches jobs"
				    : "    Touches job",
			cell_of(json_array_get(field(finding, "jobs"), i)).text);
	if (count > JOBS_SHOWN)
		fprintf(out, " and %lld more", count - JOBS_SHOWN);
	if (count)
		fputc('\n', out);
}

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
	if (json_array_size(field(finding, "effects")))
		fprintf(out, "; as a result: %s", cell_at(finding, "effects").text);
	fputc('\n', out);
	print_jobs(out, finding);
}

void finding_print_since(FILE *out, const json_t *finding)
{
	time_t since;

	if (time_read(field_text(finding, "since"), &since))
		fprintf(out, "    Began %s\n", format_moment(since).text);
}

void finding_print_advice(FILE *out, const json_t *finding)
{
	if (field(finding, "advice"))
		fprintf(out, "    To do: %s\n", cell_at(finding, "advice").text);
}

static bool have_same(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(field(a, key), field(b, key));
}

/* The number of consecutive problems, from `first` on, that have the same kind and severity. */
static size_t run_length(const json_t *problems, size_t first)
{
	const json_t *problem = json_array_get(problems, first);
	size_t end = first + 1;

	while (have_same(problem, json_array_get(problems, end), "kind") &&
	       have_same(problem, json_array_get(problems, end), "severity"))
		end++;
	return end - first;
}

/*
 * How many problems the daemon has counted but not listed after the run that starts at `index`.
 * They follow the last run of their kind.
 */
static size_t count_unlisted(const json_t *status, size_t index)
{
	const json_t *problems = field(status, "problems"),
		     *problem = json_array_get(problems, index);
	size_t count = json_integer_value(
		json_object_get(field(status, "unlisted_problems"), cell_at(problem, "kind").text));

	for (size_t at = index + run_length(problems, index);
	     count && at < json_array_size(problems); at++)
		if (have_same(problem, json_array_get(problems, at), "kind"))
			return 0;
	return count;
}

size_t problems_count(const json_t *status, const char *severity)
{
	const json_t *problems = field(status, "problems");
	size_t total = 0;

	for (size_t at = 0, count; at < json_array_size(problems); at += count) {
		count = run_length(problems, at);
		if (!severity ||
		    !strcmp(cell_at(json_array_get(problems, at), "severity").text, severity))
			total += count + count_unlisted(status, at);
	}
	return total;
}

static void print_rest(FILE *out, const char *indent, const char *what, size_t listed,
		       size_t unlisted, const char *lister)
{
	fprintf(out, "%sand %zu more%s, ", indent, listed + unlisted, what);
	if (unlisted)
		fprintf(out, "of which %s lists %zu\n", lister, listed);
	else
		fprintf(out, "which %s lists\n", lister);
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

static void print_within(FILE *out, const json_t *status, size_t max_lines)
{
	const json_t *problems = field(status, "problems");
	size_t total = json_array_size(problems), lines = 0;
	size_t shown = total > MAX_IN_FULL ? MOST_OF_A_KIND : total;
	size_t unlisted = problems_count(status, NULL) - total;

	if (total <= MAX_IN_FULL)
		max_lines = SIZE_MAX;
	while (shown > 1 && lines_for_all(problems, shown) > max_lines)
		shown--;
	for (size_t at = 0, count; at < total; at += count) {
		count = run_length(problems, at);
		lines += lines_for_kind(count, shown);
		if (lines > max_lines) {
			print_rest(out, "  ", "", total - at, unlisted, "`weftctl status --json`");
			return;
		}
		for (size_t i = at; i < at + MIN(count, shown); i++) {
			if (i > at && !have_same(json_array_get(problems, i - 1),
						 json_array_get(problems, i), "advice"))
				finding_print_advice(out, json_array_get(problems, i - 1));
			finding_print(out, json_array_get(problems, i));
		}
		if (count == 1 && total <= MAX_IN_FULL)
			finding_print_since(out, json_array_get(problems, at));
		if (count > shown)
			print_rest(out, "    ", " of this kind", count - shown,
				   count_unlisted(status, at), "--json");
		unlisted -= count_unlisted(status, at);
		finding_print_advice(out, json_array_get(problems, at + MIN(count, shown) - 1));
	}
}

void problems_print(FILE *out, const json_t *status)
{
	print_within(out, status, MAX_LINES);
}

void problems_print_every_kind(FILE *out, const json_t *status)
{
	print_within(out, status, SIZE_MAX);
}

size_t problems_count_alarms(const json_t *status)
{
	return problems_count(status, NULL) - problems_count(status, "notice");
}
