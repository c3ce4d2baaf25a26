#include "daemon/commands/cmd_drain.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "daemon/commands/handlers.h"
#include "daemon/impact.h"
#include "daemon/record/record_drains.h"
#include "fabric/lookup.h"
#include "util/alloc.h"
#include "util/log.h"

/* The state of a `drain` or an `undrain`. */
struct drain_call {
	struct drain drain;
	struct drain_trial trial;
	/* Changes the record and starts the wait for the new routes. Returns true if it refused. */
	bool (*make_change)(struct call *call);
	/* The change has been routed once sweep_status.replans reaches this. */
	uint64_t awaited;
	uint64_t route_withdrawals; /* sweep_status.route_withdrawals at the time of the change. */
};

static struct drain_call *state_of(const struct call *call)
{
	return call->state;
}

static json_t *drain_item(const struct drain *drain, const struct fabric *fabric)
{
	uint32_t port = drain_port(drain, fabric);
	uint32_t peer = port == NO_INDEX ? NO_INDEX : fabric->ports[port].peer;
	bool present = port != NO_INDEX &&
		       (drain->number ? peer != NO_INDEX : fabric_node_of(fabric, port)->present);

	return reply_pack("{s:o, s:o, s:i, s:o, s:b}", "name",
			  port == NO_INDEX ? json_string(drain->name.text)
					   : reply_name(fabric, fabric->ports[port].node),
			  "guid", reply_guid(drain->guid), "port", drain->number, "peer",
			  peer == NO_INDEX ? json_null() : reply_port(fabric, peer), "present",
			  present);
}

json_t *cmd_drain_list(struct manager *manager)
{
	const struct drains *drains = &manager_record_drains(manager)->drains;
	json_t *list = json_array();

	for (size_t i = 0; i < drains->count; i++)
		json_array_append_new(list,
				      drain_item(&drains->list[i], manager_view(manager)->fabric));
	return list;
}

void cmd_drains(struct call *call)
{
	call->reply.head = reply_pack("{s:o}", "drains", cmd_drain_list(call->host->manager));
}

static bool refuse_unless_up(struct call *call)
{
	if (call_refuse_unless_master(call))
		return true;
	if (manager_view(call->host->manager)->plan)
		return false;
	reply_refuse(&call->reply, ERROR_NOT_READY, "the subnet is not up yet");
	return true;
}

/* Waiting for the new routes, and answering */

static bool is_waiting(const struct call *call)
{
	struct manager *manager = call->host->manager;

	return manager_status(manager)->replans < state_of(call)->awaited ||
	       manager_standby_lags(manager);
}

/*
 * A switch that has not acknowledged its new LFT, or NO_INDEX. `leaving_switch` is about to be
 * pulled, so its own LFT does not matter.
 */
static uint32_t lagging_switch(struct manager *manager, uint32_t leaving_switch)
{
	const uint32_t *lagging = manager_status(manager)->lagging_switches;

	return lagging[0] != NO_INDEX && lagging[0] == leaving_switch ? lagging[1] : lagging[0];
}

static void answer(struct call *call, const char *key)
{
	struct manager *manager = call->host->manager;
	const struct autosave *autosave = &manager_record_keeper(manager)->autosave;

	if (autosave->is_failing) {
		reply_refuse(&call->reply, ERROR_FAILED,
			     "that is in force, but would not outlast a restart yet: %s",
			     autosave->failure.text);
		return;
	}
	call->reply.head = reply_pack(
		"{s:o, s:b, s:o}", key,
		drain_item(&state_of(call)->drain, manager_view(manager)->fabric), "lossless",
		manager_status(manager)->route_withdrawals == state_of(call)->route_withdrawals,
		"drains", cmd_drain_list(manager));
	call_warn_of_standbys(call);
}

/*
 * Looks for a frozen switch, whose LFT cannot be changed. If `port` is an end of a cable, both ends
 * are checked; if it is a switch's port 0, that switch's neighbours are. Returns the frozen
 * switch's port 0, or NO_INDEX.
 */
static uint32_t frozen_switch(const struct fabric *fabric, uint32_t port)
{
	uint32_t last =
		port + (fabric->ports[port].number ? 0 : fabric_node_of(fabric, port)->port_count);
	uint32_t found = NO_INDEX;

	for (uint32_t at = port; at <= last; at++) {
		uint32_t near = fabric_switch_of(fabric, at),
			 far = fabric_switch_of(fabric, fabric->ports[at].peer);

		if (far != NO_INDEX && fabric->switches[far].frozen)
			return fabric_switch_node(fabric, far)->first_port;
		if (fabric->ports[at].number && fabric->switches[near].frozen)
			found = fabric_switch_node(fabric, near)->first_port;
	}
	return found;
}

