/* The command `status`. `sweep`, `rebalance`, `handover` and `resume` give the same answer. */
#include <sys/param.h>

#include "daemon/commands/cmd_drain.h"
#include "daemon/commands/handlers.h"
#include "daemon/commands/problem_jobs.h"
#include "daemon/commands/problem_json.h"
#include "daemon/record/record_jobs.h"
#include "util/alloc.h"

static json_t *count_unlisted(const struct problem_summary *summary)
{
	json_t *counts = json_object();

	for (size_t i = 0; i < summary->count; i++) {
		const char *kind = summary->list[i].problem.kind;

		if (summary->list[i].is_unlisted)
			json_object_set_new(
				counts, kind,
				json_integer(json_integer_value(json_object_get(counts, kind)) +
					     1));
	}
	return counts;
}

struct listing {
	struct problem_summary summary;
	json_t *jobs; /* From problem_jobs(). */
};

static json_t *problem_item(const struct reply *reply, uint32_t index)
{
	const struct listing *listing = reply->copy;

	if (listing->summary.list[index].is_unlisted)
		return NULL;

	json_t *item = problem_json(&listing->summary.list[index]);

	json_object_update(item, json_array_get(listing->jobs, index));
	return item;
}

static void release_listing(void *copy)
{
	struct listing *listing = copy;

	problem_summary_release(&listing->summary);
	json_decref(listing->jobs);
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

static json_t *fabric_fields(const struct evidence *evidence)
{
	const struct view *view = evidence->view;
	const struct sweep_status *status = evidence->status;
	bool is_verified = view->plan && !view->held && !status->routes_broken &&
			   !status->has_adaptive_switch &&
			   !problems_count_of(evidence->problems, LOOP_PROBLEM);
	struct fabric_census census = fabric_census(view->fabric);

	/*
	 * A plan is published only after it has been verified, but that proof holds only for the
	 * fabric as it was then.
	 */
	return reply_pack("{s:i, s:i, s:i, s:i, s:i, s:{s:o, s:s?, s:b, s:b, s:o}}", "switches",
			  census.switches, "hosts", census.hosts, "routers", census.routers,
			  "links", census.links, "inactive_links", census.inactive_links, "routing",
			  "engine", view->plan ? reply_text(view->plan->engine) : json_null(),
			  "reason", view->plan ? view->plan->reason : NULL, "verified", is_verified,
			  "broken", status->routes_broken, "unbalanced", balance_item(status));
}

/*
 * A host's lost link need not be a problem, since hosts are switched off on purpose. But it is
 * often what the operator is looking for.
 */
static json_t *lost_link_fields(const struct evidence *evidence)
{
	const struct fabric *fabric = evidence->view->fabric;
	uint32_t latest, count = evidence_count_lost_links(evidence, &latest);

	return reply_pack("{s:i, s:o}", "lost_links", count, "last_lost_link",
			  count ? reply_pack("{s:o, s:o}", "from", reply_port(fabric, latest), "to",
					     reply_port(fabric, fabric->ports[latest].last_peer))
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
	json_object_update_new(head, fabric_fields(&evidence));
	json_object_update_new(head, lost_link_fields(&evidence));
	json_object_set_new(head, "drains", cmd_drain_list(manager));
	json_object_set_new(head, "disabled", cmd_disabled_list(manager));
	json_object_set_new(head, "groups", json_integer(manager_groups(manager)->count));
	json_object_update_new(head, sweep_fields(manager_status(manager)));

	struct problem_summary summary = problem_summary_of(manager_problems(manager));
	struct listing listing = { summary,
				   problem_jobs(&summary, manager_view(manager),
						manager_record_jobs(manager)->latest.list) };

	json_object_set_new(head, "unlisted_problems", count_unlisted(&summary));
	call->reply = (struct reply){
		.head = head,
		.list = "problems",
		.item = problem_item,
		.end = summary.count,
		.copy = xmemdup(&listing, 1, sizeof(listing)),
		.release_copy = release_listing,
	};
}
