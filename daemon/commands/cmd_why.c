/*
 * The command `why`: what is wrong with a set of nodes, with their leaves and on the routes among
 * them. The routes are followed in slices and the nodes are answered in pieces, so that a large set
 * does not hold up the event loop.
 */
#include <stdlib.h>
#include <string.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/node_findings.h"
#include "daemon/commands/problem_jobs.h"
#include "daemon/commands/problem_json.h"
#include "daemon/commands/separated_hosts.h"
#include "daemon/loop.h"
#include "daemon/record/record_jobs.h"
#include "fabric/route_usage.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/rng.h"

/* A slice of this many table entries takes about a millisecond. */
enum { STEPS_PER_SLICE = 100000, MAX_PROBLEMS = 1024 };

/* What a problem touches. If several hold, the last of them is shown. */
enum touch { TOUCHES_NOTHING, TOUCHES_SUBNET, TOUCHES_ROUTE, TOUCHES_LEAF, TOUCHES_NODE };

struct question {
	struct manager *manager;
	struct view *view;
	bool shows_partitions;
	struct asked_node *nodes;
	size_t count, capacity;
	struct guid_map has_node;
	json_t *unknown, *separated;
	struct route_usage usage; /* Zeroed if the view has no routes. */
	struct problem_summary summary;
	uint8_t *touches; /* An enum touch for each problem of the summary. */
	struct event *patience; /* Ends the wait for a repair. NULL until there has been one. */
};

static void release_question(void *copy)
{
	struct question *question = copy;

	loop_free(question->patience);
	route_usage_release(&question->usage);
	problem_summary_release(&question->summary);
	view_put(question->view);
	json_decref(question->unknown);
	json_decref(question->separated);
	guid_map_clear(&question->has_node);
	free(question->nodes);
	free(question->touches);
}

static void cancel(struct call *call)
{
	if (call->state)
		release_question(call->state);
}

static struct evidence evidence_of(const struct question *question)
{
	struct evidence evidence = manager_evidence(question->manager);

	evidence.view = question->view;
	return evidence;
}

/* The nodes */

static void add_node(struct question *question, const struct fabric *fabric, struct place place)
{
	struct asked_node asked = {
		fabric->nodes[place.node].guid,
		place_is_one_port(fabric, place) ? fabric->ports[place.port].number : 0,
	};

	if (guid_map_count(&question->has_node, rng_mix(asked.guid) + asked.port, 1) > 1)
		return;
	GROW(question->nodes, question->capacity, question->count + 1);
	question->nodes[question->count++] = asked;
}

/*
 * An expected node may have a made-up GUID, and stand for one that is there. So it is added only if
 * a problem names it, or if its name matches nothing else.
 */
static void add_expected_nodes(struct call *call, struct question *question,
			       const struct fabric *expected, struct place_set *set)
{
	struct place_set named = { 0 }, rest = { 0 };
	struct error err;

	call_find_set_in(call, "node", expected, &named);
	for (size_t i = 0; i < named.count; i++)
		if (problem_summary_next(&question->summary,
					 expected->nodes[named.places[i].node].guid, NULL))
			add_node(question, expected, named.places[i]);
	if (place_set_find(&rest, expected, (const char *const *)set->unknown.names,
			   set->unknown.count, &err) == 0) {
		for (size_t i = 0; i < rest.count; i++)
			add_node(question, expected, rest.places[i]);
		hostlist_release(&set->unknown);
		set->unknown = rest.unknown;
		rest.unknown = (struct hostlist){ 0 };
	}
	place_set_release(&named);
	place_set_release(&rest);
}

static json_t *separated_json(const struct view *view, const struct place_set *set)
{
	uint32_t ports[2];

	if (!view->plan || !separated_hosts_find(view, set, ports))
		return json_null();
	return reply_pack("{s:o, s:o}", "from", reply_port(view->fabric, ports[0]), "to",
			  reply_port(view->fabric, ports[1]));
}

/* Returns false if it has refused the call. */
static bool find_nodes(struct call *call, struct question *question)
{
	const struct fabric *fabric = question->view->fabric;
	struct evidence evidence = manager_evidence(question->manager);
	struct place_set set = { 0 }, earlier = { 0 };

	if (!call_find_known(call, "node", &set, &earlier))
		return false;
	for (size_t i = 0; i < set.count; i++)
		add_node(question, fabric, set.places[i]);
	for (size_t i = 0; i < earlier.count; i++)
		add_node(question, evidence.known_cabling, earlier.places[i]);
	if (evidence.expected_cabling)
		add_expected_nodes(call, question, evidence.expected_cabling, &set);
	for (size_t i = 0; i < set.unknown.count; i++)
		json_array_append_new(question->unknown, reply_text(set.unknown.names[i]));
	if (!question->count && !call->reply.head)
		reply_refuse(&call->reply, ERROR_NOT_FOUND, "%s", set.why_unknown.text);
	question->separated = separated_json(question->view, &set);
	if (question->view->plan) {
		uint64_t *ends = place_set_ports(&set, fabric);

		route_usage_init(&question->usage, question->view, ends);
		free(ends);
	}
	place_set_release(&set);
	place_set_release(&earlier);
	return !call->reply.head;
}

static json_t *node_item(const struct reply *reply, uint32_t index)
{
	const struct question *question = reply->copy;
	struct evidence evidence = evidence_of(question);

	return node_findings(&evidence, &question->summary, question->nodes[index],
			     question->shows_partitions);
}

/* The problems */

