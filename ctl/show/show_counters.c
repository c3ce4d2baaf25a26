#include "ctl/show/show_counters.h"

#include <string.h>

#include "ctl/formats.h"
#include "fabric/counters.h"

static double number_at(const json_t *row, const char *group, enum counter kind)
{
	return json_number_value(field(field(row, group), counter_name(kind)));
}

static struct cell scaled(double value, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t power = 0;

	for (; value >= 999.5 && *prefixes[power] != 'E'; power++)
		value /= 1000;
	return cell_printf("%.3g%s%s%s", value, *unit ? " " : "", prefixes[power], unit);
}

static struct cell format_bytes(const json_t *value)
{
	return scaled(json_number_value(value), "B");
}

static struct cell format_bit_rate(const json_t *bytes)
{
	return scaled(8 * json_number_value(bytes), "b/s");
}

static struct cell format_rate(const json_t *value)
{
	return scaled(json_number_value(value), "");
}

static struct cell format_load(const json_t *row)
{
	double capacity = json_number_value(field(row, "rate_mbps")) * 1e6 / 8;

	if (capacity <= 0)
		return cell_printf("-");
	return cell_printf("%.0f%%",
			   100 * number_at(row, "rates", COUNTER_TRANSMIT_BYTES) / capacity);
}

static struct cell format_errors(const json_t *row)
{
	struct cell all = { "" };

	for (int kind = 0; kind < COUNTER_ERROR_KINDS; kind++) {
		double total = number_at(row, "totals", kind), rate = number_at(row, "rates", kind);

		if (total > 0)
			all = cell_printf("%s%s%s %.0f", all.text, *all.text ? ", " : "",
					  counter_name(kind), total);
		if (rate > 0)
			all = cell_printf("%s (+%s/min)", all.text, scaled(60 * rate, "").text);
	}
	return *all.text ? all : cell_printf("none");
}

static void show_one_port(FILE *out, const json_t *row)
{
	static const struct column columns[] = {
		{ "COUNTER", .path = "name" },
		{ "TOTAL", .path = "total", .right = true },
		{ "A SECOND", .path = "rate", .format = format_rate, .right = true },
		{ 0 },
	};
	json_t *rows = json_array();

	fprintf(out, "%s, cabled to %s\n", format_place(field(row, "port")).text,
		format_place(field(row, "peer")).text);
	for (int kind = 0; kind < COUNTER_KINDS; kind++) {
		const char *name = counter_name(kind);

		json_array_append_new(
			rows, json_pack("{s:s, s:I, s:f}", "name", name, "total",
					json_integer_value(field(field(row, "totals"), name)),
					"rate", number_at(row, "rates", kind)));
	}
	table_print(out, columns, rows, "");
	json_decref(rows);
}

static bool explain_if_unread(FILE *out, const json_t *answer)
{
	if (field_integer(answer, "ports_read"))
		return false;
	fputs("No port has been read yet. Only the master reads them, every counters_interval_s,\n"
	      "and never if that is 0.\n",
	      out);
	return true;
}

void show_counters(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "PORT", .path = "port", .format = format_place },
		{ "PEER", .path = "peer", .format = format_place },
		{ "SENT", .path = "totals.transmit_bytes", .format = format_bytes, .right = true },
		{ "RECEIVED", .path = "totals.receive_bytes", .format = format_bytes,
		  .right = true },
		{ "LOAD", .path = "", .format = format_load, .right = true },
		{ "WAIT/S", .path = "rates.transmit_wait", .format = format_rate, .right = true },
		{ "ERRORS", .path = "", .format = format_errors },
		{ 0 },
	};
	const json_t *ports = field(answer, "ports");

	unknown_names_print(out, answer);
	if (field(answer, "cleared"))
		fputs("The totals start again from 0.\n", out);
	else if (explain_if_unread(out, answer) && !json_array_size(ports))
		return;
	else if (json_array_size(ports) == 1)
		show_one_port(out, json_array_get(ports, 0));
	else
		table_print(out, columns, ports, "Nothing has been counted: no errors to show.");
}

void show_top(FILE *out, const json_t *answer)
{
	static const struct column errors[] = {
		{ "COUNTED AT", .path = "port", .format = format_place },
		{ "PEER", .path = "peer", .format = format_place },
		{ "ERRORS", .path = "", .format = format_errors },
		{ 0 },
	};
	static const struct column flows[] = {
		{ "FROM", .path = "port", .format = format_place },
		{ "TO", .path = "peer", .format = format_place },
		{ "RATE", .path = "rates.transmit_bytes", .format = format_bit_rate,
		  .right = true },
		{ "LOAD", .path = "", .format = format_load, .right = true },
		{ "WAIT/S", .path = "rates.transmit_wait", .format = format_rate, .right = true },
		{ 0 },
	};

	unknown_names_print(out, answer);
	if (explain_if_unread(out, answer))
		return;
	fputs("Most errors:\n", out);
	table_print(out, errors, field(answer, "errors"), "None.");
	fputs("\nMost traffic:\n", out);
	table_print(out, flows, field(answer, "traffic"), "None.");
	fputs("\nMost waiting:\n", out);
	table_print(out, flows, field(answer, "waiting"), "None.");
}
