#include "daemon/commands/cmd_port.h"

#include "daemon/commands/handlers.h"
#include "daemon/impact.h"
#include "daemon/record/disabled_ports.h"
#include "fabric/lookup.h"
#include "sweep/sweep.h"
#include "util/alloc.h"
#include "util/log.h"

static const char *const verbs[] = {
	[ADMIN_SET_DISABLE] = "disable", [ADMIN_SET_ENABLE] = "enable", [ADMIN_SET_RESET] = "reset",
	[ADMIN_SET_LED_ON] = "on",	 [ADMIN_SET_LED_OFF] = "off",
};

/* The state of a `port` or `led` command. */
struct port_call {
	struct admin_set admin_set;
	/* Optional. Checks just before sending that the Set is safe. Returns true if it refused. */
	bool (*refuse)(struct call *call);
	/* The change has been routed once sweep_status.replans reaches this. */
	uint64_t awaited;
	bool was_listed; /* The record had the port as disabled before this command. */
};

static struct port_call *state_of(const struct call *call)
{
	return call->state;
}

static const struct fabric *fabric_of(const struct call *call)
{
	return manager_view(call->host->manager)->fabric;
}

static struct sweep *sweep_of(const struct call *call)
{
	return manager_sweep(call->host->manager);
}

static bool is_master(const struct call *call)
{
	return manager_status(call->host->manager)->state == SM_MASTER;
}

json_t *cmd_port_list(struct manager *manager)
{
	const struct record *record = &manager_record_keeper(manager)->record;
	const struct fabric *fabric = manager_view(manager)->fabric;
	json_t *list = json_array();

	RECORD_FOREACH (at, record, ITEM_DISABLED_PORT, ANY_SCOPE) {
		const struct record_item *item = &record->items[at];
		uint32_t port = disabled_port_of(item, fabric);

		json_array_append_new(
			list,
			reply_pack("{s:o, s:o, s:i, s:b}", "name",
				   port == NO_INDEX ? json_string(item->text ?: "")
						    : reply_name(fabric, fabric->ports[port].node),
				   "guid", reply_guid(item->guid), "port", item->scope, "present",
				   port != NO_INDEX && fabric_node_of(fabric, port)->present));
	}
	return list;
}

/*
 * Records the port as disabled or enabled. Enabling clears both ends of the cable, or the end left
 * in the record would be disabled again. Returns whether the port was listed before.
 */
static bool note_in_record(const struct call *call, bool is_disabled)
{
	struct record_keeper *keeper = manager_record_keeper(call->host->manager);
	const struct fabric *fabric = fabric_of(call);
	uint32_t port = state_of(call)->admin_set.port, far = fabric->ports[port].last_peer;

	bool was_listed = disabled_ports_note(keeper, fabric, port, is_disabled);

	if (!is_disabled && fabric_is_switch_port(fabric, far))
		disabled_ports_note(keeper, fabric, far, false);
	call->host->wake(call->host);
	return was_listed;
}

static bool answer(struct call *call, bool confirmed)
{
	const struct admin_set *admin_set = &state_of(call)->admin_set;
	const struct fabric *fabric = fabric_of(call);
	uint32_t far = fabric->ports[admin_set->port].last_peer;

	call->reply.head = reply_pack("{s:s, s:o, s:o, s:b}", "action", verbs[admin_set->kind],
				      "place", reply_port(fabric, admin_set->port), "peer",
				      far == NO_INDEX ? json_null() : reply_port(fabric, far),
				      "confirmed", confirmed);
	if (admin_set->kind <= ADMIN_SET_ENABLE)
		call_warn_of_standbys(call);
	return true;
}

/*
 * A Set that got no answer may have worked. So an unanswered disable stays in the record, where
 * status shows it and daemon/record/disabled_ports.h completes it.
 */
static bool fail(struct call *call)
{
	const struct admin_set *admin_set = &state_of(call)->admin_set;
	const char *advice = "";

	if (admin_set->kind == ADMIN_SET_DISABLE && admin_set->outcome == SMP_REJECTED)
		note_in_record(call, state_of(call)->was_listed);
	else if (admin_set->kind == ADMIN_SET_DISABLE)
		advice = "; the port is listed as disabled, and the master will take its link down "
			 "when the switch answers, unless you run `port enable`";
	else if (admin_set->kind == ADMIN_SET_ENABLE)
		advice = "; the port may still be disabled, so try again when the switch answers";
	reply_refuse(&call->reply, ERROR_FAILED, "%s has not confirmed that: %s%s",
		     port_label(fabric_of(call), admin_set->port).text,
		     admin_set->failure ?: "the port is as it was", advice);
	return true;
}

