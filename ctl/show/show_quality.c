#include "ctl/show/show_quality.h"

#include <sys/param.h>

#include "ctl/formats.h"
#include "ctl/show/show_jobs.h"

enum { CUT_OFF_SHOWN = 10 };

static double real_at(const json_t *object, const char *path)
{
	return json_number_value(field(object, path));
}

static void show_verdict(FILE *out, const json_t *answer)
{
	if (json_is_true(field(answer, "verified"))) {
		fputs("Verdict   verified: every LID is reached, with no credit loop", out);
	} else {
		fputs("Verdict   NOT VERIFIED: ", out);
		text_print(out, field_text(answer, "fault"));
	}
	if (field(answer, "engine"))
		fprintf(out, "\nRouting   %s, on %s\n", cell_at(answer, "engine").text,
			count_at(answer, "lanes", "VL", "VLs").text);
	else
		fputs("\nRouting   the master's, as this standby has read it from the switches\n",
		      out);
	if (field(answer, "reason"))
		fprintf(out, "          %s\n", cell_at(answer, "reason").text);
	fprintf(out, "Fabric    %s, %s\n", count_at(answer, "switches", "switch", "switches").text,
		count_at(answer, "hosts", "adapter port", "adapter ports").text);
	if (field_integer(answer, "lost_pairs"))
		fprintf(out, "Lost      %s of adapter ports\n",
			count_at(answer, "lost_pairs", "pair", "pairs").text);
	if (field(answer, "differing_blocks"))
		fprintf(out, "Switches  %s from the plan\n",
			count_at(answer, "differing_blocks", "block differed", "blocks differed")
				.text);
}

static void show_cut_off_and_repair(FILE *out, const json_t *answer)
{
	const json_t *cut_off = field(answer, "cut_off");
	size_t count = json_array_size(cut_off);

	if (count || field(answer, "repair_blocks")) {
		fputs(count ? "Cut off  " : "Cut off   nothing", out);
		for (size_t i = 0; i < MIN(count, CUT_OFF_SHOWN); i++)
			fprintf(out, "%s %s", i ? "," : "",
				format_place(json_array_get(cut_off, i)).text);
		if (count > CUT_OFF_SHOWN)
			fprintf(out, " and %zu more", count - CUT_OFF_SHOWN);
		fputc('\n', out);
	}
	if (field(answer, "repair_blocks"))
		fprintf(out, "Repair    %s to write, found in %s\n",
			count_at(answer, "repair_blocks", "block", "blocks").text,
			time_at(answer, "repair_us").text);
}

static void show_hops(FILE *out, const json_t *answer)
{
	const json_t *pairs = field(answer, "hops.pairs");
	const char *separator = "; pairs with";

	fprintf(out, "Hops      mean %.2f, most %s", real_at(answer, "hops.mean"),
		cell_at(answer, "hops.max").text);
	for (size_t hops = 0; hops < json_array_size(pairs); hops++) {
		json_int_t count = json_integer_value(json_array_get(pairs, hops));

		if (!count)
			continue;
		fprintf(out, "%s %zu: %lld", separator, hops, count);
		separator = ",";
	}
	fputc('\n', out);
}

static struct cell format_load(const json_t *load)
{
	return cell_printf("%.0f", json_number_value(load));
}

void show_quality(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "FROM", .path = "from", .format = format_place },
		{ "TO", .path = "to", .format = format_place },
		{ "Gbit/s", .path = "rate_mbps", .format = format_gbps, .right = true },
		{ "ROUTES", .path = "routes", .right = true },
		{ "LOAD", .path = "load", .format = format_load, .right = true },
		{ 0 },
	};
	const json_t *by_routes = field(answer, "busiest_by_routes");
	const json_t *by_load = field(answer, "busiest_by_load");

	show_verdict(out, answer);
	show_cut_off_and_repair(out, answer);
	show_hops(out, answer);
	fprintf(out, "Bandwidth %.3f of the hosts' rate in random permutations, %.3f in shifts\n",
		real_at(answer, "random_bandwidth"), real_at(answer, "shift_bandwidth"));
	if (field(answer, "route_us"))
		fprintf(out, "Time      %s to route and verify\n",
			time_at(answer, "route_us").text);
	else
		fprintf(out, "Time      %s to verify and measure\n",
			time_at(answer, "check_us").text);
	fputs("\nBusiest links:\n", out);
	table_print(out, columns, by_routes, "None carries routes between hosts.");
	if (by_load && !json_equal(by_routes, by_load)) {
		fputs("\nBusiest for their rate:\n", out);
		table_print(out, columns, by_load, "");
	}
	show_planned_jobs(out, answer);
}
