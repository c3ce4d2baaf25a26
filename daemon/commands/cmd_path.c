/* The command `path`: the route between two ports, and the PathRecord that the SA would give. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "config/number.h"
#include "daemon/commands/handlers.h"
#include "daemon/commands/problem_json.h"
#include "daemon/commands/standby_call.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "mad/encoding.h"
#include "mad/smp.h"
#include "sa/pkey_checks.h"
#include "sa/records/route_walk.h"

enum { MAX_PAIRS = READING_MAX_ENDS / 2 };

struct path_end {
	uint32_t port, lid;
};

struct path {
	const struct evidence *evidence;
	const struct view *view;
	const struct qos *qos;
	uint32_t rate_codes; /* Those that the settings allow. */
	const struct policy *policy;
	const struct problem_summary *summary;
	bool shows_partitions;
	bool is_read; /* The tables are those that a standby has read from the switches. */
	uint16_t wanted_pkey; /* NO_PKEY for any. */
	const struct qos_range *service; /* The rule for the service ID asked about, or NULL. */

	struct path_end from, to;
	const struct partition *partition; /* May be NULL. */
	uint16_t pkey;
	unsigned sl;
	json_t *hops, *problems;
	struct guid_map listed; /* The serial numbers of `problems`. */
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

static struct path_end end_at(const struct view *view, struct place place, const char *name)
{
	uint32_t port = end_port_at(view->fabric, place);
	char *rest;
	unsigned long typed =
		strtoul(name, &rest, name[0] == '0' && (name[1] | 0x20) == 'x' ? 16 : 10);
	/* With LMC, each of a port's LIDs has a route of its own. */
	bool is_lid = !*rest && typed <= MAX_UNICAST_LID && view_port_by_lid(view, typed) == port;

	return (struct path_end){ port, is_lid ? typed : fabric_lid_of(view->fabric, port) };
}

/* Finds the ends that the argument names. Otherwise it refuses the call, and returns false. */
static bool find_ends(struct call *call, const struct view *view, const char *argument,
		      struct place_set *set)
{
	const char *name = call_text(call, argument);
	struct error err;