/*
 * The GetResp to a Set that takes a link down may be lost with that link. So if none came, the
 * port's state as read afterwards decides whether the Set worked.
 */
static bool finish_sweep(struct call *call)
{
	const struct admin_set *admin_set = &state_of(call)->admin_set;
	const struct fabric *fabric = fabric_of(call);

	if (!is_master(call))
		return admin_set->was_sent ? answer(call, !admin_set->failure) : fail(call);
	if (manager_status(call->host->manager)->replans < state_of(call)->awaited ||
	    manager_standby_lags(call->host->manager))
		return false;
	if (!admin_set->failure)
		return answer(call, true);
	if (admin_set->kind == ADMIN_SET_RESET)
		return admin_set->was_sent ? answer(call, false) : fail(call);
	if (fabric->ports[admin_set->port].disabled == (admin_set->kind == ADMIN_SET_DISABLE))
		return answer(call, true);
	return fail(call);
}

static bool finish_admin_set(struct call *call)
{
	const struct admin_set *admin_set = &state_of(call)->admin_set;

	if (!admin_set->is_done)
		return false;
	if (admin_set->kind >= ADMIN_SET_LED_ON || admin_set->outcome == SMP_REJECTED)
		return admin_set->failure ? fail(call) : answer(call, true);
	state_of(call)->awaited = sweep_request_replan(sweep_of(call));
	call_wait(call, finish_sweep);
	return false;
}

static bool refuse_cut(struct call *call)
{
	const struct admin_set *admin_set = &state_of(call)->admin_set;
	const struct fabric *fabric = fabric_of(call);
	struct cut_off lost = impact_cut_off(fabric, NULL, admin_set->port);

	if (lost.switches)
		reply_refuse(&call->reply, ERROR_UNSAFE,
			     "%s is the manager's only path to %s%s%s%s; %s",
			     port_label(fabric, admin_set->port).text,
			     port_label(fabric, lost.first_switch).text,
			     lost.switches > 1 ? " and other switches" : "",
			     lost.hosts ? ", and to " : "", lost.host_names,
			     lost.takes_own_switch && admin_set->kind == ADMIN_SET_DISABLE
				     ? "--force does it, and only another host can undo it"
				     : "--force does it anyway");
	return lost.switches;
}

/* A Set that has been sent goes on without its client. */
static void cancel_admin_set(struct call *call)
{
	if (call->finish == finish_admin_set)
		admin_set_abandon(sweep_admin_sets(sweep_of(call)), &state_of(call)->admin_set);
}

/*
 * One Set runs at a time, and only after the fabric has been rerouted for the previous one. Each
 * Set is thus checked against the fabric that the previous one left.
 */
static bool finish_queueing(struct call *call)
{
	struct admin_set *admin_set = &state_of(call)->admin_set;
	struct sweep *sweep = sweep_of(call);

	if (call_refuse_unless_master(call))
		return true;
	if (sweep_admin_sets(sweep)->busy || sweep_is_replanning(sweep))
		return false;
	if (state_of(call)->refuse && state_of(call)->refuse(call))
		return true;
	log_info("%s %s: %s", admin_set->kind >= ADMIN_SET_LED_ON ? "led" : "port",
		 verbs[admin_set->kind], port_label(fabric_of(call), admin_set->port).text);
	if (admin_set->kind <= ADMIN_SET_ENABLE)
		state_of(call)->was_listed =
			note_in_record(call, admin_set->kind == ADMIN_SET_DISABLE);
	admin_set_start(sweep_admin_sets(sweep), admin_set);
	call->finish = finish_admin_set;
	call->cancel = cancel_admin_set;
	call->host->wake(call->host);
	return false;
}

static void queue(struct call *call, enum admin_set_kind kind, uint32_t port,
		  bool (*refuse)(struct call *call))
{
	struct port_call state = { { .kind = kind, .port = port }, .refuse = refuse };

	call->state = xmemdup(&state, 1, sizeof(state));
	call_wait(call, finish_queueing);
}

