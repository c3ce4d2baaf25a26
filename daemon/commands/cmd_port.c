/* The commands `port` and `led`. */
#include <stdlib.h>

#include "daemon/commands/cmd_drain.h"
#include "daemon/commands/handlers.h"
#include "daemon/impact.h"
#include "daemon/record/disabled_ports.h"
#include "fabric/cabling/known_cabling.h"
#include "fabric/lookup.h"
#include "sweep/sweep.h"
#include "util/alloc.h"
#include "util/log.h"

/* How long `port enable` waits for its links to train, before it says that they are still down. */
enum { TRAINING_SECONDS = 5 };
/* Each port takes a sweep of its own. */
enum { MAX_PORTS = 1024 };

static const char *const verbs[] = {
	[ADMIN_SET_DISABLE] = "disable", [ADMIN_SET_ENABLE] = "enable", [ADMIN_SET_RESET] = "reset",
	[ADMIN_SET_LED_ON] = "on",	 [ADMIN_SET_LED_OFF] = "off",
};

/* The state of a `port` or `led` command. */
struct port_call {
	struct admin_set admin_set; /* The Set for the port whose turn it is. */
	struct named_port {
		uint32_t port, far; /* `far` is the other end of its cable, or NO_INDEX. */
		bool confirmed;
	} * ports;
	size_t count, done;
	uint64_t trained_us; /* When to stop waiting for the links of enabled ports. */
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

/*
 * The other end of the port's cable, or NO_INDEX. A manager that has never seen the link up finds
 * it in the record if the cable was disabled, or else in the known cabling.
 */
static uint32_t far_end(const struct call *call, uint32_t port)
{
	const struct record *record = &manager_record_keeper(call->host->manager)->record;
	const struct fabric *fabric = fabric_of(call);
	const struct fabric *known = manager_evidence(call->host->manager).known_cabling;
	struct drain_note note;

	if (fabric->ports[port].last_peer != NO_INDEX)
		return fabric->ports[port].last_peer;
	RECORD_FOREACH (at, record, ITEM_DISABLED_PORT, ANY_SCOPE) {
		drain_note_read(&record->items[at], &note);

		uint32_t near = disabled_port_of(&record->items[at], fabric);
		uint32_t far = cabling_port(fabric, note.peer.guid, note.peer.number);

		if (port == near || port == far)
			return port == near ? far : near;
	}

	uint32_t same = known ? cabling_port(known, fabric_node_of(fabric, port)->guid,
					     fabric->ports[port].number)
			      : NO_INDEX;
	uint32_t far = same == NO_INDEX ? NO_INDEX : known->ports[same].peer;

	return far == NO_INDEX ? NO_INDEX
			       : cabling_port(fabric, fabric_node_of(known, far)->guid,
					      known->ports[far].number);
}

/*
 * Records the port as disabled or enabled. Enabling clears both ends of the cable, or the end left
 * in the record would be disabled again. Returns whether the port was listed before.
 */
static bool note_in_record(const struct call *call, bool is_disabled)
{
	struct record_keeper *keeper = manager_record_keeper(call->host->manager);
	const struct fabric *fabric = fabric_of(call);
	uint32_t port = state_of(call)->admin_set.port;
	uint32_t far = state_of(call)->ports[state_of(call)->done].far;
	struct drain place = drain_at(fabric, port);
	struct drain_note note = cmd_drain_note(call, ITEM_DISABLED_PORT, &place);
	bool was_listed = disabled_ports_note(keeper, fabric, port, is_disabled ? &note : NULL);

	if (!is_disabled && fabric_is_switch_port(fabric, far))
		disabled_ports_note(keeper, fabric, far, NULL);
	call->host->wake(call->host);
	return was_listed;
}

/* Answering */

static bool has_link(const struct fabric *fabric, const struct named_port *named)
{
	return fabric->ports[named->port].peer != NO_INDEX;
}

static bool is_disabled_at_far_end(const struct fabric *fabric, const struct named_port *named)
{
	return named->far != NO_INDEX && fabric->ports[named->far].disabled;
}

static json_t *why_down(const struct fabric *fabric, const struct named_port *named)
{
	if (is_disabled_at_far_end(fabric, named))
		return json_sprintf("its other end, %s, is disabled too; enable that port",
				    port_label(fabric, named->far).text);
	if (fabric_is_switch_port(fabric, named->far) &&
	    !fabric_node_of(fabric, named->far)->present)
		return json_sprintf("the switch at its other end, %s, is not on the fabric",
				    node_label(fabric, fabric->ports[named->far].node).text);
	return json_sprintf(
		"it has not trained in %d s. It may need longer, or its cable is out, or "
		"the other end is off or disabled",
		TRAINING_SECONDS);
}

static json_t *port_item(const struct call *call, const struct named_port *named)
{
	const struct fabric *fabric = fabric_of(call);
	json_t *item =
		reply_pack("{s:o, s:o, s:b}", "place", reply_port(fabric, named->port), "peer",
			   named->far == NO_INDEX ? json_null() : reply_port(fabric, named->far),
			   "confirmed", named->confirmed);

	if (state_of(call)->admin_set.kind == ADMIN_SET_ENABLE)
		json_object_set_new(item, "still_down",
				    has_link(fabric, named) ? json_null()
							    : why_down(fabric, named));
	return item;
}

/* The first port's fields are also those of the answer itself. */
static bool answer(struct call *call)
{
	const struct port_call *state = state_of(call);
	json_t *ports = json_array();

	for (size_t i = 0; i < state->count; i++)
		json_array_append_new(ports, port_item(call, &state->ports[i]));
	call->reply.head = reply_pack("{s:s}", "action", verbs[state->admin_set.kind]);
	json_object_update(call->reply.head, json_array_get(ports, 0));
	json_object_set_new(call->reply.head, "ports", ports);
	if (state->admin_set.kind <= ADMIN_SET_ENABLE)
		call_warn_of_standbys(call);
	return true;
}

static bool finish_training(struct call *call)
{
	const struct port_call *state = state_of(call);
	bool may_wait =
		is_master(call) && manager_evidence(call->host->manager).now_us < state->trained_us;

	for (size_t i = 0; may_wait && i < state->count; i++)
		if (!has_link(fabric_of(call), &state->ports[i]) &&
		    !is_disabled_at_far_end(fabric_of(call), &state->ports[i]))
			return false;
	return answer(call);
}

static bool finish_queueing(struct call *call);

/* Goes on to the next port, or answers after the last. */
static bool conclude(struct call *call, bool confirmed)
{
	struct port_call *state = state_of(call);

	state->ports[state->done++].confirmed = confirmed;
	if (state->done < state->count) {
		call_wait(call, finish_queueing);
		return false;
	}
	if (state->admin_set.kind != ADMIN_SET_ENABLE)
		return answer(call);
	state->trained_us =
		manager_evidence(call->host->manager).now_us + SECONDS(TRAINING_SECONDS);
	call->finish = finish_training;
	return finish_training(call);
}

/* The words that end a refusal, if the command has already set some of its ports. */
static struct label progress_of(const struct call *call)
{
	const struct port_call *state = state_of(call);
	struct label words = { "" };

