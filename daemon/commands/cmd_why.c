/*
 * The command `why`: what is wrong with a set of nodes, with their leaves and on the routes among
 * them. The routes are followed in slices and the nodes are answered in pieces, so that a large set
 * does not hold up the event loop.
 */
#include <stdlib.h>
#include <string.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/node_findings.h"
#include "daemon/commands/problem_json.h"
#include "fabric/route_usage.h"
#include "util/alloc.h"
#include "util/bitset.h"

/* A slice of this many table entries takes about a millisecond. */
enum { STEPS_PER_SLICE = 100000, MAX_PROBLEMS = 1024 };

/* What a problem touches. The first that holds is shown. */
enum touch { TOUCHES_NOTHING, TOUCHES_SUBNET, TOUCHES_ROUTE, TOUCHES_LEAF, TOUCHES_NODE };

struct question {
	struct manager *manager;
	struct view *view;
	bool shows_partitions;
	struct asked_node *nodes;
	size_t count, capacity;
	json_t *unknown;
	struct route_usage usage; /* Zeroed if the view has no routes. */
	struct problem_summary summary;
	uint8_t *touches; /* An enum touch for each problem of the summary. */
};

static void release_question(void *copy)
{
	struct question *question = copy;

	route_usage_release(&question->usage);
	problem_summary_release(&question->summary);
	view_put(question->view);
	json_decref(question->unknown);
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
	GROW(question->nodes, question->capacity, question->count + 1);
	question->nodes[question->count++] = (struct asked_node){
		fabric->nodes[place.node].guid,
		place_is_one_port(fabric, place) ? fabric->ports[place.port].number : 0,
	};
}

/*
 * The view has only the nodes that were seen since weftd started, and the known cabling has the
 * earlier ones. A name is unknown if both lack it; both list such names in the order given.
 */
static void add_earlier_nodes(struct question *question, const struct fabric *known,
			      const struct place_set *in_view, const struct place_set *earlier)
{
	json_t *lacked = json_object();

	for (size_t i = 0; i < earlier->count; i++)
		if (fabric_node_by_guid(question->view->fabric,
					known->nodes[earlier->places[i].node].guid) == NO_INDEX)
			add_node(question, known, earlier->places[i]);
	for (size_t i = 0; i < earlier->unknown.count; i++)
		json_object_set_new(lacked, earlier->unknown.names[i], json_true());
	for (size_t i = 0; i < in_view->unknown.count; i++)
		if (!known || json_object_get(lacked, in_view->unknown.names[i]))
			json_array_append_new(question->unknown,
					      reply_text(in_view->unknown.names[i]));
	json_decref(lacked);
}

/* Returns false if it has refused the call. */
static bool find_nodes(struct call *call, struct question *question)
{
	const struct fabric *fabric = question->view->fabric;
	const struct fabric *known = manager_evidence(question->manager).known_cabling;
	struct place_set set = { 0 }, earlier = { 0 };
	bool found = call_find_set(call, "node", &set) &&
		     (!known || call_find_set_in(call, "node", known, &earlier));

	for (size_t i = 0; i < set.count; i++)
		add_node(question, fabric, set.places[i]);
	add_earlier_nodes(question, known, &set, &earlier);
	if (found && !question->count) {
		reply_refuse(&call->reply, ERROR_NOT_FOUND, "%s", set.why_unknown.text);
		found = false;
	}
	if (found && question->view->plan) {
		uint64_t *ends = place_set_ports(&set, fabric);

		route_usage_init(&question->usage, question->view, ends);
		free(ends);
	}
	place_set_release(&set);
	place_set_release(&earlier);
	return found;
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

		json_object_set_new(item, "touches", json_string(names[question->touches[i]]));
		json_array_append_new(list, item);
	}
	return reply_pack("{s:o, s:I}", "problems", list, "unlisted_count", unlisted);
}

static json_t *routes_json(const struct question *question)
{
	const struct route_usage *usage = &question->usage;
	const struct view *view = question->view;

	if (!view->plan)
		return json_null();

	json_t *first = json_null();

	if (usage->unreached_count)
		first = reply_pack(
			"{s:o, s:o}", "from",
			reply_port(view->fabric,
				   fabric_switch_node(view->fabric, usage->lost_at)->first_port),
			"to",
			reply_port(view->fabric, view_port_by_lid(view, usage->unreached_lid)));
	return reply_pack("{s:I, s:i, s:i, s:o}", "leaves", (json_int_t)usage->leaf_count, "links",
			  usage->link_count, "unreached_lids", usage->unreached_count,
			  "first_unreached", first);
}

static bool finish(struct call *call)
{
	struct question *question = call->state;

	if (!route_usage_advance(&question->usage, STEPS_PER_SLICE)) {
		call->host->wake(call->host);
		return false;
	}
	question->summary = problem_summary_of(manager_problems(question->manager));
	problem_summary_index(&question->summary);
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
			       reply_pack("{s:o, s:O}", "routes", routes_json(question), "unknown",
					  question->unknown));
	return true;
}

void cmd_why(struct call *call)
{
	struct question *question = xcalloc(1, sizeof(*question));

	*question =
		(struct question){ call->host->manager, view_get(manager_view(call->host->manager)),
				   call->shows_more, .unknown = reply_pack("[]") };
	call->state = question;
	call->cancel = cancel;
	if (find_nodes(call, question) && !finish(call))
		call->finish = finish;
}
