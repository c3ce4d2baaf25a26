/* The command `path`: the route between two ports, and the PathRecord that the SA would give. */
#include <errno.h>
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "mad/encoding.h"
#include "mad/smp.h"
#include "sa/pkey_checks.h"
#include "sa/records/route_walk.h"

struct path_end {
	uint32_t port, lid;
};

struct path {
	const struct evidence *evidence;
	const struct view *view;
	const struct qos *qos;
	struct path_end from, to;
	const struct partition *partition; /* May be NULL. */
	uint16_t pkey;
	unsigned sl;
	json_t *hops;
	struct error obstacle;
};

/*
 * An adapter's name means its first port that has a link, or else its first port that has been
 * seen.
 */
static uint32_t end_port_at(const struct fabric *fabric, struct place place)
{
	const struct node *node = &fabric->nodes[place.node];
	uint32_t best = node->first_port + 1;

	if (place.port != NO_INDEX || node->type == NODE_SWITCH)
		return node->type == NODE_SWITCH ? node->first_port : place.port;
	for (uint32_t port = best; port <= node->first_port + node->port_count; port++) {
		if (fabric_is_live_end_port(fabric, port))
			return port;
		if (!fabric_guid_of(fabric, best) && fabric_guid_of(fabric, port))
			best = port;
	}
	return best;
}

/* Finds the end that the argument names. Otherwise it refuses the call, and returns false. */
static bool find_end(struct call *call, const char *argument, struct path_end *end)
{
	const struct view *view = manager_view(call->host->manager);
	const char *name = call_text(call, argument);
	struct place place;

	if (!call_lookup(call, argument, &place))
		return false;
	end->port = end_port_at(view->fabric, place);
	end->lid = fabric_lid_of(view->fabric, end->port);

	/* With LMC, each of a port's LIDs has a route of its own. */
	char *rest;
	unsigned long typed =
		strtoul(name, &rest, name[0] == '0' && (name[1] | 0x20) == 'x' ? 16 : 10);

	if (!*rest && typed <= MAX_UNICAST_LID && view_port_by_lid(view, typed) == end->port)
		end->lid = typed;
	return true;
}

static int check_end(struct path *path, struct path_end end)
{
	const struct fabric *fabric = path->view->fabric;

	if (view_port_by_lid(path->view, end.lid) == end.port)
		return 0;
	return error_set(&path->obstacle, -ENOENT, "%s has no %s; `weftctl why` says more",
			 port_label(fabric, end.port).text,
			 fabric_is_live_end_port(fabric, end.port) ? "LID" : "link");
}

/* Chooses the partition as the SA does for a PathRecord query with no P_Key, SL or ServiceID. */
static int choose_partition(struct path *path, const struct policy *policy)
{
	const struct port *ports = path->view->fabric->ports;
	uint32_t from = path->from.port, to = path->to.port;
	bool is_shared = false;
	size_t at = 0;

	while ((path->pkey = partition_next_shared(path->view, ports[from].endpoint,
						   ports[to].endpoint, &at)) != NO_PKEY) {
		is_shared = true;
		path->partition = policy_find(policy, path->pkey);
		path->sl = path->partition ? path->partition->sl : 0;
		if (!route_drops_sl(path->view->fabric, path->qos, from, to, path->sl))
			return 0;
	}
	return error_set(&path->obstacle, -EACCES, "%s",
			 is_shared
				 ? "the QoS settings drop the SL of every partition that joins them"
				 : "no partition joins them: both must be in one, and at least "
				   "one of them as a full member");
}

/* Adds the VL on which the packet leaves by `out`, having entered the node by `in`. */
static void add_vl(const struct path *path, json_t *hop, uint32_t in, uint32_t out)
{
	const struct fabric *fabric = path->view->fabric;
	const struct attr_cache *attr_cache = path->evidence->attr_cache;
	const struct port *port = &fabric->ports[out];
	bool on_switch = fabric_is_switch_port(fabric, out);
	bool is_ours = path->qos->enabled || (path->view->plan->turn_vl && on_switch &&
					      fabric_is_switch_port(fabric, port->peer));
	unsigned programmed;
	json_t *vl = json_null();

	is_ours =
		is_ours && attr_cache && attr_cache->vl(attr_cache, in, out, path->sl, &programmed);
	if (is_ours)
		vl = json_integer(programmed);
	/* A port whose SL2VL table we did not write is taken to map SL 0 to VL 0. */
	else if (!path->sl || port->data_vls == 1)
		vl = json_integer(0);
	json_object_update_new(hop, reply_pack("{s:o, s:b}", "vl", vl, "vl_programmed", is_ours));
}