	if (state->count > 1)
		snprintf(words.text, sizeof(words.text),
			 ". Of the %zu that were named, the %zu before it are done, and the rest "
			 "are not",
			 state->count, state->done);
	return words;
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
	reply_refuse(&call->reply, ERROR_FAILED, "%s has not confirmed that: %s%s%s",
		     port_label(fabric_of(call), admin_set->port).text,
		     admin_set->failure ?: "the port is as it was", advice, progress_of(call).text);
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
		return admin_set->was_sent ? conclude(call, !admin_set->failure) : fail(call);
	if (manager_status(call->host->manager)->replans < state_of(call)->awaited ||
	    manager_standby_lags(call->host->manager))
		return false;
	if (!admin_set->failure)
		return conclude(call, true);
	if (admin_set->kind == ADMIN_SET_RESET)
		return admin_set->was_sent ? conclude(call, false) : fail(call);
	if (fabric->ports[admin_set->port].disabled == (admin_set->kind == ADMIN_SET_DISABLE))
		return conclude(call, true);
	return fail(call);
}

static bool finish_admin_set(struct call *call)
{
	const struct admin_set *admin_set = &state_of(call)->admin_set;

	if (!admin_set->is_done)
		return false;
	if (admin_set->kind >= ADMIN_SET_LED_ON || admin_set->outcome == SMP_REJECTED)
		return admin_set->failure ? fail(call) : conclude(call, true);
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
			     "%s is the manager's only path to %s%s%s%s; %s%s",
			     port_label(fabric, admin_set->port).text,
			     port_label(fabric, lost.first_switch).text,
			     lost.switches > 1 ? " and other switches" : "",
			     lost.hosts ? ", and to " : "", lost.host_names,
			     lost.takes_own_switch && admin_set->kind == ADMIN_SET_DISABLE
				     ? "--force does it, and only another host can undo it"
				     : "--force does it anyway",
			     progress_of(call).text);
	return lost.switches;
}