static void touch(struct question *question, const struct shown_problem *shown, enum touch what)
{
	uint8_t *touches = &question->touches[shown - question->summary.list];

	if (what > *touches)
		*touches = what;
}

static void on_node_problem(void *finder, const struct mention *mention, enum concern concern)
{
	touch(finder, mention->shown, concern == CONCERNS_NODE ? TOUCHES_NODE : TOUCHES_LEAF);
}

static void touch_routes(struct question *question)
{
	const struct fabric *fabric = question->view->fabric;

	for (uint32_t sw = 0; question->usage.link_count && sw < fabric->switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);

		MENTIONS_FOREACH (mention, &question->summary, node->guid)
			if (mention->end->port <= node->port_count &&
			    bitset_has(question->usage.ports,
				       node->first_port + mention->end->port))
				touch(question, mention->shown, TOUCHES_ROUTE);
	}
}

static json_t *problem_fields(struct question *question)
{
	static const char *const names[] = { [TOUCHES_SUBNET] = "subnet",
					     [TOUCHES_ROUTE] = "route",
					     [TOUCHES_LEAF] = "leaf",
					     [TOUCHES_NODE] = "node" };
	const struct problem_summary *summary = &question->summary;
	struct evidence evidence = evidence_of(question);
	json_t *list = reply_pack("[]");
	json_t *jobs = problem_jobs(summary, question->view,
				    manager_record_jobs(question->manager)->latest.list);
	json_int_t unlisted = 0;

	question->touches = xcalloc(summary->count, sizeof(*question->touches));
	for (size_t i = 0; summary->mention_count && i < question->count; i++)
		node_problems(&evidence, summary, question->nodes[i], on_node_problem, question);
	touch_routes(question);
	for (size_t i = 0; i < summary->count; i++) {
		const struct shown_problem *shown = &summary->list[i];

		/* A critical problem with no place, such as routing-failed, may hit any host. */
		if (!shown->problem.places.count && shown->problem.severity == SEVERITY_CRITICAL)
			touch(question, shown, TOUCHES_SUBNET);
		if (!question->touches[i])
			continue;
		if (json_array_size(list) == MAX_PROBLEMS) {
			unlisted++;
			continue;
		}

		json_t *item = problem_json(shown);

		json_object_update(item, json_array_get(jobs, i));
		json_object_set_new(item, "touches", json_string(names[question->touches[i]]));
		json_array_append_new(list, item);
	}
	json_decref(jobs);
	return reply_pack("{s:o, s:I}", "problems", list, "unlisted_count", unlisted);
}

static json_t *first_failure(const struct view *view, const struct route_failures *failures)
{
	const struct fabric *fabric = view->fabric;

	if (!failures->count)
		return json_null();
	return reply_pack("{s:o, s:o}", "from",
			  reply_port(fabric, fabric_switch_node(fabric, failures->sw)->first_port),
			  "to", reply_port(fabric, view_port_by_lid(view, failures->first_lid)));
}

static json_t *routes_json(const struct question *question)
{
	const struct route_usage *usage = &question->usage;
	const struct view *view = question->view;

	if (!view->plan)
		return json_null();
	return reply_pack("{s:I, s:i, s:i, s:o, s:i, s:o}", "leaves", (json_int_t)usage->leaf_count,
			  "links", usage->link_count, "unreached_lids", usage->unreached.count,
			  "first_unreached", first_failure(view, &usage->unreached), "unknown_lids",
			  usage->unknown.count, "first_unknown",
			  first_failure(view, &usage->unknown));
}

static void on_patience_ended(evutil_socket_t fd, short what, void *context)
{
	struct control_host *host = context;

	host->wake(host);
}

/* A question that takes several slices lets a repair go first, unless that repair is stuck. */
static bool waits_for_repair(struct call *call, struct question *question)
{
	static const struct timeval longest_wait = { .tv_usec = 400000 };

	if (!question->usage.next_lid || !manager_status(question->manager)->is_repairing)
		return false;
	if (!question->patience) {
		question->patience = loop_timer(call->host->base, on_patience_ended, call->host);
		evtimer_add(question->patience, &longest_wait);
	}
	return evtimer_pending(question->patience, NULL);
}

static bool finish(struct call *call)
{
	struct question *question = call->state;

	if (waits_for_repair(call, question))
		return false;
	if (!route_usage_advance(&question->usage, STEPS_PER_SLICE)) {
		call->host->wake(call->host);
		return false;
	}
	call->state = NULL;
	call->reply = (struct reply){
		.head = problem_fields(question),
		.list = "nodes",
		.item = node_item,
		.end = question->count,
		.view = view_get(question->view),
		.copy = question,
		.release_copy = release_question,
	};
	json_object_update_new(call->reply.head,
			       reply_pack("{s:o, s:O, s:O}", "routes", routes_json(question),
					  "unknown", question->unknown, "separated",
					  question->separated));
	return true;
}

void cmd_why(struct call *call)
{
	const struct job *job;

	if (!call_expand_job(call, &job))
		return;
	if (!json_array_size(call_list(call, "node"))) {
		reply_refuse(&call->reply, ERROR_USAGE, "why needs NODE or --job");
		return;
	}

	struct question *question = xcalloc(1, sizeof(*question));

	*question =
		(struct question){ call->host->manager, view_get(manager_view(call->host->manager)),
				   call->shows_more, .unknown = reply_pack("[]") };
	question->summary = problem_summary_of(manager_problems(question->manager));
	problem_summary_index(&question->summary);
	call->state = question;
	call->cancel = cancel;
	if (find_nodes(call, question) && !finish(call))
		call->finish = finish;
}