static int check_safe_to_pull(struct manager *manager, uint32_t port, struct error *err)
{
	const struct view *view = manager_view(manager);
	const struct fabric *fabric = view->fabric;

	if (port == NO_INDEX)
		return error_set(err, -ENOENT, "it is unknown now");

	uint32_t lagging = lagging_switch(
		manager, fabric->ports[port].number ? NO_INDEX : fabric_switch_of(fabric, port));

	if (drains_find(&manager_record_drains(manager)->drains, fabric, port) == NO_INDEX)
		return error_set(err, -ENOENT, "it has been undrained meanwhile");
	if (manager_status(manager)->routing_failed)
		return error_set(err, -EINVAL, "no safe routes were found");
	if (lagging != NO_INDEX)
		return error_set(
			err, -EIO, "%s has not acknowledged its forwarding table",
			port_label(fabric, fabric_switch_node(fabric, lagging)->first_port).text);
	if (!impact_carries_hosts(view, port))
		return 0;
	if (manager_config(manager)->external_engine)
		return error_set(err, -EBUSY,
				 "routes between hosts still use it, because a table file or "
				 "plug-in makes the routes, and drains do not move those");

	uint32_t frozen = frozen_switch(fabric, port);

	if (frozen == NO_INDEX)
		return error_set(err, -EBUSY, "routes between hosts still use it");
	return error_set(err, -EBUSY,
			 "routes between hosts still use it, and %s takes no new table",
			 port_label(fabric, frozen).text);
}

static bool finish_drain(struct call *call)
{
	struct manager *manager = call->host->manager;

	if (refuse_unless_up(call))
		return true;
	if (is_waiting(call))
		return false;

	const struct fabric *fabric = manager_view(manager)->fabric;
	uint32_t port = drain_port(&state_of(call)->drain, fabric);
	struct error danger;

	if (check_safe_to_pull(manager, port, &danger) < 0)
		reply_refuse(&call->reply, ERROR_UNSAFE,
			     "not safe to pull: %s; drain again to check, or undrain to give up",
			     danger.text);
	else
		answer(call, "drained");
	return true;
}

static bool finish_undrain(struct call *call)
{
	if (refuse_unless_up(call))
		return true;
	if (is_waiting(call))
		return false;
	answer(call, "undrained");
	return true;
}

/* Checking the change, and making it */

/*
 * The port under which a drain is recorded: port 0 for a whole switch, and for a cable an end that
 * is in a switch. If one end is drained already, that end is chosen. NO_INDEX if `place` is neither
 * a switch nor a switch's cable.
 */
static uint32_t port_to_record(const struct drains *drains, const struct fabric *fabric,
			       struct place place)
{
	if (place.port == NO_INDEX)
		return fabric->nodes[place.node].type == NODE_SWITCH
			       ? fabric->nodes[place.node].first_port
			       : NO_INDEX;

	uint32_t far = fabric->ports[place.port].last_peer;

	if (!fabric_is_switch_port(fabric, place.port))
		return fabric_is_switch_port(fabric, far) ? far : NO_INDEX;
	if (drains_find(drains, fabric, place.port) == NO_INDEX &&
	    drains_find(drains, fabric, far) != NO_INDEX)
		return far;
	return place.port;
}

static bool refuse_drain(struct call *call, uint32_t port)
{
	const struct drains *drains = &manager_record_drains(call->host->manager)->drains;

	if (drains->count == MAX_DRAINS &&
	    drains_find(drains, manager_view(call->host->manager)->fabric, port) == NO_INDEX) {
		reply_refuse(&call->reply, ERROR_LIMIT, "there are %d drains already", MAX_DRAINS);
		return true;
	}

	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	struct cut_off lost = impact_cut_off(fabric, NULL, port);
	bool alone = lost.hosts;

	if (!alone)
		lost = impact_cut_off(fabric, drains, port);
	if (lost.hosts)
		reply_refuse(&call->reply, ERROR_UNSAFE,
			     "not drained: pulling %s%s would cut off %s",
			     port_label(fabric, port).text,
			     alone ? "" : " as well as what is drained already", lost.host_names);
	return lost.hosts;
}

static void await_routes(struct call *call, bool (*finish)(struct call *call))
{
	struct manager *manager = call->host->manager;

	state_of(call)->route_withdrawals = manager_status(manager)->route_withdrawals;
	state_of(call)->awaited = sweep_request_replan(manager_sweep(manager));
	call_wait(call, finish);
}

/* The checks are made again, since other drains may have been added during this one's trial. */
static bool add_drain(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct record_drains *record_drains = manager_record_drains(manager);
	const struct fabric *fabric = manager_view(manager)->fabric;
	const struct drain *drain = &state_of(call)->drain;

	if (drains_index(&record_drains->drains, drain) == NO_INDEX) {
		if (refuse_drain(call, drain_port(drain, fabric)))
			return true;
		log_info("draining %s", port_label(fabric, drain_port(drain, fabric)).text);
		record_drains_add(record_drains, drain);
	}
	await_routes(call, finish_drain);
	return false;
}

static bool remove_drain(struct call *call)
{
	struct record_drains *record_drains = manager_record_drains(call->host->manager);
	const struct drain *drain = &state_of(call)->drain;
	uint32_t index = drains_index(&record_drains->drains, drain);

	if (index != NO_INDEX) {
		log_info("undraining %s%s%.0u (0x%016" PRIx64 ")", drain->name.text,
			 drain->number ? ":" : "", drain->number, drain->guid);
		record_drains_remove(record_drains, index);
	}
	await_routes(call, finish_undrain);
	return false;
}