/* A Set that has been sent goes on without its client. */
static void cancel_admin_set(struct call *call)
{
	admin_set_abandon(sweep_admin_sets(sweep_of(call)), &state_of(call)->admin_set);
	free(state_of(call)->ports);
}

static bool is_frozen(const struct fabric *fabric, uint32_t port)
{
	return fabric->switches[fabric_switch_of(fabric, port)].frozen;
}

/*
 * A link between switches is taken down at an end that SMPs can still reach afterwards, so that it
 * can be enabled again. A switch that answers is preferred.
 */
static void choose_safer_end(const struct fabric *fabric, struct named_port *named)
{
	uint32_t port = named->port, far = named->far;

	if (!fabric_is_trunk(fabric, port) || fabric->ports[port].peer != far)
		return;
	if (impact_cut_off(fabric, NULL, port).takes_own_switch ||
	    (is_frozen(fabric, port) && !is_frozen(fabric, far) &&
	     !impact_cut_off(fabric, NULL, far).takes_own_switch))
		*named = (struct named_port){ far, .far = port };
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
	if (admin_set->kind == ADMIN_SET_DISABLE || admin_set->kind == ADMIN_SET_RESET)
		choose_safer_end(fabric_of(call), &state_of(call)->ports[state_of(call)->done]);
	*admin_set = (struct admin_set){ admin_set->kind,
					 .port = state_of(call)->ports[state_of(call)->done].port };
	if (state_of(call)->refuse && state_of(call)->refuse(call))
		return true;
	log_info("%s %s: %s", admin_set->kind >= ADMIN_SET_LED_ON ? "led" : "port",
		 verbs[admin_set->kind], port_label(fabric_of(call), admin_set->port).text);
	if (admin_set->kind <= ADMIN_SET_ENABLE)
		state_of(call)->was_listed =
			note_in_record(call, admin_set->kind == ADMIN_SET_DISABLE);
	admin_set_start(sweep_admin_sets(sweep), admin_set);
	call->finish = finish_admin_set;
	call->host->wake(call->host);
	return false;
}

/* Makes the state for a command on up to `count` ports. Returns false if it has refused. */
static bool begin(struct call *call, enum admin_set_kind kind, size_t count)
{
	if (count > MAX_PORTS) {
		reply_refuse(&call->reply, ERROR_LIMIT,
			     "one command takes at most %d ports or nodes", MAX_PORTS);
		return false;
	}
	call->state =
		xmemdup(&(struct port_call){ { .kind = kind },
					     .ports = xcalloc(count, sizeof(struct named_port)) },
			1, sizeof(struct port_call));
	call->cancel = cancel_admin_set;
	return true;
}

