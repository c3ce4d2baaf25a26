#include "ctl/show.h"

#include <strings.h>
#include <sys/param.h>

#include "ctl/findings.h"
#include "ctl/steer.h"
#include "ctl/table.h"

/* With the lines above them, these fit one screen. */
enum { CUT_OFF_SHOWN = 10 };

static json_int_t number_at(const json_t *object, const char *path)
{
	return json_integer_value(field(object, path));
}

static const char *string_at(const json_t *object, const char *path)
{
	const char *text = json_string_value(field(object, path));

	return text ? text : "";
}

static struct cell count_of(const json_t *answer, const char *path, const char *one,
			    const char *many)
{
	return cell_printf("%s %s", cell_at(answer, path).text,
			   number_at(answer, path) == 1 ? one : many);
}

static struct cell time_at(const json_t *answer, const char *path)
{
	double ms = (double)number_at(answer, path) / 1000;

	return ms < 1000 ? cell_printf("%.1f ms", ms) : cell_printf("%.1f s", ms / 1000);
}

static void show_state(FILE *out, const json_t *answer)
{
	const char *reason = string_at(answer, "reason");

	fprintf(out, "State     %s%s%s\n", cell_at(answer, "state").text, *reason ? ": " : "",
		cell_printf("%s", reason).text);
	if (json_is_true(field(answer, "yielding")))
		fputs("          yields to every other manager, until `weftctl resume`\n", out);
	fprintf(out, "Subnet    %s\n",
		json_is_true(field(answer, "subnet_up")) ? "up" : "not brought up by this manager");
	if (field(answer, "port"))
		fprintf(out, "Port      %s, LID %s, GUID %s\n", cell_at(answer, "port").text,
			cell_at(answer, "lid").text, cell_at(answer, "guid").text);
	else
		fputs("Port      none\n", out);
}

/* As it is typed: `leaf3:19`, or `leaf3` for the switch itself. */
static struct cell format_port(const json_t *port)
{
	if (!number_at(port, "port"))
		return cell_at(port, "name");
	return cell_printf("%s:%s", string_at(port, "name"), cell_at(port, "port").text);
}

