#include "ctl/show/show_jobs.h"

#include <string.h>

#include "ctl/formats.h"

enum { LINES_SHOWN = 16 };

static struct cell format_share(const json_t *share)
{
	return json_is_number(share) ? cell_printf("%.3f", json_number_value(share))
				     : cell_of(NULL);
}

static struct cell format_milliseconds(const json_t *microseconds)
{
	return cell_printf("%.1f", json_number_value(microseconds) / 1000);
}

static void show_bandwidth(FILE *out, const json_t *placed, const json_t *general)
{
	static const char *const patterns[][2] = {
		{ "ring", "Ring" },
		{ "reverse_ring", "Ring, reversed" },
		{ "tree", "Double binary tree" },
		{ "halving", "Halving and doubling" },
		{ "all_to_all", "All-to-all" },
	};

	fputs("SHARE OF LINE RATE    EXPECTED  ON THE GENERAL ROUTES\n", out);
	for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++)
		fprintf(out, "%-20s  %8s  %21s\n", patterns[i][1],
			format_share(field(placed, patterns[i][0])).text,
			format_share(field(general, patterns[i][0])).text);
	fputs("These are computed from the tables, with all jobs running the same pattern.\n", out);
	if (!field(general, "ring"))
		fputs("A ring or a tree that lacks a port is broken. The means are for the other "
		      "ports.\n",
		      out);
}

static void show_rest(FILE *out, json_int_t count, const char *what)
{
	if (count > LINES_SHOWN)
		fprintf(out, "There are %lld more such %s.\n", count - LINES_SHOWN, what);
}

static void show_lagging(FILE *out, const json_t *switches)
{
	for (size_t i = 0; i < json_array_size(switches) && i < LINES_SHOWN; i++) {
		const json_t *place = json_array_get(switches, i);

		fprintf(out, "Switch %s %s.\n", format_place(place).text,
			json_is_true(field(place, "table_known"))
				? "has not taken the job's entries"
				: "has not confirmed what its table holds");
	}
	show_rest(out, (json_int_t)json_array_size(switches), "switches");
}

static void show_impaired(FILE *out, const json_t *job)
{
	const json_t *ranks = field(job, "impaired");

	for (size_t i = 0; i < json_array_size(ranks) && i < LINES_SHOWN; i++) {
		const json_t *rank = json_array_get(ranks, i);
		const char *state = field_text(rank, "state");

		fprintf(out, "Rank %s, %s, ", cell_at(rank, "rank").text,
			cell_at(rank, "host").text);
		if (!strcmp(state, "partial"))
			fprintf(out, "has no link on rail %s.\n", cell_at(rank, "rails").text);
		else
			fputs(!strcmp(state, "gone") ? "is gone.\n" : "was not found.\n", out);
	}
	show_rest(out, field_integer(job, "impaired_count"), "ranks");
}

static const char *placing_of(const json_t *job)
{
	if (json_array_size(field(job, "lagging")))
		return "and is announced, but its routes are not placed";
	if (!json_is_true(field(job, "placed")))
		return "and runs on the general routes";
	return field_integer(job, "impaired_count") ? "and has routes for the ports that are there"
						    : "and its routes are placed";
}

static void show_summary(FILE *out, const json_t *job)
{
	fprintf(out, "Job %s has %s with %s, %s.\n", cell_at(job, "id").text,
		count_at(job, "host_count", "host", "hosts").text,
		count_at(job, "port_count", "port", "ports").text, placing_of(job));
	show_lagging(out, field(job, "lagging"));
	show_impaired(out, job);
}

static void show_details(FILE *out, const json_t *job)
{
	static const struct column columns[] = {
		{ "FROM", .path = "from", .format = format_place },
		{ "TO", .path = "to", .format = format_place },
		{ "Gbit/s", .path = "rate_mbps", .format = format_gbps, .right = true },
		{ "RINGS", .path = "ring_load", .format = format_share, .right = true },
		{ "ALL-TO-ALL", .path = "all_to_all_load", .format = format_share, .right = true },
		{ "SHARED WITH", .path = "shared_with" },
		{ 0 },
	};

	show_summary(out, job);
	text_print(out, field_text(job, "hosts"));
	fputs("\n\n", out);
	if (field(job, "bandwidth"))
		show_bandwidth(out, field(job, "bandwidth"), field(job, "general_bandwidth"));
	else
		fputs("Its bandwidth cannot be computed while a table is unknown.\n", out);
	if (!json_is_true(field(job, "placed")))
		return;
	fputs("\nWorst links, with the load of all jobs as a share of their rate:\n", out);
	table_print(out, columns, field(job, "worst_links"),
		    "The job uses no link between switches.");
}

static void show_ids(FILE *out, const char *heading, const json_t *ids)
{
	for (size_t i = 0; i < json_array_size(ids); i++)
		fprintf(out, "%s %s%s", i ? "," : heading, cell_of(json_array_get(ids, i)).text,
			i + 1 == json_array_size(ids) ? "\n" : "");
}

static void show_change(FILE *out, const json_t *answer)
{
	if (field(answer, "id"))
		show_summary(out, answer);
	else
		show_ids(out, "Started:", field(answer, "started"));
	show_ids(out, "Ended:", field(answer, "ended"));
	show_ids(out, "Skipped:", field(answer, "skipped"));
	show_ids(out, "Its ring shares a link with:", field(answer, "ring_shared_with"));
	fprintf(out, "%s written, in %s.\n",
		count_at(answer, "blocks", "table block", "table blocks").text,
		time_at(answer, "took_us").text);
}

void show_job(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "JOB", .path = "id" },
		{ "HOSTS", .path = "host_count", .right = true },
		{ "PORTS", .path = "port_count", .right = true },
		{ "PLACED", .path = "placed" },
		{ "IMPAIRED", .path = "impaired_count", .right = true },
		{ "HOSTLIST", .path = "hosts" },
		{ 0 },
	};

	if (field(answer, "jobs"))
		table_print(out, columns, field(answer, "jobs"), "No job has been announced.");
	else if (field(answer, "worst_links"))
		show_details(out, answer);
	else
		show_change(out, answer);
}

void show_planned_jobs(FILE *out, const json_t *report)
{
	static const struct column columns[] = {
		{ "JOB", .path = "id" },
		{ "HOSTS", .path = "host_count", .right = true },
		{ "PLACED", .path = "placed" },
		{ "RING", .path = "bandwidth.ring", .format = format_share, .right = true },
		{ "ALL-TO-ALL", .path = "bandwidth.all_to_all", .format = format_share,
		  .right = true },
		{ "BLOCKS", .path = "blocks", .right = true },
		{ "CPU ms", .path = "cpu_us", .format = format_milliseconds, .right = true },
		{ 0 },
	};

	if (!field(report, "jobs"))
		return;
	fputs("\nJobs, in the order in which they start:\n", out);
	table_print(out, columns, field(report, "jobs"), "The file has none.");
	fputc('\n', out);
	show_bandwidth(out, field(report, "job_bandwidth"), field(report, "general_job_bandwidth"));
}