	if (place_set_find(set, view->fabric, &name, 1, &err) < 0)
		reply_refuse(&call->reply, ERROR_USAGE, "%s", err.text);
	else if (set->unknown.count)
		reply_refuse(&call->reply, ERROR_NOT_FOUND, "%s%s", set->why_unknown.text,
			     call_is_on_standby(call)
				     ? "; a standby finds only nodes that are up and answer"
				     : "");
	else if (*set->ambiguity.text)
		reply_refuse(&call->reply, ERROR_AMBIGUOUS, "%s", set->ambiguity.text);
	else if (set->count > MAX_PAIRS)
		reply_refuse(&call->reply, ERROR_LIMIT,
			     "that names %zu nodes, and the limit is %d; `weftctl why` takes more",
			     set->count, MAX_PAIRS);
	return !call->reply.head;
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

/* Chooses the partition as the SA does for a PathRecord query with no SL. */
static int choose_partition(struct path *path)
{
	const struct port *ports = path->view->fabric->ports;
	uint32_t from = path->from.port, to = path->to.port;
	bool is_shared = false;
	size_t at = 0;

	while ((path->pkey = partition_next_shared(path->view, ports[from].endpoint,
						   ports[to].endpoint, &at)) != NO_PKEY) {
		if (path->wanted_pkey && !pkeys_are_one_partition(path->pkey, path->wanted_pkey))
			continue;
		is_shared = true;
		path->partition = policy_find(path->policy, path->pkey);
		path->sl = path->service     ? path->service->sl
			   : path->partition ? path->partition->sl
					     : 0;
		if (!route_drops_sl(path->view->fabric, path->qos, from, to, path->sl))
			return 0;
	}
	if (is_shared)
		return error_set(&path->obstacle, -EACCES,
				 "the QoS settings drop SL %u, which they would use", path->sl);
	return error_set(&path->obstacle, -EACCES,
			 "%s them: both must be in %s, and at least one of them as a full member",
			 path->wanted_pkey ? "that partition does not join" : "no partition joins",
			 path->wanted_pkey ? "it" : "one");
}

/* Adds the VL on which the packet leaves by `out`, having entered the node by `in`. */
static void add_vl(const struct path *path, json_t *hop, uint32_t in, uint32_t out)
{
	const struct fabric *fabric = path->view->fabric;
	const struct attr_cache *attr_cache = path->evidence->attr_cache;
	const struct port *port = &fabric->ports[out];
	bool on_switch = fabric_is_switch_port(fabric, out);
	bool is_ours = path->is_read || path->qos->enabled ||
		       (path->view->plan->turn_vl && on_switch &&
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

/*
 * Adds to the path's problems those of the link that leaves by `out`, and of the nodes at its ends.
 * Returns them for the hop, without those that an earlier hop has.
 */
static json_t *add_problems(struct path *path, uint32_t out, const char *touches)
{
	const struct fabric *fabric = path->view->fabric;
	const uint32_t ends[] = { out, fabric->ports[out].peer };
	json_t *found = reply_pack("[]");

	for (size_t i = 0; i < 2 && ends[i] != NO_INDEX; i++) {
		MENTIONS_FOREACH (mention, path->summary, fabric_node_of(fabric, ends[i])->guid) {
			if ((mention->end->port &&
			     mention->end->port != fabric->ports[ends[i]].number) ||
			    guid_map_count(&path->listed, mention->shown->problem.serial, 1) > 1)
				continue;

			json_t *problem = problem_json_at(mention);

			json_object_set_new(problem, "touches", json_string(touches));
			json_array_append(path->problems, problem);
			json_array_append_new(found, problem);
		}
	}
	return found;
}

static void add_return_hop(struct path *path, uint32_t in, uint32_t out)
{
	json_decref(add_problems(path, out, "return"));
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
	json_object_set_new(hop, "problems", add_problems(path, out, "route"));
	json_array_append_new(path->hops, hop);
}

/*
 * Follows the LFTs from one end, and visits each hop until the route arrives or breaks off. Returns
 * -EIO if it comes to an entry that is not known.
 */
static int walk(struct path *path, struct path_end from, struct path_end to,
		void (*visit)(struct path *path, uint32_t in, uint32_t out))
{
	const struct fabric *fabric = path->view->fabric;
	uint32_t at = from.port;

	for (uint32_t hops = 0; fabric_end_port_of(fabric, at) != to.port; hops++) {
		const struct node *node = fabric_node_of(fabric, at);
		unsigned number = NO_ROUTE;

		if (path->is_read && node->type == NODE_SWITCH &&
		    !path->view->plan->lft[node->switch_index])
			return error_set(&path->obstacle, -EIO,
					 "the table by which %s forwards could not be read",
					 node_label(fabric, fabric->ports[at].node).text);
		if (node->type == NODE_SWITCH &&
		    !view_knows_exit_port(path->view, node->switch_index, to.lid))
			return error_set(
				&path->obstacle, -EIO,
				"the entry of %s for LID %u has been neither read nor acknowledged",
				node_label(fabric, fabric->ports[at].node).text, to.lid);
		if (node->type == NODE_SWITCH)
			number = view_exit_port(path->view, node->switch_index, to.lid);
		else if (!hops)
			number = fabric->ports[at].number;
		if (!number || number > node->port_count || hops > fabric->switch_count)
			return error_set(&path->obstacle, -ENOENT, "%s has no route to LID %u",
					 node_label(fabric, fabric->ports[at].node).text, to.lid);

		uint32_t out = node->first_port + number;

		if (fabric->ports[out].peer == NO_INDEX)
			return error_set(&path->obstacle, -ENOENT, "the route leaves by %s, %s",
					 port_label(fabric, out).text,
					 path->is_read && fabric->ports[out].state == PORT_ACTIVE
						 ? "behind which nothing answers"
						 : "which has no link");
		visit(path, at, out);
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
	uint32_t codes = port_rate_codes(&ports[path->from.port]) &
			 port_rate_codes(&ports[path->to.port]) & path->rate_codes;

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

/* Says which rule has chosen the SL, or is null if that is the default. */
static json_t *sl_rule_json(const struct path *path)
{
	if (path->service)
		return json_sprintf("entry %td of qos.services, for IDs 0x%" PRIx64
				    " to 0x%" PRIx64,
				    path->service - path->qos->services + 1,
				    path->service->first_id, path->service->last_id);
	return path->sl ? json_string("the partition") : json_null();
}

/* `path` has its two ends, and nothing of an earlier pair. */
static json_t *path_json(struct path path)
{
	const struct fabric *fabric = path.view->fabric;

	path.hops = reply_pack("[]");
	path.problems = reply_pack("[]");

	json_t *answer =
		reply_pack("{s:o, s:o, s:o, s:o}", "from", end_json(fabric, path.from), "to",
			   end_json(fabric, path.to), "hops", path.hops, "problems", path.problems);
	int rc = check_end(&path, path.from) ?: check_end(&path, path.to) ?: choose_partition(&path);

	rc = rc ?: walk(&path, path.from, path.to, add_hop);

	bool found = !rc && !add_path_record(&path, answer);

	json_object_update_new(
		answer,
		reply_pack("{s:b, s:b, s:o, s:o, s:o}", "found", found, "unknown", rc == -EIO,
			   "reason", found ? json_null() : reply_text(path.obstacle.text),
			   "partition",
			   found && path.shows_partitions ? partition_json(&path) : json_null(),
			   "sl_from", found ? sl_rule_json(&path) : json_null()));
	if (found)
		walk(&path, path.to, path.from, add_return_hop);
	guid_map_clear(&path.listed);
	return answer;
}

/*
 * Returns the partner in `fewer` of the k-th place of `more`: the k-th too, starting over if need
 * be. But if a host lacks an adapter, its others no longer stand at their rails' positions, so an
 * adapter with the same device name is preferred.
 */
static struct place partner(const struct fabric *fabric, const struct place_set *more, size_t k,
			    const struct place_set *fewer)
{
	struct label name = node_name(fabric, more->places[k].node);
	const char *device = strchr(name.text, ' ');

	for (size_t i = 0; device && fewer->count < more->count && i < fewer->count; i++) {
		struct place place = fewer->places[(k + i) % fewer->count];
		struct label other = node_name(fabric, place.node);

		if (!strcmp(device, strchrnul(other.text, ' ')))
			return place;
	}
	return fewer->places[k % fewer->count];
}

static json_t *paths_json(const struct call *call, struct path path, const struct place_set *from,
			  const struct place_set *to)
{
	json_t *paths = reply_pack("[]");
	bool found = true;

	assert(from->count && to->count);
	for (size_t i = 0; i < MAX(from->count, to->count); i++) {
		const struct fabric *fabric = path.view->fabric;
		bool has_more = from->count >= to->count;

		path.from =
			end_at(path.view, has_more ? from->places[i] : partner(fabric, to, i, from),
			       call_text(call, "from"));
		path.to = end_at(path.view, has_more ? partner(fabric, from, i, to) : to->places[i],
				 call_text(call, "to"));
		json_array_append_new(paths, path_json(path));
		found &= json_is_true(json_object_get(json_array_get(paths, i), "found"));
	}

	json_t *answer = json_array_size(paths) == 1
				 ? json_incref(json_array_get(paths, 0))
				 : reply_pack("{s:b, s:O}", "found", found, "paths", paths);

	json_decref(paths);
	return answer;
}

/* Returns false if it has refused the call. */
static bool read_options(struct call *call, struct path *path)
{
	const char *service = call_text(call, "service");
	uint64_t id = 0;

	path->wanted_pkey = call_number(call, "pkey", NO_PKEY);
	if (path->wanted_pkey && !call->shows_more)
		reply_refuse(&call->reply, ERROR_DENIED,
			     "permission denied: --pkey would show who is in a partition");
	else if (service && !number_read(service, &id))
		reply_refuse(&call->reply, ERROR_USAGE,
			     "a service ID is a number, such as 0x10603db");
	path->service = service ? qos_service(path->qos, id) : NULL;
	return !call->reply.head;
}

/* `reading` is NULL unless this is a standby. */
static void answer_from(struct call *call, const struct fabric_reading *reading)
{
	const struct partition_mgr *partition_mgr = call->host->partition_mgr;
	struct evidence evidence = manager_evidence(call->host->manager);

	if (reading) {
		evidence.view = reading->view;
		evidence.attr_cache = &reading->attr_cache;
	}

	struct problem_summary summary = problem_summary_of(evidence.problems);
	struct path path = {
		.evidence = &evidence,
		.view = evidence.view,
		.qos = &partition_mgr_config(partition_mgr)->qos,
		.rate_codes = rate_codes_up_to(partition_mgr_config(partition_mgr)->max_rate_code),
		.policy = partition_mgr_policy(partition_mgr),
		.summary = &summary,
		.shows_partitions = call->shows_more,
		.is_read = reading,
	};
	struct place_set from = { 0 }, to = { 0 };

	problem_summary_index(&summary);
	if (read_options(call, &path) && (reading || !call_refuse_unless_routed(call)) &&
	    find_ends(call, path.view, "from", &from) && find_ends(call, path.view, "to", &to))
		call->reply.head = paths_json(call, path, &from, &to);
	if (reading && !json_object_get(call->reply.head, "error"))
		json_object_set_new(call->reply.head, "on_standby", json_true());
	place_set_release(&from);
	place_set_release(&to);
	problem_summary_release(&summary);
}

/* Lists the pairs that paths_json() will ask about. answer_from() refuses names that are wrong. */
static size_t list_ends(struct call *call, const struct fabric *fabric, uint32_t *ends)
{
	const char *names[] = { call_text(call, "from"), call_text(call, "to") };
	struct place_set sets[2] = { 0 };
	struct error err;
	size_t count = 0;

	if (!place_set_find(&sets[0], fabric, &names[0], 1, &err) && sets[0].count &&
	    !place_set_find(&sets[1], fabric, &names[1], 1, &err) && sets[1].count)
		count = MIN(2 * MAX(sets[0].count, sets[1].count), READING_MAX_ENDS);
	for (size_t i = 0; i < count; i++)
		ends[i] = end_port_at(fabric, sets[i % 2].places[i / 2 % sets[i % 2].count]);
	place_set_release(&sets[0]);
	place_set_release(&sets[1]);
	return count;
}

void cmd_path(struct call *call)
{
	static const struct standby_command on_standby = { .list_ends = list_ends,
							   .answer = answer_from };

	if (call_is_on_standby(call))
		call_await_reading(call, &on_standby);
	else
		answer_from(call, NULL);
}