static void show_manager(FILE *out, const char *heading, const json_t *manager)
{
	const char *state = string_at(manager, "state");

	fprintf(out, "%-10s%s, LID %s, GUID %s, priority %s", heading,
		format_port(field(manager, "place")).text, cell_at(manager, "lid").text,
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
	fprintf(out, "Fabric    %s, %s", count_of(answer, "switches", "switch", "switches").text,
		count_of(answer, "hosts", "host", "hosts").text);
	if (number_at(answer, "routers"))
		fprintf(out, ", %s", count_of(answer, "routers", "router", "routers").text);
	fprintf(out, ", %s", count_of(answer, "links", "link", "links").text);
	if (number_at(answer, "inactive_links"))
		fprintf(out, " (%s not active)", cell_at(answer, "inactive_links").text);
	fprintf(out, ", %s\n",
		count_of(answer, "groups", "multicast group", "multicast groups").text);
	if (field(answer, "last_lost_link"))
		fprintf(out, "Lost      %s, the latest from %s to %s\n",
			count_of(answer, "lost_links", "link", "links").text,
			format_port(field(answer, "last_lost_link.from")).text,
			format_port(field(answer, "last_lost_link.to")).text);
	if (field(answer, "routing.engine"))
		fprintf(out, "Routing   %s, %s\n", cell_at(answer, "routing.engine").text,
			json_is_true(field(answer, "routing.verified")) ? "verified"
									: "not verified");
	else
		fputs("Routing   none\n", out);
	if (field(answer, "routing.reason"))
		fprintf(out, "          %s\n", cell_at(answer, "routing.reason").text);
}

static void show_activity(FILE *out, const json_t *answer)
{
	fprintf(out, "Sweeps    %s finished", cell_at(answer, "sweeps").text);
	if (number_at(answer, "sweeps"))
		fprintf(out, ", the last in %s", time_at(answer, "last_sweep_us").text);
	fprintf(out, "; now %s\n", cell_at(answer, "phase").text);
	fprintf(out, "SMPs      %s, %s, %s\n", count_of(answer, "smps.gets", "Get", "Gets").text,
		count_of(answer, "smps.sets", "Set", "Sets").text,
		count_of(answer, "smps.timeouts", "timeout", "timeouts").text);
}

static void show_problems(FILE *out, const json_t *problems)
{
	size_t count = json_array_size(problems);

	if (count)
		fprintf(out, "Problems  %zu\n", count);
	else
		fputs("Problems  none\n", out);
	problems_print(out, problems);
}

void show_status(FILE *out, const json_t *answer)
{
	fprintf(out, "Version   weftd %s\n", cell_at(answer, "version").text);
	show_state(out, answer);
	show_managers(out, answer);
	show_fabric(out, answer);
	show_drain_lines(out, answer);
	show_activity(out, answer);
	show_problems(out, field(answer, "problems"));
}

void show_sweep(FILE *out, const json_t *answer)
{
	fprintf(out, "The sweep took %s.\n\n", time_at(answer, "last_sweep_us").text);
	show_status(out, answer);
}

static struct cell format_rate(const json_t *rate_mbps)
{
	return cell_printf("%.4g", json_number_value(rate_mbps) / 1000);
}

static struct cell format_lid_range(const json_t *end_port)
{
	json_int_t lid = number_at(end_port, "lid"), lmc = number_at(end_port, "lmc") & 7;

	if (!lid || !lmc)
		return cell_at(end_port, "lid");
	return cell_printf("%lld-%lld", lid, lid | ((1 << lmc) - 1));
}

static struct cell format_lids(const json_t *end_ports)
{
	struct cell cell = format_lid_range(json_array_get(end_ports, 0));

	for (size_t i = 1; i < json_array_size(end_ports); i++)
		cell = cell_printf("%s,%s", cell.text,
				   format_lid_range(json_array_get(end_ports, i)).text);
	return cell;
}

static struct cell format_node_type(const json_t *node)
{
	return cell_printf("%s%s", string_at(node, "type"),
			   json_is_false(field(node, "present")) ? ",absent" : "");
}

void show_nodes(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "NAME", .path = "name" },
		{ "TYPE", .path = "", .format = format_node_type },
		{ "GUID", .path = "guid" },
		{ "LID", .path = "end_ports", .format = format_lids, .right = true },
		{ "PORTS", .path = "ports", .right = true },
		{ "LINKS", .path = "links", .right = true },
		{ 0 },
	};

	table_print(out, columns, field(answer, "nodes"), "No nodes.");
}

static struct cell format_link_state(const json_t *link)
{
	return cell_printf("%s%s", string_at(link, "state"),
			   json_is_true(field(link, "sidelined")) ? ",sidelined" : "");
}

static struct cell format_link_kind(const json_t *link)
{
	return cell_printf("%sx %s", cell_at(link, "lanes").text, string_at(link, "speed"));
}

void show_links(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "FROM", .path = "from", .format = format_port },
		{ "TO", .path = "to", .format = format_port },
		{ "STATE", .path = "", .format = format_link_state },
		{ "LINK", .path = "", .format = format_link_kind },
		{ "Gbit/s", .path = "rate_mbps", .format = format_rate, .right = true },
		{ "MTU", .path = "mtu", .right = true },
		{ "VLS", .path = "data_vls", .right = true },
		{ 0 },
	};

	table_print(out, columns, field(answer, "links"), "No links.");
}

void show_routes(FILE *out, const json_t *answer)
{
	static const struct column summary[] = {
		{ "SWITCH", .path = "name" },
		{ "GUID", .path = "guid" },
		{ "LID", .path = "lid", .right = true },
		{ "ROUTED", .path = "routed_lids", .right = true },
		{ "UNROUTED", .path = "unrouted_lids", .right = true },
		{ "PORTS-USED", .path = "ports_used", .right = true },
		{ "BUSIEST-PORT", .path = "busiest_port", .right = true },
		{ "ITS-LIDS", .path = "busiest_port_lids", .right = true },
		{ 0 },
	};
	static const struct column table[] = {
		{ "LID", .path = "lid", .right = true },
		{ "OUT-PORT", .path = "port", .right = true },
		{ "OWNER", .path = "owner", .format = format_port },
		{ "OWNER-GUID", .path = "owner.guid" },
		{ 0 },
	};

	if (field(answer, "switch"))
		table_print(out, table, field(answer, "routes"), "No routes.");
	else
		table_print(out, summary, field(answer, "switches"), "No switches.");
}

