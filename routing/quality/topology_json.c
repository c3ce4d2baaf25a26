#include "routing/quality/topology_json.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "routing/graph.h"

static uint32_t far_end(const struct fabric *fabric, uint32_t port)
{
	const struct port *near = &fabric->ports[port];

	return near->peer != NO_INDEX ? near->peer : near->last_peer;
}

static bool is_avoided(const struct fabric *fabric, uint32_t port)
{
	uint32_t sw = fabric_switch_of(fabric, port);

	return fabric->ports[port].avoided || (sw != NO_INDEX && fabric->switches[sw].avoided);
}

static const char *state_of(const struct topology_json *source, uint32_t near, uint32_t far)
{
	const struct fabric *fabric = source->fabric;
	const struct port *a = &fabric->ports[near], *b = &fabric->ports[far];

	if (a->peer == NO_INDEX)
		return "down";
	if (a->sidelined)
		return "sidelined";
	if (source->is_live && (a->state != PORT_ACTIVE || b->state != PORT_ACTIVE))
		return "inactive";
	if (fabric_is_switch_port(fabric, near) && fabric_is_switch_port(fabric, far) &&
	    (is_avoided(fabric, near) || is_avoided(fabric, far)))
		return "avoided";
	return "up";
}

static json_t *describe_counters(const struct counters *counters, uint32_t port)
{
	if (port >= counters->count || !counters->ports[port].read_us)
		return json_null();

	const struct port_counters *read = &counters->ports[port];
	json_t *errors = json_object();
	bool rising = false;

	for (enum counter kind = 0; kind < COUNTER_ERROR_KINDS; kind++) {
		if (read->totals[kind])
			json_object_set_new(errors, counter_name(kind),
					    json_integer((json_int_t)read->totals[kind]));
		/* The other error counters also rise on a sound cable while routes change. */
		rising |= read->rates[kind] > 0 && (kind <= COUNTER_RECEIVE_ERRORS ||
						    kind == COUNTER_LINK_INTEGRITY_ERRORS ||
						    kind == COUNTER_BUFFER_OVERRUNS);
	}
	return json_pack("{s:I, s:o, s:b}", "bytes_per_s",
			 (json_int_t)read->rates[COUNTER_TRANSMIT_BYTES], "errors", errors,
			 "rising", rising);
}

static json_t *describe_link(const struct topology_json *source, uint32_t near, uint32_t far)
{
	const struct port *a = &source->fabric->ports[near], *b = &source->fabric->ports[far];
	const uint64_t *routes = source->routes;
	json_t *link = json_pack("{s:i, s:[ii], s:s, s:o, s:i}", "to", b->node, "ports", a->number,
				 b->number, "state", state_of(source, near, far), "rate",
				 json_sprintf("%ux %s", a->width, link_speed_name(a->speed)),
				 "mbps", port_rate_mbps(a));

	if (routes && fabric_is_trunk(source->fabric, near))
		json_object_set_new(
			link, "routes",
			json_pack("[II]", (json_int_t)routes[near], (json_int_t)routes[far]));
	if (source->counters.count)
		json_object_set_new(link, "counters",
				    json_pack("[oo]", describe_counters(&source->counters, near),
					      describe_counters(&source->counters, far)));
	return link;
}

static const char *type_of(const struct node *node, bool is_host)
{
	if (node->type == NODE_SWITCH)
		return "switch";
	if (node->type == NODE_ROUTER)
		return "router";
	return is_host || !node->present ? "host" : "adapter";
}

json_t *topology_json_node(const struct topology_json *source, uint32_t index)
{
	const struct fabric *fabric = source->fabric;
	const struct node *node = &fabric->nodes[index];
	json_t *links = json_array(), *lids = json_array();
	bool is_shown = node->present, is_host = false;

	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t far = far_end(fabric, port);
		uint32_t lid =
			fabric_lid_of(fabric, port) ?: fabric_endpoint_of(fabric, port)->found_lid;

		is_shown |= far != NO_INDEX;
		if (far != NO_INDEX && far > port)
			json_array_append_new(links, describe_link(source, port, far));
		if (!fabric_is_live_end_port(fabric, port))
			continue;
		is_host |= graph_is_host(fabric, port);
		if (lid && source->is_live)
			json_array_append_new(lids, json_integer(lid));
	}

	json_t *item =
		json_pack("{s:i, s:s, s:o, s:s, s:b, s:o, s:o}", "id", index, "name",
			  node_name(fabric, index).text, "guid",
			  json_sprintf("0x%016" PRIx64, node->guid), "type", type_of(node, is_host),
			  "present", node->present, "lids", lids, "links", links);

	json_object_set_new(item, "plain_name", json_string(node_plain_name(fabric, index).text));
	if (is_shown)
		return item;
	json_decref(item);
	return NULL;
}