/*
 * The external port that `place` names. An adapter's name is enough if only one of its ports has
 * had a cable. Otherwise NO_INDEX.
 */
static uint32_t named_port(const struct fabric *fabric, struct place place)
{
	const struct node *node = &fabric->nodes[place.node];
	uint32_t found = NO_INDEX, count = 0;

	if (place.port != NO_INDEX)
		return fabric->ports[place.port].number ? place.port : NO_INDEX;
	for (unsigned number = 1; node->type != NODE_SWITCH && number <= node->port_count; number++)
		if (fabric->ports[node->first_port + number].last_peer != NO_INDEX && !count++)
			found = node->first_port + number;
	return count == 1 ? found : NO_INDEX;
}

static bool is_frozen(const struct fabric *fabric, uint32_t port)
{
	return fabric->switches[fabric_switch_of(fabric, port)].frozen;
}

/*
 * Chooses which end of the cable gets the Set: a switch port that SMPs can still reach once the
 * link is down, so that it can be enabled again. A switch that answers is preferred.
 */
static uint32_t end_to_set(const struct fabric *fabric, uint32_t port, enum admin_set_kind kind)
{
	uint32_t far = fabric->ports[port].last_peer;

	if (!fabric_is_switch_port(fabric, far) || !fabric_node_of(fabric, far)->present)
		return fabric_is_switch_port(fabric, port) ? port : NO_INDEX;
	if (!fabric_is_switch_port(fabric, port) || !fabric_node_of(fabric, port)->present)
		return far;
	if (fabric->ports[port].disabled || fabric->ports[far].disabled)
		return fabric->ports[port].disabled ? port : far;
	if (kind == ADMIN_SET_ENABLE)
		return port;
	if (impact_cut_off(fabric, NULL, port).takes_own_switch)
		return far;
	return is_frozen(fabric, port) && !is_frozen(fabric, far) &&
			       !impact_cut_off(fabric, NULL, far).takes_own_switch
		       ? far
		       : port;
}

static void set_port(struct call *call, enum admin_set_kind kind, bool (*refuse)(struct call *call))
{
	const struct fabric *fabric = fabric_of(call);
	struct place place;

	if (!call_lookup(call, "port", &place))
		return;

	uint32_t named = named_port(fabric, place);
	uint32_t port = named == NO_INDEX ? NO_INDEX : end_to_set(fabric, named, kind);

	if (named == NO_INDEX)
		reply_refuse(&call->reply, ERROR_AMBIGUOUS, "say which port of %s, as NODE:PORT",
			     node_label(fabric, place.node).text);
	else if (port == NO_INDEX || !fabric_node_of(fabric, port)->present)
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "%s is on no switch that the manager can reach",
			     port_label(fabric, named).text);
	else if (kind == ADMIN_SET_RESET && fabric->ports[port].disabled)
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "%s is disabled; `port enable` brings it back",
			     port_label(fabric, port).text);
	else
		queue(call, kind, port, refuse);
}

void cmd_port_disable(struct call *call)
{
	set_port(call, ADMIN_SET_DISABLE, call_flag(call, "force") ? NULL : refuse_cut);
}

void cmd_port_enable(struct call *call)
{
	set_port(call, ADMIN_SET_ENABLE, NULL);
}

void cmd_port_reset(struct call *call)
{
	set_port(call, ADMIN_SET_RESET, call_flag(call, "force") ? NULL : refuse_cut);
}

static void set_led(struct call *call, enum admin_set_kind kind)
{
	const struct fabric *fabric = fabric_of(call);
	struct place place;

	if (!call_lookup(call, "node", &place))
		return;

	const struct node *node = &fabric->nodes[place.node];

	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		if (fabric_is_live_end_port(fabric, port) &&
		    (place.port == NO_INDEX || port == fabric_end_port_of(fabric, place.port))) {
			queue(call, kind, port, NULL);
			return;
		}
	}
	reply_refuse(&call->reply, ERROR_CONFLICT, "%s has no link, so it cannot be told",
		     node_label(fabric, place.node).text);
}

void cmd_led_on(struct call *call)
{
	set_led(call, ADMIN_SET_LED_ON);
}

void cmd_led_off(struct call *call)
{
	set_led(call, ADMIN_SET_LED_OFF);
}
