#include "ctl/show/show_partitions.h"

#include <string.h>
#include <sys/param.h>

#include "ctl/formats.h"

enum { MEMBERS_IN_TABLE = 3, PORTS_SHOWN = 20 };

void show_warnings(FILE *out, const json_t *answer)
{
	const json_t *warnings = field(answer, "warnings");

	for (size_t i = 0; i < json_array_size(warnings); i++)
		fprintf(out, "Warning: %s.\n", cell_of(json_array_get(warnings, i)).text);
}

static struct cell format_members(const json_t *members)
{
	size_t count = json_array_size(members);

	if (count > MEMBERS_IN_TABLE)
		return cell_printf("%s and %zu more", cell_of(json_array_get(members, 0)).text,
				   count - 1);
	return count ? cell_of(members) : cell_printf("none");
}

static void show_list(FILE *out, const json_t *partitions)
{
	static const struct column columns[] = {
		{ "NAME", .path = "name" },
		{ "P_KEY", .path = "pkey" },
		{ "ORIGIN", .path = "origin" },
		{ "IPOIB", .path = "ipoib" },
		{ "SL", .path = "sl", .right = true },
		{ "FULL", .path = "ports.full", .right = true },
		{ "LIMITED", .path = "ports.limited", .right = true },
		{ "MEMBERS", .path = "members", .format = format_members },
		{ 0 },
	};
	const json_t *members = field(json_array_get(partitions, 0), "members");

	table_print(out, columns, partitions, "There are no partitions.");
	if (json_array_size(partitions) > 1 || json_array_size(members) <= MEMBERS_IN_TABLE)
		return;
	fputs("\nMembers:\n", out);
	for (size_t i = 0; i < json_array_size(members); i++)
		fprintf(out, "  %s\n", cell_of(json_array_get(members, i)).text);
}

/*
 * Every match is shown, so that the administrator can spot a host that a pattern matched by
 * mistake.
 */
static void show_matched(FILE *out, const json_t *matched)
{
	size_t count = json_array_size(matched);

	if (count)
		fprintf(out, "Matched %zu member%s:\n", count, count == 1 ? "" : "s");
	for (size_t i = 0; i < count; i++) {
		const json_t *item = json_array_get(matched, i);

		fprintf(out, "  %s", cell_at(item, "member").text);
		if (field(item, "name"))
			fprintf(out, "  %s", cell_at(item, "name").text);
		fputs(json_is_false(field(item, "present")) ? "  (not on the fabric)\n" : "\n",
		      out);
	}
}

void show_partition(FILE *out, const json_t *answer)
{
	show_matched(out, field(answer, "matched"));
	if (field(answer, "partitions"))
		show_list(out, field(answer, "partitions"));
	else if (json_is_true(field(answer, "changed")))
		fputs("The change has been stored.\n", out);
	else
		fputs(json_array_size(field(answer, "warnings")) ? "Nothing has changed.\n"
								 : "Nothing needed to change.\n",
		      out);
	show_warnings(out, answer);
}

static void show_setting(FILE *out, const json_t *setting)
{
	fprintf(out, "Setting %s changes", cell_at(setting, "key").text);
	if (field(setting, "to"))
		fprintf(out, " from \"%s\" to \"%s\"", cell_at(setting, "from").text,
			cell_at(setting, "to").text);
	fputs(".\n", out);
}

static void show_definition(FILE *out, const json_t *partition)
{
	struct cell change = cell_at(partition, "change");
	bool is_edited = !strcmp(change.text, "members") || !strcmp(change.text, "settings");

	fprintf(out, "Partition %s (%s) %s %s.\n", cell_at(partition, "name").text,
		cell_at(partition, "pkey").text, is_edited ? "has other" : "is", change.text);
}

static void show_ports(FILE *out, const json_t *change)
{
	const json_t *ports = field(change, "ports");
	json_int_t count = field_integer(change, "count");
	json_int_t shown = MIN((json_int_t)json_array_size(ports), PORTS_SHOWN);

	for (json_int_t i = 0; i < shown; i++)
		fprintf(out, "  %s\n", format_place_guid(json_array_get(ports, i)).text);
	if (count > shown)
		fprintf(out, "  and %lld more\n", count - shown);
}

static void show_membership(FILE *out, const json_t *change)
{
	json_int_t count = field_integer(change, "count");
	struct cell from = cell_at(change, "from"), to = cell_at(change, "to");
	const char *s = count == 1 ? "s" : "";

	fprintf(out, "%lld port%s ", count, count == 1 ? "" : "s");
	if (!strcmp(from.text, "none"))
		fprintf(out, "gain%s %s membership of", s, to.text);
	else if (!strcmp(to.text, "none"))
		fprintf(out, "lose%s %s membership of", s, from.text);
	else
		fprintf(out, "change%s from %s to %s membership of", s, from.text, to.text);
	fprintf(out, " %s (%s):\n", cell_at(change, "partition").text,
		cell_at(change, "pkey").text);
	show_ports(out, change);
}

static void show_index0(FILE *out, const json_t *change)
{
	fprintf(out, "Index 0 changes from %s (%s) to %s (%s) on %s:\n",
		cell_at(change, "from.partition").text, cell_at(change, "from.pkey").text,
		cell_at(change, "to.partition").text, cell_at(change, "to.pkey").text,
		count_at(change, "count", "port", "ports").text);
	show_ports(out, change);
}

static void show_swap(FILE *out, const json_t *swap)
{
	fprintf(out, "In partition %s, %s is now %s, in place of %s.\n",
		cell_at(swap, "partition").text, cell_at(swap, "name").text,
		cell_at(swap, "to").text, cell_at(swap, "from").text);
}

/* Returns the number of items in the list. */
static size_t show_each(FILE *out, const json_t *list, void (*show)(FILE *out, const json_t *item))
{
	for (size_t i = 0; i < json_array_size(list); i++)
		show(out, json_array_get(list, i));
	return json_array_size(list);
}

void show_reload(FILE *out, const json_t *answer)
{
	if (json_is_false(field(answer, "reloaded"))) {
		show_warnings(out, answer);

		size_t count = show_each(out, field(answer, "settings"), show_setting);

		count += show_each(out, field(answer, "partitions"), show_definition);
		count += show_each(out, field(answer, "swaps"), show_swap);
		count += show_each(out, field(answer, "memberships"), show_membership);
		count += show_each(out, field(answer, "index0"), show_index0);
		if (count && json_array_size(field(answer, "warnings")))
			fputs("See the warnings at the top.\n", out);
		fputs(count ? "This was a dry run: nothing has changed.\n"
			    : "A reload would change no setting and no partition.\n",
		      out);
	} else {
		fputs("The configuration has been reloaded.\n", out);
		show_each(out, field(answer, "swaps"), show_swap);
		show_warnings(out, answer);
	}
}
