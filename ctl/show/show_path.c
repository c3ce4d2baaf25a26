#include "ctl/show/show_path.h"

#include <string.h>

#include "ctl/findings.h"
#include "ctl/formats.h"

static void show_path_record(FILE *out, const json_t *answer)
{
	fprintf(out, "%s Gb/s, MTU %s, SL %s", format_gbps(field(answer, "rate_mbps")).text,
		cell_at(answer, "mtu").text, cell_at(answer, "sl").text);
	if (field(answer, "partition"))
		fprintf(out, ", in partition %s (P_Key %s)", cell_at(answer, "partition.name").text,
			cell_at(answer, "partition.pkey").text);
	if (field(answer, "sl_from"))
		fprintf(out, "; the SL is that of %s", cell_at(answer, "sl_from").text);
	fputs(json_is_true(field(answer, "reversible")) ? "\n" : "; there is no way back\n", out);
}

static struct cell format_kinds(const json_t *problems)
{
	struct cell kinds = { "" };

	for (size_t i = 0; i < json_array_size(problems); i++)
		kinds = cell_printf("%s%s%s", kinds.text, i ? "," : "",
				    cell_at(json_array_get(problems, i), "kind").text);
	return *kinds.text ? kinds : cell_of(NULL);
}

static void show_problems(FILE *out, const json_t *answer, const char *touches, const char *heading)
{
	const json_t *problem;
	size_t i;

	json_array_foreach (field(answer, "problems"), i, problem) {
		if (strcmp(field_text(problem, "touches"), touches) != 0)
			continue;
		fputs(heading, out);
		heading = "";
		finding_print(out, problem);
		finding_print_advice(out, problem);
	}
}

static void show_one(FILE *out, const json_t *answer, bool knows_problems)
{
	const struct column columns[] = {
		{ "FROM", .path = "from", .format = format_place },
		{ "TO", .path = "to", .format = format_place },
		{ "LINK", .path = "", .format = format_rate_name },
		{ "Gbit/s", .path = "rate_mbps", .format = format_gbps, .right = true },
		{ "MTU", .path = "mtu", .right = true },
		{ "SL", .path = "sl", .right = true },
		{ "VL", .path = "vl", .right = true },
		{ knows_problems ? "PROBLEMS" : NULL, .path = "problems", .format = format_kinds },
		{ 0 },
	};

	fprintf(out, "From %s (LID %s) to %s (LID %s)\n", format_place(field(answer, "from")).text,
		cell_at(answer, "from.lid").text, format_place(field(answer, "to")).text,
		cell_at(answer, "to.lid").text);
	if (json_is_true(field(answer, "found")))
		show_path_record(out, answer);
	else
		fprintf(out, "%s: %s\n",
			json_is_true(field(answer, "unknown")) ? "Cannot tell" : "No path",
			cell_at(answer, "reason").text);
	if (json_array_size(field(answer, "hops"))) {
		fputc('\n', out);
		table_print(out, columns, field(answer, "hops"), "");
	}
	show_problems(out, answer, "route", "\nProblems on this route:\n");
	show_problems(out, answer, "return",
		      "\nProblems on the route back, which acknowledgements take:\n");
}

void show_path(FILE *out, const json_t *answer)
{
	bool knows_problems = !json_is_true(field(answer, "on_standby"));
	const json_t *path;
	size_t i;

	if (!field(answer, "paths"))
		show_one(out, answer, knows_problems);
	json_array_foreach (field(answer, "paths"), i, path) {
		fputs(i ? "\n" : "", out);
		show_one(out, path, knows_problems);
	}
	if (!knows_problems)
		fputs("\nThis manager stands by. Only the master knows the problems on a route.\n",
		      out);
}
