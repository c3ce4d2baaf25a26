#include "ctl/show/show.h"

#include "config/options.h"
#include "ctl/formats.h"
#include "ctl/show/show_partitions.h"
#include "mad/encoding.h"

static struct cell format_lid_range(const json_t *end_port)
{
	json_int_t lid = field_integer(end_port, "lid"), lmc = field_integer(end_port, "lmc") & 7;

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
	return cell_printf("%s%s", field_text(node, "type"),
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
	unknown_names_print(out, answer);
	show_warnings(out, answer);
}

static struct cell format_link_state(const json_t *link)
{
	return cell_printf("%s%s", field_text(link, "state"),
			   json_is_true(field(link, "sidelined")) ? ",sidelined" : "");
}

void show_links(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "FROM", .path = "from", .format = format_place },
		{ "TO", .path = "to", .format = format_place },
		{ "STATE", .path = "", .format = format_link_state },
		{ "LINK", .path = "", .format = format_rate_name },
		{ "Gbit/s", .path = "rate_mbps", .format = format_gbps, .right = true },
		{ "MTU", .path = "mtu", .right = true },
		{ "VLS", .path = "data_vls", .right = true },
		{ 0 },
	};

	table_print(out, columns, field(answer, "links"), "No links.");
	unknown_names_print(out, answer);
	show_warnings(out, answer);
}

void show_routes(FILE *out, const json_t *answer)
{
	static const struct column summary[] = {
		{ "SWITCH", .path = "name", .format = format_name },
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
		{ "SWITCH", .path = "switch.name", .format = format_name },
		{ "LID", .path = "lid", .right = true },
		{ "OUT-PORT", .path = "port", .right = true },
		{ "OWNER", .path = "owner", .format = format_place },
		{ "OWNER-GUID", .path = "owner.guid" },
		{ 0 },
	};

	if (field(answer, "routes"))
		table_print(out, field(answer, "switch") ? table + 1 : table,
			    field(answer, "routes"), "No routes.");
	else
		table_print(out, summary, field(answer, "switches"), "No switches.");
}

/* A group's rate goes by the name that the settings and the SA's refusals use. */
static struct cell format_nominal_rate(const json_t *rate_mbps)
{
	uint32_t rate = rate_from_code(rate_to_code(json_integer_value(rate_mbps)));

	return cell_printf("%s Gb/s", option_word_of(option_rates, rate));
}

void show_groups(FILE *out, const json_t *answer)
{
	static const struct column groups[] = {
		{ "MGID", .path = "mgid" },
		{ "MLID", .path = "mlid" },
		{ "P_KEY", .path = "pkey" },
		{ "Q_KEY", .path = "qkey" },
		{ "MTU", .path = "mtu", .right = true },
		{ "RATE", .path = "rate_mbps", .format = format_nominal_rate, .right = true },
		{ "SL", .path = "sl", .right = true },
		{ "MEMBERS", .path = "member_count", .right = true },
		{ 0 },
	};
	static const struct column members[] = {
		{ "MEMBER", .path = "owner", .format = format_place },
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
