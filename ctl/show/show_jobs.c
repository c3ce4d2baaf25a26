#include "ctl/show/show_jobs.h"

#include "ctl/formats.h"

static struct cell format_share(const json_t *share)
{
	return cell_printf("%.3f", json_number_value(share));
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
}

static void show_size(FILE *out, const json_t *job)
{
	fprintf(out, "Job %s has %s with %s, %s\n", cell_at(job, "id").text,
		count_at(job, "host_count", "host", "hosts").text,
		count_at(job, "port_count", "port", "ports").text,
		json_is_true(field(job, "placed")) ? "and its routes are placed."
						   : "and runs on the general routes.");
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

	show_size(out, job);
	text_print(out, field_text(job, "hosts"));
	fputs("\n\n", out);
	show_bandwidth(out, field(job, "bandwidth"), field(job, "general_bandwidth"));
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
		show_size(out, answer);
	else
		show_ids(out, "Started:", field(answer, "started"));
	show_ids(out, "Ended:", field(answer, "ended"));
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
		{ "HOSTLIST", .path = "hosts" },
		{ 0 },
	};

	if (field(answer, "jobs"))
		table_print(out, columns, field(answer, "jobs"), "No job has been announced.");
	else if (field(answer, "bandwidth"))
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