static void add_hop(struct path *path, uint32_t in, uint32_t out)
{
	const struct fabric *fabric = path->view->fabric;
	const struct port *port = &fabric->ports[out];
	json_t *hop =
		reply_pack("{s:o, s:o, s:i, s:s, s:i, s:i, s:i}", "from", reply_port(fabric, out),
			   "to", reply_port(fabric, port->peer), "lanes", port->width, "speed",
			   link_speed_name(port->speed), "rate_mbps", port_rate_mbps(port), "mtu",
			   port->mtu, "sl", path->sl);

	add_vl(path, hop, in, out);
	json_array_append_new(path->hops, hop);
}

/* Follows the LFTs from the source, and lists each hop until the route arrives or breaks off. */
static int walk(struct path *path)
{
	const struct fabric *fabric = path->view->fabric;
	uint32_t at = path->from.port;

	for (uint32_t hops = 0; fabric_end_port_of(fabric, at) != path->to.port; hops++) {
		const struct node *node = fabric_node_of(fabric, at);
		unsigned number = NO_ROUTE;

		if (node->type == NODE_SWITCH)
			number = plan_port(path->view->plan, node->switch_index, path->to.lid);
		else if (!hops)
			number = fabric->ports[at].number;
		if (!number || number > node->port_count || hops > fabric->switch_count)
			return error_set(&path->obstacle, -ENOENT, "%s has no route to LID %u",
					 node_label(fabric, fabric->ports[at].node).text,
					 path->to.lid);

		uint32_t out = node->first_port + number;

		if (fabric->ports[out].peer == NO_INDEX)
			return error_set(&path->obstacle, -ENOENT,
					 "the route leaves by %s, which has no link",
					 port_label(fabric, out).text);
		add_hop(path, at, out);
		at = fabric->ports[out].peer;
	}
	return 0;
}

/*
 * Adds the rate and MTU that a PathRecord would give. For a reversible path, those also allow for
 * the route back.
 */
static int add_path_record(struct path *path, json_t *answer)
{
	const struct port *ports = path->view->fabric->ports;
	struct capacity out = CAPACITY_UNLIMITED;

	if (!route_walk(path->view, path->from.port, path->to.lid, &out))
		return error_set(&path->obstacle, -ENOENT, "the last switch does not take LID %u",
				 path->to.lid);

	struct capacity both = out;
	bool reversible = route_walk(path->view, path->to.port, path->from.lid, &both);
	struct capacity best = capacity_or_least(reversible ? both : out);
	uint32_t codes =
		port_rate_codes(&ports[path->from.port]) & port_rate_codes(&ports[path->to.port]);

	json_object_update_new(answer,
			       reply_pack("{s:i, s:i, s:i, s:b}", "rate_mbps",
					  rate_from_code(rate_code_among(codes, best.rate_mbps)),
					  "mtu", mtu_from_code(mtu_to_code(best.mtu)), "sl",
					  path->sl, "reversible", reversible));
	return 0;
}

static json_t *end_json(const struct fabric *fabric, struct path_end end)
{
	json_t *json = reply_port(fabric, end.port);

	json_object_set_new(json, "lid", end.lid ? json_integer(end.lid) : json_null());
	return json;
}

static json_t *partition_json(const struct path *path)
{
	return reply_pack("{s:o, s:o}", "name",
			  path->partition ? reply_text(path->partition->name) : json_null(), "pkey",
			  reply_hex(path->pkey, 4));
}

void cmd_path(struct call *call)
{
	const struct partition_mgr *partition_mgr = call->host->partition_mgr;
	struct evidence evidence = manager_evidence(call->host->manager);
	const struct view *view = evidence.view;
	struct path path = { &evidence, view, .qos = &partition_mgr_config(partition_mgr)->qos };

	if (call_refuse_unless_routed(call) || !find_end(call, "from", &path.from) ||
	    !find_end(call, "to", &path.to))
		return;
	path.hops = reply_pack("[]");

	json_t *answer = reply_pack("{s:o, s:o, s:o}", "from", end_json(view->fabric, path.from),
				    "to", end_json(view->fabric, path.to), "hops", path.hops);
	bool found = !check_end(&path, path.from) && !check_end(&path, path.to) &&
		     !choose_partition(&path, partition_mgr_policy(partition_mgr)) &&
		     !walk(&path) && !add_path_record(&path, answer);

	json_object_update_new(
		answer,
		reply_pack("{s:b, s:o, s:o}", "found", found, "reason",
			   found ? json_null() : reply_text(path.obstacle.text), "partition",
			   found && call->shows_more ? partition_json(&path) : json_null()));
	call->reply.head = answer;
}