/* A cable that was named by both its ends is set once, unless both are disabled. */
static void add_port(struct call *call, uint32_t port, uint32_t far)
{
	struct port_call *state = state_of(call);

	for (size_t i = 0; i < state->count; i++)
		if (state->ports[i].port == port ||
		    (state->ports[i].port == far && !fabric_of(call)->ports[port].disabled))
			return;
	state->ports[state->count++] = (struct named_port){ port, .far = far };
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

/* Chooses which end of the cable gets the Set: a present switch's, and a disabled one if there is
 * any. */
static uint32_t end_to_set(const struct fabric *fabric, uint32_t port, uint32_t far)
{
	if (!fabric_is_switch_port(fabric, far) || !fabric_node_of(fabric, far)->present)
		return fabric_is_switch_port(fabric, port) ? port : NO_INDEX;
	if (!fabric_is_switch_port(fabric, port) || !fabric_node_of(fabric, port)->present)
		return far;
	return fabric->ports[far].disabled && !fabric->ports[port].disabled ? far : port;
}

/* Returns false if it has refused the call. */
static bool add_cable(struct call *call, struct place place, enum admin_set_kind kind)
{
	const struct fabric *fabric = fabric_of(call);
	uint32_t named = named_port(fabric, place);
	uint32_t far = named == NO_INDEX ? NO_INDEX : far_end(call, named);
	uint32_t port = named == NO_INDEX ? NO_INDEX : end_to_set(fabric, named, far);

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
		add_port(call, port, port == named ? far : named);
	return !call->reply.head;
}

/* Checks several ports together, so that a command that would be refused halfway sets none. */
static bool refuse_cut_by_all(struct call *call)
{
	const struct port_call *state = state_of(call);
	const struct fabric *fabric = fabric_of(call);
	struct drains going = { xcalloc(state->count, sizeof(struct drain)), state->count,
				state->count };

	for (size_t i = 0; i < state->count; i++)
		going.list[i] = drain_at(fabric, state->ports[i].port);

	struct cut_off lost = impact_cut_off_all(fabric, NULL, &going);

	free(going.list);
	if (lost.switches)
		reply_refuse(&call->reply, ERROR_UNSAFE,
			     "nothing was changed: together, these links are the manager's only "
			     "paths to %s%s%s%s; --force does it anyway",
			     port_label(fabric, lost.first_switch).text,
			     lost.switches > 1 ? " and other switches" : "",
			     lost.hosts ? ", and to " : "", lost.host_names);
	return lost.switches;
}

/* Returns false if it has refused the call. */
static bool find_ports(struct call *call, enum admin_set_kind kind, const char *argument,
		       bool (*add)(struct call *call, struct place place, enum admin_set_kind kind))
{
	struct place_set set = { 0 };
	bool is_sound = call_lookup_set(call, argument, &set) && begin(call, kind, set.count);

	for (size_t i = 0; is_sound && i < set.count; i++)
		is_sound = add(call, set.places[i], kind);
	place_set_release(&set);
	return is_sound;
}

static void take_links_down(struct call *call, enum admin_set_kind kind)
{
	if (!find_ports(call, kind, "port", add_cable))
		return;
	if (!call_flag(call, "force")) {
		state_of(call)->refuse = refuse_cut;
		if (state_of(call)->count > 1 && refuse_cut_by_all(call))
			return;
	}
	call_wait(call, finish_queueing);
}

void cmd_port_disable(struct call *call)
{
	take_links_down(call, ADMIN_SET_DISABLE);
}

void cmd_port_enable(struct call *call)
{
	if (find_ports(call, ADMIN_SET_ENABLE, "port", add_cable))
		call_wait(call, finish_queueing);
}

void cmd_port_reset(struct call *call)
{
	take_links_down(call, ADMIN_SET_RESET);
}

/* Returns false if it has refused the call. */
static bool add_led(struct call *call, struct place place, enum admin_set_kind kind)
{
	const struct fabric *fabric = fabric_of(call);
	const struct node *node = &fabric->nodes[place.node];

	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		if (fabric_is_live_end_port(fabric, port) &&
		    (place.port == NO_INDEX || port == fabric_end_port_of(fabric, place.port))) {
			add_port(call, port, fabric->ports[port].last_peer);
			return true;
		}
	}
	reply_refuse(&call->reply, ERROR_CONFLICT, "%s has no link, so it cannot be told",
		     node_label(fabric, place.node).text);
	return false;
}

void cmd_led_on(struct call *call)
{
	if (find_ports(call, ADMIN_SET_LED_ON, "node", add_led))
		call_wait(call, finish_queueing);
}

void cmd_led_off(struct call *call)
{
	if (find_ports(call, ADMIN_SET_LED_OFF, "node", add_led))
		call_wait(call, finish_queueing);
}
