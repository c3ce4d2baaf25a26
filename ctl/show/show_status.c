#include "ctl/show/show_status.h"

#include <strings.h>

#include "ctl/findings.h"
#include "ctl/formats.h"
#include "ctl/show/show_maintenance.h"

static void show_state(FILE *out, const json_t *answer)
{
	const char *reason = field_text(answer, "reason");

	fprintf(out, "State     %s%s%s\n", cell_at(answer, "state").text, *reason ? ": " : "",
		cell_printf("%s", reason).text);
	if (json_is_true(field(answer, "yielding")))
		fputs("          yields to every other manager, until `weftctl resume`\n", out);
	fprintf(out, "Subnet    %s\n",
		json_is_true(field(answer, "subnet_up")) ? "up"
		: json_is_true(field(answer, "routing.broken"))
			? "some routes are broken, and not yet repaired"
			: "not brought up by this manager");
	if (field(answer, "port"))
		fprintf(out, "Port      %s, LID %s, GUID %s\n", cell_at(answer, "port").text,
			cell_at(answer, "lid").text, cell_at(answer, "guid").text);
	else
		fputs("Port      none\n", out);
}

static void show_manager(FILE *out, const char *heading, const json_t *manager)
{
	const char *state = field_text(manager, "state");

	fprintf(out, "%-10s%s, LID %s, GUID %s, priority %s", heading,
		format_place(field(manager, "place")).text, cell_at(manager, "lid").text,
		cell_at(manager, "guid").text, cell_at(manager, "priority").text);
	if (strcasecmp(state, heading) != 0)
		fprintf(out, ", %s", cell_at(manager, "state").text);
	fputs(json_is_true(field(manager, "self")) ? " (this manager)\n" : "\n", out);
}

static void show_managers(FILE *out, const json_t *answer)
{
	const json_t *standbys = field(answer, "standbys");

	if (field(answer, "master"))
		show_manager(out, "Master", field(answer, "master"));
	else
		fputs("Master    none known\n", out);
	for (size_t i = 0; i < json_array_size(standbys); i++)
		show_manager(out, "Standby", json_array_get(standbys, i));
	if (!json_array_size(standbys))
		fputs("Standby   none\n", out);
}

static void show_fabric(FILE *out, const json_t *answer)
{
	fprintf(out, "Fabric    %s, %s", count_at(answer, "switches", "switch", "switches").text,
		count_at(answer, "hosts", "adapter port", "adapter ports").text);
	if (field_integer(answer, "routers"))
		fprintf(out, ", %s", count_at(answer, "routers", "router", "routers").text);
	fprintf(out, ", %s", count_at(answer, "links", "link", "links").text);
	if (field_integer(answer, "inactive_links"))
		fprintf(out, " (%s not active)", cell_at(answer, "inactive_links").text);
	fprintf(out, ", %s\n",
		count_at(answer, "groups", "multicast group", "multicast groups").text);
	if (field(answer, "last_lost_link"))
		fprintf(out, "Lost      %s, the latest from %s to %s\n",
			count_at(answer, "lost_links", "link", "links").text,
			format_place(field(answer, "last_lost_link.from")).text,
			format_place(field(answer, "last_lost_link.to")).text);
	if (field(answer, "routing.engine"))
		fprintf(out, "Routing   %s, %s\n", cell_at(answer, "routing.engine").text,
			json_is_true(field(answer, "routing.verified")) ? "verified"
									: "not verified");
	else
		fputs("Routing   none\n", out);
	if (field(answer, "routing.reason"))
		fprintf(out, "          %s\n", cell_at(answer, "routing.reason").text);
	if (field(answer, "routing.unbalanced"))
		fprintf(out,
			"          the tables in use give a bandwidth of %.2f; `weftctl "
			"rebalance` would give %.2f\n",
			json_number_value(field(answer, "routing.unbalanced.bandwidth")),
			json_number_value(field(answer, "routing.unbalanced.fresh_bandwidth")));
}

static void show_activity(FILE *out, const json_t *answer)
{
	fprintf(out, "Sweeps    %s finished", cell_at(answer, "sweeps").text);
	if (field_integer(answer, "sweeps"))
		fprintf(out, ", the last in %s", time_at(answer, "last_sweep_us").text);
	fprintf(out, "; now %s\n", cell_at(answer, "phase").text);
	fprintf(out, "SMPs      %s, %s, %s\n", count_at(answer, "smps.gets", "Get", "Gets").text,
		count_at(answer, "smps.sets", "Set", "Sets").text,
		count_at(answer, "smps.timeouts", "timeout", "timeouts").text);
}

static void show_problems(FILE *out, const json_t *answer)
{
	size_t count = problems_count_alarms(answer);

	if (count)
		fprintf(out, "Problems  %zu\n", count);
	else
		fputs("Problems  none\n", out);
	problems_print(out, answer);
}

void show_status(FILE *out, const json_t *answer)
{
	fprintf(out, "Version   weftd %s\n", cell_at(answer, "version").text);
	show_state(out, answer);
	show_managers(out, answer);
	show_fabric(out, answer);
	show_drain_lines(out, answer);
	show_activity(out, answer);
	show_problems(out, answer);
}

void show_sweep(FILE *out, const json_t *answer)
{
	fprintf(out, "The sweep took %s.\n", time_at(answer, "took_us").text);
	show_loss(out, answer);
	fputc('\n', out);
	show_status(out, answer);
}

void show_config(FILE *out, const json_t *answer)
{
	const json_t *line;
	size_t i;

	json_array_foreach (field(answer, "lines"), i, line) {
		text_print(out, json_string_value(line) ?: "");
		fputc('\n', out);
	}
}

void show_log_level(FILE *out, const json_t *answer)
{
	fprintf(out, "%s\n", cell_at(answer, "level").text);
}
