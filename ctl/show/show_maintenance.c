#include "ctl/show/show_maintenance.h"

#include <string.h>

#include "ctl/formats.h"
#include "ctl/show/show_partitions.h"

enum { DRAINS_IN_STATUS = 5 };

static void show_line(FILE *out, const char *heading, const json_t *places)
{
	size_t count = json_array_size(places);

	for (size_t i = 0; i < count && i < DRAINS_IN_STATUS; i++) {
		const json_t *place = json_array_get(places, i);

		fprintf(out, "%s%s%s", i ? ", " : heading, format_place(place).text,
			json_is_true(field(place, "present")) ? "" : " (absent)");
	}
	if (count > DRAINS_IN_STATUS)
		fprintf(out, " and %zu more", count - DRAINS_IN_STATUS);
	if (count)
		fputc('\n', out);
}

void show_loss(FILE *out, const json_t *answer)
{
	if (json_is_false(field(answer, "lossless")))
		fputs("Some routes between hosts were away while the tables were rewritten.\n",
		      out);
}

void show_drain_lines(FILE *out, const json_t *answer)
{
	show_line(out, "Drained   ", field(answer, "drains"));
	show_line(out, "Disabled  ", field(answer, "disabled"));
}

void show_drains(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "DRAINED", "", .format = format_place },
		{ "GUID", .path = "guid" },
		{ "CABLE TO", "peer", .format = format_place },
		{ "PRESENT", .path = "present" },
		{ 0 },
	};

	if (field(answer, "drained"))
		fprintf(out, "%s carries no traffic between hosts, and is safe to pull.\n",
			format_place(field(answer, "drained")).text);
	else if (field(answer, "undrained"))
		fprintf(out, "%s is no longer drained.\n",
			format_place(field(answer, "undrained")).text);
	else
		table_print(out, columns, field(answer, "drains"), "Nothing is drained.");
	show_loss(out, answer);
	show_warnings(out, answer);
}

void show_port(FILE *out, const json_t *answer)
{
	struct cell action = cell_at(answer, "action");

	fputs(format_place(field(answer, "place")).text, out);
	if (json_is_object(field(answer, "peer")))
		fprintf(out, ", which leads to %s,", format_place(field(answer, "peer")).text);
	if (!json_is_true(field(answer, "confirmed")))
		fprintf(out,
			" was told to %s; no answer came, as when one goes down with the link.\n",
			action.text);
	else if (!strcmp(action.text, "reset"))
		fputs(" has been reset.\n", out);
	else
		fprintf(out, " is %sd.\n", action.text);
	show_warnings(out, answer);
}

void show_led(FILE *out, const json_t *answer)
{
	fprintf(out, "The LED of %s is %s.\n", cell_at(answer, "place.name").text,
		cell_at(answer, "action").text);
}

void show_forget(FILE *out, const json_t *answer)
{
	fprintf(out, "The manager with GUID %s is no longer waited for.\n",
		cell_at(answer, "forgotten").text);
	show_warnings(out, answer);
}

void show_acknowledge(FILE *out, const json_t *answer)
{
	const json_t *problems = field(answer, "acknowledged");
	size_t count = json_integer_value(field(answer, "count"));

	fprintf(out, "Acknowledged %zu problem%s:\n", count, count == 1 ? "" : "s");
	for (size_t i = 0; i < json_array_size(problems); i++)
		fprintf(out, "  %s: %s\n", cell_at(json_array_get(problems, i), "kind").text,
			json_string_value(field(json_array_get(problems, i), "message")) ?: "");
	if (count > json_array_size(problems))
		fprintf(out, "  and %zu more\n", count - json_array_size(problems));
	fputs("What is mended and then fails again is a problem again.\n", out);
	show_warnings(out, answer);
}

void show_accept_cabling(FILE *out, const json_t *answer)
{
	if (field(answer, "dropped"))
		fputs("The accepted cabling has been dropped.\n", out);
	else
		fprintf(out,
			"This cabling is expected from now on. Switches: %s. Cables: %s, of which "
			"%s are down.\n",
			cell_at(answer, "switches").text, cell_at(answer, "cables").text,
			cell_at(answer, "cables_down").text);
	show_warnings(out, answer);
}