static bool finish_trial(struct call *call)
{
	const struct drain_trial *trial = &state_of(call)->trial;
	const char *undone = trial->is_undrain ? "undrained" : "drained";

	if (refuse_unless_up(call))
		return true;
	if (trial->verdict == TRIAL_PENDING)
		return false;
	if (trial->verdict == TRIAL_LOSSLESS)
		return state_of(call)->make_change(call);
	if (trial->verdict == TRIAL_FAILED)
		reply_refuse(&call->reply, ERROR_UNSAFE,
			     "not %s, and nothing was changed: no safe routes were found: %s",
			     undone, trial->failure.text);
	else
		reply_refuse(&call->reply, ERROR_UNSAFE,
			     "not %s, and nothing was changed: no order of writes was found that "
			     "loses no packets between hosts; --force takes the loss, which "
			     "lasts while the tables are rewritten",
			     undone);
	return true;
}

static void withdraw_trial(struct call *call)
{
	sweep_withdraw_trial(manager_sweep(call->host->manager), &state_of(call)->trial);
}

/*
 * A trial works out whether the LFTs can be rewritten without loss. The sweep runs one trial at a
 * time, so this waits for its turn.
 */
static bool begin_trial(struct call *call)
{
	if (refuse_unless_up(call))
		return true;
	if (!sweep_try_drain(manager_sweep(call->host->manager), &state_of(call)->trial))
		return false;
	call->finish = finish_trial;
	call->cancel = withdraw_trial;
	call->host->wake(call->host);
	return false;
}

static void begin_change(struct call *call, struct drain drain, bool is_undrain, bool needs_trial,
			 bool (*make_change)(struct call *call))
{
	call->state = xmemdup(&(struct drain_call){ drain, .make_change = make_change }, 1,
			      sizeof(struct drain_call));
	state_of(call)->trial =
		(struct drain_trial){ { &state_of(call)->drain, 1, 1 }, .is_undrain = is_undrain };
	if (needs_trial)
		call_wait(call, begin_trial);
	else
		make_change(call);
}

void cmd_drain(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct record_drains *record_drains = manager_record_drains(manager);
	const struct fabric *fabric = manager_view(manager)->fabric;
	struct place place;

	if (refuse_unless_up(call) || !call_lookup(call, "node", &place))
		return;

	uint32_t port = port_to_record(&record_drains->drains, fabric, place);
	bool is_new = drains_find(&record_drains->drains, fabric, port) == NO_INDEX;

	if (port == NO_INDEX) {
		reply_refuse(&call->reply, ERROR_INVALID,
			     "%s is no switch: drain takes a switch, or a cable",
			     node_label(fabric, place.node).text);
	} else if (!refuse_drain(call, port)) {
		struct drain drain = { fabric_node_of(fabric, port)->guid,
				       fabric->ports[port].number,
				       node_name(fabric, fabric->ports[port].node) };

		begin_change(call, drain, false, is_new && !call_flag(call, "force"), add_drain);
	}
}

static bool is_called(const struct drain *drain, const char *node, const char *name)
{
	size_t length = strlen(node);
	char suffix[8] = "";

	if (drain->number)
		snprintf(suffix, sizeof(suffix), ":%u", drain->number);
	return !strncasecmp(name, node, length) && !strcmp(name + length, suffix);
}

/*
 * Finds a drain by the name or GUID that `drains` lists for it. fabric_lookup() is not enough: it
 * does not know a switch that has been absent since the daemon started, and it finds the new switch
 * if a replacement has the same name.
 */
static uint32_t find_listed(const struct drains *drains, const char *name)
{
	uint32_t found = NO_INDEX, count = 0;

	for (uint32_t i = 0; i < drains->count; i++) {
		const struct drain *drain = &drains->list[i];
		char guid[24];

		snprintf(guid, sizeof(guid), "0x%016" PRIx64, drain->guid);
		if (is_called(drain, guid, name))
			return i;
		if (is_called(drain, drain->name.text, name)) {
			found = i;
			count++;
		}
	}
	return count == 1 ? found : NO_INDEX;
}

void cmd_undrain(struct call *call)
{
	struct record_drains *record_drains = manager_record_drains(call->host->manager);
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	const char *name = call_text(call, "node");
	uint32_t index = NO_INDEX;
	struct place place;
	struct error err;

	if (refuse_unless_up(call))
		return;

	int rc = fabric_lookup(fabric, name, &place, &err);

	if (rc == 0) {
		index = drains_find(&record_drains->drains, fabric,
				    port_to_record(&record_drains->drains, fabric, place));
		error_format(&err, "that is not drained; `weftctl drain` lists what is");
	}
	if (index == NO_INDEX)
		index = find_listed(&record_drains->drains, name);
	if (index == NO_INDEX) {
		call_refuse_lookup(call, rc, &err);
		return;
	}
	begin_change(call, record_drains->drains.list[index], true, !call_flag(call, "force"),
		     remove_drain);
}
