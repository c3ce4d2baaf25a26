/* The command `status`. `sweep`, `rebalance`, `handover` and `resume` give the same answer. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/commands/cmd_drain.h"
#include "daemon/commands/cmd_port.h"
#include "daemon/commands/handlers.h"
#include "fabric/problem_kinds.h"
#include "util/alloc.h"

struct ranked_problem {
	struct problem problem;
	const struct advice *advice;
};

static int compare_problems(const void *left, const void *right)
{
	const struct ranked_problem *a = left, *b = right;

	if (a->problem.kind == b->problem.kind)
		return (a->problem.serial > b->problem.serial) -
		       (a->problem.serial < b->problem.serial);
	return (int)(a->advice - b->advice) ?: strcmp(a->problem.kind, b->problem.kind);
}

/*
 * Fills `chosen` with up to PROBLEMS_LISTED_PER_KIND problems of each kind, worst first. Returns
 * their number.
 */
static size_t choose_problems(const struct problems *problems, struct ranked_problem *chosen)
{
	size_t *taken = xcalloc(problems->kind_count, sizeof(*taken)), count = 0;

	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];

		if (taken[problems_kind(problems, problem->kind) - problems->kinds]++ <
		    PROBLEMS_LISTED_PER_KIND)
			chosen[count++] =
				(struct ranked_problem){ *problem, advice_for(problem->kind) };
	}
	free(taken);
	qsort(chosen, count, sizeof(*chosen), compare_problems);
	return count;
}

/*
 * The copy is a single allocation, with the messages after the list, so that one free() releases
 * it.
 */
static struct problem *copy_problems(const struct problems *problems, size_t *count)
{
	struct ranked_problem *chosen = xcalloc(problems->count, sizeof(*chosen));

	*count = choose_problems(problems, chosen);

	size_t size = *count * sizeof(struct problem);

	for (size_t i = 0; i < *count; i++)
		size += strlen(chosen[i].problem.message) + 1;

	struct problem *copy = xcalloc(size, 1);
	char *text = (char *)(copy + *count);

	for (size_t i = 0; i < *count; i++) {
		copy[i] = chosen[i].problem;
		copy[i].message = text;
		text = stpcpy(text, chosen[i].problem.message) + 1;
	}
	free(chosen);
	return copy;
}

static json_t *count_unlisted(const struct problems *problems)
{
	json_t *counts = json_object();

	for (size_t i = 0; i < problems->kind_count; i++) {
		size_t count = problems_unlisted(&problems->kinds[i]);

		if (count)
			json_object_set_new(counts, problems->kinds[i].name,
					    json_integer((json_int_t)count));
	}
	return counts;
}

static json_t *problem_item(const struct reply *reply, uint32_t index)
{
	const struct problem *problem = (const struct problem *)reply->copy + index;
	const struct advice *advice = advice_for(problem->kind);

	return reply_pack("{s:s, s:s, s:o, s:s}", "kind", problem->kind, "severity",
			  severity_name(advice->severity), "message", reply_text(problem->message),
			  "advice", advice->action);
}

static json_t *state_fields(const struct sweep_status *status)
{
	/*
	 * "state" has only three documented values, so NOTACTIVE shows as standby. The reason, and
	 * our own entry in "standbys", give the exact state.
	 */
	enum sm_state state = status->state == SM_NOT_ACTIVE ? SM_STANDBY : status->state;

	return reply_pack("{s:s, s:s, s:o, s:b}", "version", PACKAGE_VERSION, "state",
			  sm_state_name(state), "reason", reply_text(status->reason), "subnet_up",
			  status->subnet_up);
}

static json_t *own_port_fields(const struct view *view, const char *port_name)
{
	uint32_t own = *port_name ? view->fabric->own_port : NO_INDEX;

	return reply_pack("{s:o, s:o, s:o}", "port",
			  *port_name ? reply_text(port_name) : json_null(), "lid",
			  own == NO_INDEX ? json_null() : reply_lid(view->fabric, own), "guid",
			  reply_guid(own == NO_INDEX ? 0 : fabric_guid_of(view->fabric, own)));
}

/* An SM found after the view was published has no port in the view, so its place is null. */
static json_t *manager_item(const struct fabric *fabric, const struct manager_info *info)
{
	bool in_view = info->port < fabric->port_count;

	return reply_pack("{s:o, s:o, s:o, s:i, s:s, s:b}", "place",
			  in_view ? reply_port(fabric, info->port) : json_null(), "guid",
			  reply_guid(info->guid), "lid",
			  in_view ? reply_lid(fabric, info->port) : json_null(), "priority",
			  info->priority, "state", sm_state_name(info->state), "self",
			  in_view && info->port == fabric->own_port);
}

