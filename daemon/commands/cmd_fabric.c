/* The commands `nodes`, `links` and `routes`, which need nothing but a view. */
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/standby_call.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "util/alloc.h"
#include "util/bitset.h"

/*
 * A switch's summary takes a pass over its whole LFT, so a piece of the reply holds only a few
 * summaries.
 */
enum { SUMMARIES_PER_PIECE = 8, MAX_TABLES = 256 };

static bool is_selected(const struct reply *reply, uint32_t port)
{
	return !reply->ports || bitset_has(reply->ports, port);
}

static const char *type_name(enum node_type type)
{
	return type == NODE_SWITCH ? "switch" : type == NODE_ROUTER ? "router" : "adapter";
}

static const char *state_name(enum port_state state)
{
	static const char *const names[] = {
		[PORT_DOWN] = "down",
		[PORT_INIT] = "init",
		[PORT_ARMED] = "armed",
		[PORT_ACTIVE] = "active",
	};

	return state >= PORT_DOWN && state <= PORT_ACTIVE ? names[state] : "unknown";
}

static json_t *end_port_json(const struct fabric *fabric, uint32_t index)
{
	const struct port *port = &fabric->ports[index];

	return reply_pack("{s:i, s:o, s:o, s:i, s:b}", "port", port->number, "guid",
			  reply_guid(fabric_guid_of(fabric, index)), "lid",
			  reply_lid(fabric, index), "lmc", fabric_endpoint_of(fabric, index)->lmc,
			  "present", fabric_is_live_end_port(fabric, index));
}

static json_t *node_item(const struct reply *reply, uint32_t index)
{
	const struct fabric *fabric = reply->view->fabric;
	const struct node *node = &fabric->nodes[index];

	if (reply->ports ? !is_selected(reply, node->first_port) : !node->present)
		return NULL;

	json_t *end_ports = reply_pack("[]");
	int links = 0;

	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		links += fabric->ports[port].peer != NO_INDEX;
		if (fabric_is_end_port(fabric, port) && fabric_guid_of(fabric, port))
			json_array_append_new(end_ports, end_port_json(fabric, port));
	}
	return reply_pack("{s:o, s:o, s:s, s:b, s:o, s:o, s:o, s:i, s:i, s:o}", "name",
			  reply_name(fabric, index), "guid", reply_guid(node->guid), "type",
			  type_name(node->type), "present", node->present, "system_guid",
			  reply_guid(node->system_guid), "vendor_id", reply_hex(node->vendor_id, 6),
			  "device_id", reply_hex(node->device_id, 4), "ports", node->port_count,
			  "links", links, "end_ports", end_ports);
}

static void list_nodes(struct call *call, struct view *view)
{
	struct reply *reply = &call->reply;

	if (!call_select_ports_in(call, "node", view->fabric))
		return;
	reply->list = "nodes";
	reply->item = node_item;
	reply->end = view->fabric->node_count;
	reply->view = view_get(view);
}

static void list_read_nodes(struct call *call, const struct fabric_reading *reading)
{
	list_nodes(call, reading->cabling);
	call_warn_of_gap(call, reading);
}

void cmd_nodes(struct call *call)
{
	static const struct standby_command on_standby = { .answer = list_read_nodes };

	if (call_is_on_standby(call) && !call_flag(call, "cached")) {
		call_await_reading(call, &on_standby);
		return;
	}
	list_nodes(call, manager_view(call->host->manager));
	if (call->reply.list && call_is_on_standby(call))
		call_warn(call, "this standby has not read the fabric afresh, so nodes may have "
				"come or gone");
}

static json_t *link_item(const struct reply *reply, uint32_t index)
{
	const struct fabric *fabric = reply->view->fabric;
	const struct port *port = &fabric->ports[index];

	if (port->peer == NO_INDEX || !is_selected(reply, index))
		return NULL;
	if (port->peer < index && is_selected(reply, port->peer))
		return NULL; /* This link has been listed from its other end. */
	return reply_pack("{s:o, s:o, s:s, s:i, s:s, s:i, s:i, s:i, s:b}", "from",
			  reply_port(fabric, index), "to", reply_port(fabric, port->peer), "state",
			  state_name(MIN(port->state, fabric->ports[port->peer].state)), "lanes",
			  port->width, "speed", link_speed_name(port->speed), "rate_mbps",
			  port_rate_mbps(port), "mtu", port->mtu, "data_vls", port->data_vls,
			  "sidelined", port->sidelined);
}

static void list_links(struct call *call, struct view *view)
{
	struct reply *reply = &call->reply;

	if (!call_select_ports_in(call, "node", view->fabric))
		return;
	reply->list = "links";
	reply->item = link_item;
	reply->end = view->fabric->port_count;
	reply->view = view_get(view);
}

static void list_read_links(struct call *call, const struct fabric_reading *reading)
{
	list_links(call, reading->cabling);
	call_warn_of_gap(call, reading);
}