void show_groups(FILE *out, const json_t *answer)
{
	static const struct column groups[] = {
		{ "MGID", .path = "mgid" },
		{ "MLID", .path = "mlid" },
		{ "P_KEY", .path = "pkey" },
		{ "Q_KEY", .path = "qkey" },
		{ "MTU", .path = "mtu", .right = true },
		{ "Gbit/s", .path = "rate_mbps", .format = format_rate, .right = true },
		{ "SL", .path = "sl", .right = true },
		{ "MEMBERS", .path = "member_count", .right = true },
		{ 0 },
	};
	static const struct column members[] = {
		{ "MEMBER", .path = "owner", .format = format_port },
		{ "PORT-GUID", .path = "port_guid" },
		{ "LID", .path = "lid", .right = true },
		{ "JOINED-AS", .path = "join_state" },
		{ 0 },
	};

	if (!field(answer, "group")) {
		table_print(out, groups, field(answer, "groups"), "No multicast groups.");
		return;
	}

	json_t *only = json_pack("[O]", field(answer, "group"));

	table_print(out, groups, only, "");
	json_decref(only);
	fputc('\n', out);
	table_print(out, members, field(answer, "members"), "No members.");
}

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
		text_print(out, string_at(answer, "fault"));
	}
	fprintf(out, "\nRouting   %s, on %s\n", cell_at(answer, "engine").text,
		count_of(answer, "lanes", "VL", "VLs").text);
	if (field(answer, "reason"))
		fprintf(out, "          %s\n", cell_at(answer, "reason").text);
	fprintf(out, "Fabric    %s, %s\n", count_of(answer, "switches", "switch", "switches").text,
		count_of(answer, "hosts", "host", "hosts").text);
	if (number_at(answer, "lost_pairs"))
		fprintf(out, "Lost      %s of hosts\n",
			count_of(answer, "lost_pairs", "pair", "pairs").text);
	if (field(answer, "differing_blocks"))
		fprintf(out, "Switches  %s from the plan\n",
			count_of(answer, "differing_blocks", "block differed", "blocks differed")
				.text);
}

static void show_damage(FILE *out, const json_t *answer)
{
	const json_t *cut_off = field(answer, "cut_off");
	size_t count = json_array_size(cut_off);

	if (count || field(answer, "repair_blocks")) {
		fputs(count ? "Cut off  " : "Cut off   nothing", out);
		for (size_t i = 0; i < MIN(count, CUT_OFF_SHOWN); i++)
			fprintf(out, "%s %s", i ? "," : "",
				format_port(json_array_get(cut_off, i)).text);
		if (count > CUT_OFF_SHOWN)
			fprintf(out, " and %zu more", count - CUT_OFF_SHOWN);
		fputc('\n', out);
	}
	if (field(answer, "repair_blocks"))
		fprintf(out, "Repair    %s to write, found in %s\n",
			count_of(answer, "repair_blocks", "block", "blocks").text,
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

void show_assessment(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "FROM", .path = "from", .format = format_port },
		{ "TO", .path = "to", .format = format_port },
		{ "Gbit/s", .path = "rate_mbps", .format = format_rate, .right = true },
		{ "ROUTES", .path = "routes", .right = true },
		{ "LOAD", .path = "load", .format = format_load, .right = true },
		{ 0 },
	};
	const json_t *by_routes = field(answer, "busiest_by_routes");
	const json_t *by_load = field(answer, "busiest_by_load");

	show_verdict(out, answer);
	show_damage(out, answer);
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
}