static void list_manager(json_t *fields, const struct fabric *fabric,
			 const struct manager_info *info)
{
	json_t *item = manager_item(fabric, info);

	if (info->state == SM_MASTER && json_is_null(json_object_get(fields, "master")))
		json_object_set_new(fields, "master", item);
	else
		json_array_append_new(json_object_get(fields, "standbys"), item);
}

static json_t *election_fields(const struct sweep_status *status, const struct fabric *fabric)
{
	json_t *fields =
		reply_pack("{s:b, s:n, s:[]}", "yielding", status->yielding, "master", "standbys");

	if (fabric->own_port != NO_INDEX && status->state != SM_DISCOVERING)
		list_manager(
			fields, fabric,
			&(struct manager_info){ .guid = fabric_guid_of(fabric, fabric->own_port),
						.port = fabric->own_port,
						.priority = status->priority,
						.state = status->state });
	for (size_t i = 0; i < status->manager_count; i++)
		list_manager(fields, fabric, &status->managers[i]);
	return fields;
}

static json_t *balance_item(const struct sweep_status *status)
{
	if (!status->fresh_bandwidth)
		return json_null();
	return reply_pack("{s:f, s:f, s:s}", "bandwidth", status->bandwidth, "fresh_bandwidth",
			  status->fresh_bandwidth, "advice", "Run `weftctl rebalance`.");
}

static json_t *fabric_fields(const struct view *view, const struct sweep_status *status)
{
	struct fabric_census census = fabric_census(view->fabric);

	/*
	 * A plan is published only after it has been verified, but that proof holds only for the
	 * fabric as it was then.
	 */
	return reply_pack("{s:i, s:i, s:i, s:i, s:i, s:{s:o, s:s?, s:b, s:b, s:o}}", "switches",
			  census.switches, "hosts", census.hosts, "routers", census.routers,
			  "links", census.links, "inactive_links", census.inactive_links, "routing",
			  "engine", view->plan ? reply_text(view->plan->engine) : json_null(),
			  "reason", view->plan ? view->plan->reason : NULL, "verified",
			  view->plan && !status->routes_broken && !status->has_adaptive_switch,
			  "broken", status->routes_broken, "unbalanced", balance_item(status));
}

/*
 * A lost link is not listed as a problem, since hosts are switched off on purpose. But it is often
 * what the operator is looking for.
 */
static json_t *lost_link_fields(const struct evidence *evidence)
{
	const struct fabric *fabric = evidence->view->fabric;
	const struct last_link *latest = NULL;
	uint32_t count = 0, latest_port = NO_INDEX;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct last_link *lost = evidence_lost_cable(evidence, port);

		if (!lost || lost->peer > port || fabric->ports[port].last_peer != lost->peer)
			continue;
		if (fabric->ports[port].disabled || fabric->ports[lost->peer].disabled)
			continue;
		count++;
		if (!latest || lost->lost_us > latest->lost_us) {
			latest = lost;
			latest_port = port;
		}
	}
	return reply_pack("{s:i, s:o}", "lost_links", count, "last_lost_link",
			  latest ? reply_pack("{s:o, s:o}", "from", reply_port(fabric, latest_port),
					      "to", reply_port(fabric, latest->peer))
				 : json_null());
}

static json_t *sweep_fields(const struct sweep_status *status)
{
	return reply_pack("{s:s?, s:I, s:I, s:I, s:{s:I, s:I, s:I}}", "phase", status->phase,
			  "sweeps", (json_int_t)status->sweeps, "last_sweep_us",
			  (json_int_t)status->last_sweep_us, "longest_stall_ms",
			  (json_int_t)howmany(status->longest_stall_us, 1000), "smps", "gets",
			  (json_int_t)status->smp_gets, "sets", (json_int_t)status->smp_sets,
			  "timeouts", (json_int_t)status->smp_timeouts);
}

void cmd_status(struct call *call)
{
	struct control_host *host = call->host;
	struct manager *manager = host->manager;
	json_t *head = state_fields(manager_status(manager));
	struct evidence evidence = manager_evidence(manager);

	json_object_update_new(head, own_port_fields(manager_view(manager), host->port_name(host)));
	json_object_update_new(
		head, election_fields(manager_status(manager), manager_view(manager)->fabric));
	json_object_update_new(head, fabric_fields(manager_view(manager), manager_status(manager)));
	json_object_update_new(head, lost_link_fields(&evidence));
	json_object_set_new(head, "drains", cmd_drain_list(manager));
	json_object_set_new(head, "disabled", cmd_port_list(manager));
	json_object_set_new(head, "groups", json_integer(manager_groups(manager)->count));
	json_object_update_new(head, sweep_fields(manager_status(manager)));

	const struct problems *problems = manager_problems(manager);
	size_t listed;
	struct problem *copy = copy_problems(problems, &listed);

	json_object_set_new(head, "unlisted_problems", count_unlisted(problems));
	call->reply = (struct reply){
		.head = head,
		.list = "problems",
		.item = problem_item,
		.end = listed,
		.copy = copy,
	};
}
