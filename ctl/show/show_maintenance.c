#include "ctl/show/show_maintenance.h"

#include <string.h>

#include "ctl/formats.h"
#include "ctl/show/show_partitions.h"

enum { DRAINS_IN_STATUS = 5 };

/* Prints ", by alice (as root) since 2027-01-02 15:04:05: the reason", as far as that is known. */
static void show_note(FILE *out, const json_t *place)
{
	if (field(place, "owner"))
		fprintf(out, ", by %s", cell_at(place, "owner").text);
	if (field(place, "since"))
		fprintf(out, " since %s", format_time(field(place, "since")).text);
	if (field(place, "reason")) {
		fputs(": ", out);
		text_print(out, field_text(place, "reason"));
	}
}

static void show_lines(FILE *out, const char *heading, const json_t *places)
{
	size_t count = json_array_size(places);

	for (size_t i = 0; i < count && i < DRAINS_IN_STATUS; i++) {
		const json_t *place = json_array_get(places, i);

		fprintf(out, "%-10s%s%s", i ? "" : heading, format_place(place).text,
			json_is_true(field(place, "present")) ? "" : " (absent)");
		show_note(out, place);
		fputc('\n', out);
	}
	if (count > DRAINS_IN_STATUS)
		fprintf(out, "%-10sand %zu more, which `weftctl drain` lists\n", "",
			count - DRAINS_IN_STATUS);
}

void show_loss(FILE *out, const json_t *answer)
{
	if (json_is_false(field(answer, "lossless")))
		fputs("Some routes between hosts were away while the tables were rewritten.\n",
		      out);
}

void show_drain_lines(FILE *out, const json_t *answer)
{
	show_lines(out, "Drained", field(answer, "drains"));
	show_lines(out, "Disabled", field(answer, "disabled"));
}

static void show_table(FILE *out, const char *heading, const json_t *places, const char *if_empty)
{
	const struct column columns[] = {
		{ heading, "", .format = format_place },
		{ "GUID", .path = "guid" },
		{ "CABLE TO", "peer", .format = format_place },
		{ "PRESENT", .path = "present" },
		{ "SINCE", "since", .format = format_time },
		{ "BY", .path = "owner" },
		{ "REASON", .path = "reason" },
		{ 0 },
	};

	table_print(out, columns, places, if_empty);
}

void show_drains(FILE *out, const json_t *answer)
{
	const json_t *place;
	size_t i;

	json_array_foreach (field(answer, "named"), i, place)
		fprintf(out, "%s %s.\n", format_place(place).text,
			field(answer, "drained")
				? "carries no traffic between hosts, and is safe to pull"
				: "is no longer drained");
	if (!field(answer, "named"))
		show_table(out, "DRAINED", field(answer, "drains"), "Nothing is drained.");
	if (json_array_size(field(answer, "disabled"))) {
		fputc('\n', out);
		show_table(out, "DISABLED", field(answer, "disabled"), "");
	}
	show_loss(out, answer);
	show_warnings(out, answer);
}

static void show_one_port(FILE *out, const char *action, const json_t *port)
{
	fputs(format_place(field(port, "place")).text, out);
	if (json_is_object(field(port, "peer")))
		fprintf(out, ", which leads to %s,", format_place(field(port, "peer")).text);
	if (!json_is_true(field(port, "confirmed")))
		fprintf(out,
			" was told to %s; no answer came, as when one goes down with the link.\n",
			action);
	else if (!strcmp(action, "reset"))
		fputs(" has been reset.\n", out);
	else if (field(port, "still_down"))
		fprintf(out, " is enabled, but its link is still down: %s.\n",
			cell_at(port, "still_down").text);
	else
		fprintf(out, " is %sd.\n", action);
}

void show_port(FILE *out, const json_t *answer)
{
	const json_t *port;
	size_t i;

	json_array_foreach (field(answer, "ports"), i, port)
		show_one_port(out, cell_at(answer, "action").text, port);
	show_warnings(out, answer);
}

void show_led(FILE *out, const json_t *answer)
{
	const json_t *port;
	size_t i;

	json_array_foreach (field(answer, "ports"), i, port)
		fprintf(out, "The LED of %s is %s.\n", format_name(field(port, "place.name")).text,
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