void cmd_links(struct call *call)
{
	static const struct standby_command on_standby = { .answer = list_read_links };

	if (call_is_on_standby(call))
		call_await_reading(call, &on_standby);
	else
		list_links(call, manager_view(call->host->manager));
}

static json_t *switch_json(const struct view *view, uint32_t sw)
{
	const struct node *node = fabric_switch_node(view->fabric, sw);

	return reply_pack("{s:o, s:o, s:o}", "name",
			  reply_name(view->fabric, view->fabric->switches[sw].node), "guid",
			  reply_guid(node->guid), "lid", reply_lid(view->fabric, node->first_port));
}

static json_t *summary_item(const struct reply *reply, uint32_t sw)
{
	const struct view *view = reply->view;
	uint32_t lids_by_port[NO_ROUTE + 1] = { 0 };

	if (!fabric_switch_node(view->fabric, sw)->present)
		return NULL;
	for (uint32_t lid = 1; lid < view->lid_count; lid++)
		if (view->endpoint_by_lid[lid] != NO_INDEX)
			lids_by_port[plan_port(view->plan, sw, lid)]++;

	uint32_t routed = lids_by_port[0], used = 0, busiest = 0, most = 0;

	for (uint32_t port = 1; port < NO_ROUTE; port++) {
		routed += lids_by_port[port];
		used += lids_by_port[port] > 0;
		if (lids_by_port[port] > most) {
			most = lids_by_port[port];
			busiest = port;
		}
	}

	json_t *item = switch_json(view, sw);

	json_object_update_new(item, reply_pack("{s:i, s:i, s:i, s:o, s:i}", "routed_lids", routed,
						"unrouted_lids", lids_by_port[NO_ROUTE],
						"ports_used", used, "busiest_port",
						busiest ? json_integer(busiest) : json_null(),
						"busiest_port_lids", most));
	return item;
}

static json_t *route_json(const struct view *view, uint32_t sw, uint32_t lid)
{
	uint32_t owner = view_port_by_lid(view, lid);
	uint8_t out = plan_port(view->plan, sw, lid);

	if (owner == NO_INDEX && out == NO_ROUTE)
		return NULL;
	return reply_pack("{s:i, s:o, s:o}", "lid", lid, "port",
			  out == NO_ROUTE ? json_null() : json_integer(out), "owner",
			  owner == NO_INDEX ? json_null() : reply_port(view->fabric, owner));
}

/* The reply's `copy` lists the switches, and each has `subject` items: one for each LID. */
static json_t *route_item(const struct reply *reply, uint32_t index)
{
	uint32_t sw = ((const uint32_t *)reply->copy)[index / reply->subject];
	json_t *item = route_json(reply->view, sw, index % reply->subject);

	if (item && reply->end > reply->subject)
		json_object_set_new(item, "switch", switch_json(reply->view, sw));
	return item;
}

/* Returns false if it has refused the request. */
static bool check_switches(struct reply *reply, const struct fabric *fabric,
			   const struct place_set *set)
{
	if (set->count > MAX_TABLES)
		reply_refuse(reply, ERROR_LIMIT, "that names %zu nodes, and the limit is %d",
			     set->count, MAX_TABLES);
	for (size_t i = 0; i < set->count && !reply->head; i++) {
		uint32_t node = set->places[i].node;

		if (fabric->nodes[node].type != NODE_SWITCH)
			reply_refuse(reply, ERROR_INVALID, "%s is not a switch",
				     node_label(fabric, node).text);
		else if (!fabric->nodes[node].present)
			reply_refuse(reply, ERROR_NOT_FOUND, "%s has left the fabric",
				     node_label(fabric, node).text);
	}
	return !reply->head;
}

static void list_lfts(struct reply *reply, struct view *view, const struct place_set *set)
{
	uint32_t *switches = xcalloc(set->count, sizeof(*switches));
	uint32_t lid_count = MAX(view->lid_count, view->plan->lid_count);

	for (size_t i = 0; i < set->count; i++)
		switches[i] = view->fabric->nodes[set->places[i].node].switch_index;
	*reply = (struct reply){
		.head = set->count == 1
				? reply_pack("{s:o}", "switch", switch_json(view, switches[0]))
				: NULL,
		.list = "routes",
		.item = route_item,
		.end = set->count * lid_count,
		.view = view_get(view),
		.copy = switches,
		.subject = lid_count,
	};
}

void cmd_routes(struct call *call)
{
	struct view *view = manager_view(call->host->manager);
	struct reply *reply = &call->reply;
	struct place_set set = { 0 };

	if (call_refuse_unless_routed(call))
		return;
	if (!json_array_size(call_list(call, "switch")))
		*reply = (struct reply){
			.head = reply_pack("{s:o}", "engine", reply_text(view->plan->engine)),
			.list = "switches",
			.item = summary_item,
			.end = view->fabric->switch_count,
			.items_per_piece = SUMMARIES_PER_PIECE,
			.view = view_get(view),
		};
	else if (call_lookup_set(call, "switch", &set) && check_switches(reply, view->fabric, &set))
		list_lfts(reply, view, &set);
	place_set_release(&set);
}
