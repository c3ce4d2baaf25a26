#include "daemon/commands/cmd_drain.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "daemon/commands/handlers.h"
#include "daemon/impact.h"
#include "daemon/isolation/uplinks.h"
#include "daemon/record/disabled_ports.h"
#include "daemon/record/record_drains.h"
#include "fabric/lookup.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

enum { CHECKS_PER_TURN = 2 };

/* The state of a `drain` or an `undrain`. */
struct drain_call {
	struct drain_trial trial; /* Also holds what the command has named. */
	size_t checked; /* How many of those have been found safe to pull. */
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

static struct label drain_label(const struct drain *drain)
{
	return name_label(drain->name.text, drain->number, drain->guid);
}

static const struct drains *named_by(const struct call *call)
{
	return &state_of(call)->trial.drains;
}

struct drain_note cmd_drain_note(const struct call *call, enum item_kind kind,
				 const struct drain *drain)
{
	struct record_keeper *keeper = manager_record_keeper(call->host->manager);
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	const char *reason = call_text(call, "reason");
	struct drain_note note;

	if (drain_note_find(&keeper->record, kind, drain, &note) && note.cause == DRAIN_ASKED &&
	    !reason)
		return note;

	char *asker = audit_trail_asker(&call->audit);

	/* An isolated cable that an administrator drains keeps weftd's reason, for lack of another.
	 */
	if (reason)
		text_escape(note.reason, sizeof(note.reason), reason, strlen(reason));
	snprintf(note.owner, sizeof(note.owner), "%s", asker);
	free(asker);
	note.cause = DRAIN_ASKED;
	note.was_unplugged = false;
	note.since_us = keeper->autosave.io->time_of_day_us(keeper->autosave.io);
	drain_note_set_peer(&note, fabric, drain_port(drain, fabric));
	return note;
}

static void add_note(json_t *item, const struct drain_note *note)
{
	json_object_update_new(
		item, reply_pack("{s:s, s:s?, s:s?, s:o}", "cause", drain_cause_name(note->cause),
				 "owner", *note->owner ? note->owner : NULL, "reason",
				 *note->reason ? note->reason : NULL, "since",
				 note->since_us ? reply_time(note->since_us) : json_null()));
}

static json_t *drain_item(struct manager *manager, const struct drain *drain)
{
	const struct fabric *fabric = manager_view(manager)->fabric;
	uint32_t port = drain_port(drain, fabric);
	uint32_t peer = port == NO_INDEX ? NO_INDEX : fabric->ports[port].peer;
	bool present = port != NO_INDEX &&
		       (drain->number ? peer != NO_INDEX : fabric_node_of(fabric, port)->present);
	json_t *item = reply_pack("{s:o, s:o, s:i, s:o, s:b}", "name",
				  port == NO_INDEX ? json_string(drain->name.text)
						   : reply_name(fabric, fabric->ports[port].node),
				  "guid", reply_guid(drain->guid), "port", drain->number, "peer",
				  peer == NO_INDEX ? json_null() : reply_port(fabric, peer),
				  "present", present);
	struct drain_note note;

	drain_note_find(&manager_record_keeper(manager)->record, ITEM_DRAIN, drain, &note);
	add_note(item, &note);
	return item;
}

static json_t *drain_items(struct manager *manager, const struct drains *drains)
{
	json_t *list = json_array();

	for (size_t i = 0; i < drains->count; i++)
		json_array_append_new(list, drain_item(manager, &drains->list[i]));
	return list;
}

json_t *cmd_drain_list(struct manager *manager)
{
	return drain_items(manager, &manager_record_drains(manager)->drains);
}

static json_t *noted_peer(const struct drain_note *note)
{
	return note->peer.guid ? reply_pack("{s:s, s:o, s:i}", "name", note->peer.name.text, "guid",
					    reply_guid(note->peer.guid), "port", note->peer.number)
			       : json_null();
}

json_t *cmd_disabled_list(struct manager *manager)
{
	const struct record *record = &manager_record_keeper(manager)->record;
	const struct fabric *fabric = manager_view(manager)->fabric;
	json_t *list = json_array();

	RECORD_FOREACH (at, record, ITEM_DISABLED_PORT, ANY_SCOPE) {
		const struct record_item *item = &record->items[at];
		uint32_t port = disabled_port_of(item, fabric);
		struct drain_note note;
		struct drain place = drain_note_read(item, &note);
		json_t *entry =
			reply_pack("{s:o, s:o, s:i, s:o, s:b}", "name",
				   port == NO_INDEX ? json_string(place.name.text)
						    : reply_name(fabric, fabric->ports[port].node),
				   "guid", reply_guid(item->guid), "port", item->scope, "peer",
				   noted_peer(&note), "present",
				   port != NO_INDEX && fabric_node_of(fabric, port)->present);

		add_note(entry, &note);
		json_array_append_new(list, entry);
	}
	return list;
}

void cmd_drains(struct call *call)
{
	call->reply.head = reply_pack("{s:o, s:o}", "drains", cmd_drain_list(call->host->manager),
				      "disabled", cmd_disabled_list(call->host->manager));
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
 * A switch that has not acknowledged its new LFT, or NO_INDEX. The LFT of a switch that is about to
 * be pulled does not matter. The status names only two, so the second may stand for more.
 */
static uint32_t lagging_switch(struct manager *manager, const struct drains *leaving)
{
	const struct fabric *fabric = manager_view(manager)->fabric;
	const uint32_t *lagging = manager_status(manager)->lagging_switches;

	return lagging[0] != NO_INDEX &&
			       drains_find(leaving, fabric,
					   fabric_switch_node(fabric, lagging[0])->first_port) !=
				       NO_INDEX
		       ? lagging[1]
		       : lagging[0];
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
		"{s:o, s:o, s:b, s:o}", key, drain_item(manager, named_by(call)->list), "named",
		drain_items(manager, named_by(call)), "lossless",
		manager_status(manager)->route_withdrawals == state_of(call)->route_withdrawals,
		"drains", cmd_drain_list(manager));

	const struct problem *shortage = problems_find(manager_problems(manager), MUCH_DRAINED, 0);

	if (shortage)
		json_object_set_new(call->reply.head, "warnings",
				    reply_pack("[s]", shortage->message));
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

static int check_safe_to_pull(struct manager *manager, const struct drains *leaving, uint32_t port,
			      struct error *err)
{
	const struct view *view = manager_view(manager);
	const struct fabric *fabric = view->fabric;

	if (port == NO_INDEX)
		return error_set(err, -ENOENT, "it is unknown now");

	uint32_t lagging = lagging_switch(manager, leaving);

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

/* Each check follows every route, so only a few are made in one turn of the loop. */
static bool finish_drain(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct drain_call *state = state_of(call);
	const struct drains *named = named_by(call);
	struct error danger;

	if (refuse_unless_up(call))
		return true;
	if (is_waiting(call))
		return false;
	for (int i = 0; i < CHECKS_PER_TURN && state->checked < named->count; i++) {
		const struct drain *drain = &named->list[state->checked++];

		if (check_safe_to_pull(manager, named,
				       drain_port(drain, manager_view(manager)->fabric),
				       &danger) == 0)
			continue;
		reply_refuse(
			&call->reply, ERROR_UNSAFE,
			"%s%snot safe to pull: %s; drain again to check, or undrain to give up",
			named->count > 1 ? drain_label(drain).text : "",
			named->count > 1 ? " is " : "", danger.text);
		return true;
	}
	if (state->checked < named->count) {
		call->host->wake(call->host);
		return false;
	}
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

static size_t count_new(const struct drains *drains, const struct drains *named)
{
	size_t count = 0;

	for (size_t i = 0; i < named->count; i++)
		count += drains_index(drains, &named->list[i]) == NO_INDEX;
	return count;
}

static bool refuse_drain(struct call *call)
{
	const struct drains *drains = &manager_record_drains(call->host->manager)->drains;
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	const struct drains *named = named_by(call);

	if (drains->count + count_new(drains, named) > MAX_DRAINS) {
		reply_refuse(&call->reply, ERROR_LIMIT, "there can be no more than %d drains",
			     MAX_DRAINS);
		return true;
	}

	struct cut_off lost = impact_cut_off_all(fabric, NULL, named);
	bool alone = lost.hosts;
	char others[64] = "";

	if (!alone)
		lost = impact_cut_off_all(fabric, drains, named);
	if (named->count > 1)
		snprintf(others, sizeof(others), " and the %zu more that you named",
			 named->count - 1);
	if (lost.hosts)
		reply_refuse(&call->reply, ERROR_UNSAFE,
			     "not drained: pulling %s%s%s would cut off %s",
			     drain_label(named->list).text, others,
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
static bool add_drains(struct call *call)
{
	struct manager *manager = call->host->manager;
	const struct drains *named = named_by(call);

	if (refuse_drain(call))
		return true;

	struct drain_note *notes = xcalloc(named->count, sizeof(*notes));

	for (size_t i = 0; i < named->count; i++) {
		log_info("draining %s", drain_label(&named->list[i]).text);
		notes[i] = cmd_drain_note(call, ITEM_DRAIN, &named->list[i]);
	}
	record_drains_add(manager_record_drains(manager), named->list, notes, named->count);
	free(notes);
	await_routes(call, finish_drain);
	return false;
}

static bool remove_drains(struct call *call)
{
	const struct drains *named = named_by(call);

	for (size_t i = 0; i < named->count; i++)
		log_info("undraining %s", drain_label(&named->list[i]).text);
	record_drains_remove(manager_record_drains(call->host->manager), named->list, named->count);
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

static void release_trial(struct call *call)
{
	if (call->finish == finish_trial)
		sweep_withdraw_trial(manager_sweep(call->host->manager), &state_of(call)->trial);
	free(state_of(call)->trial.drains.list);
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
	call->host->wake(call->host);
	return false;
}

/* Takes ownership of the list of `named`. */
static void begin(struct call *call, struct drains named, bool is_undrain,
		  bool (*make_change)(struct call *call))
{
	call->state = xmemdup(&(struct drain_call){ { named, .is_undrain = is_undrain },
						    .make_change = make_change },
			      1, sizeof(struct drain_call));
	call->cancel = release_trial;
}

static void try_then_change(struct call *call, bool needs_trial)
{
	if (needs_trial && !call_flag(call, "force"))
		call_wait(call, begin_trial);
	else
		state_of(call)->make_change(call);
}

/* Adds the drain for `place`, once for each cable. Returns false if it has refused the call. */
static bool add_named(struct call *call, struct drains *named, struct place place)
{
	struct manager *manager = call->host->manager;
	const struct fabric *fabric = manager_view(manager)->fabric;
	uint32_t port = port_to_record(&manager_record_drains(manager)->drains, fabric, place);

	if (port == NO_INDEX) {
		reply_refuse(&call->reply, ERROR_INVALID,
			     "%s is no switch: drain takes a switch, or a cable",
			     node_label(fabric, place.node).text);
		return false;
	}

	struct drain drain = drain_at(fabric, port);

	if (drains_find(named, fabric, fabric->ports[port].last_peer) == NO_INDEX)
		drains_add(named, &drain);
	return true;
}

void cmd_drain(struct call *call)
{
	const struct drains *drains = &manager_record_drains(call->host->manager)->drains;
	struct place_set set = { 0 };
	struct drains named = { 0 };
	bool is_sound = true;

	if (refuse_unless_up(call) || !call_lookup_set(call, "node", &set))
		return;
	/* One more than the limit is enough for refuse_drain() to refuse. */
	for (size_t i = 0; is_sound && i < set.count && named.count <= MAX_DRAINS; i++)
		is_sound = add_named(call, &named, set.places[i]);
	place_set_release(&set);
	begin(call, named, false, add_drains);
	if (is_sound && !refuse_drain(call))
		try_then_change(call, count_new(drains, &named));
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
		if (is_called(drain, drain->name.text, name) ||
		    is_called(drain, name_plain(drain->name.text).text, name)) {
			found = i;
			count++;
		}
	}
	return count == 1 ? found : NO_INDEX;
}

/* Adds the drains at the places of the set. Returns how many there are. */
static size_t add_drains_at(struct drains *named, const struct drains *drains,
			    const struct fabric *fabric, const struct place_set *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++) {
		uint32_t index =
			drains_find(drains, fabric, port_to_record(drains, fabric, set->places[i]));

		if (index != NO_INDEX)
			drains_add(named, &drains->list[index]);
		count += index != NO_INDEX;
	}
	return count;
}

/* Adds the drains of each name of a hostlist that find_listed() knows. Returns how many. */
static size_t add_listed(struct drains *named, const struct drains *drains, const char *word)
{
	struct hostlist names = { 0 };
	struct error err;
	size_t count = 0;

	if (find_listed(drains, word) != NO_INDEX || hostlist_expand(&names, word, &err) < 0 ||
	    names.count > MAX_DRAINS) {
		hostlist_release(&names);
		hostlist_add(&names, word);
	}
	for (size_t i = 0; i < names.count; i++) {
		uint32_t index = find_listed(drains, names.names[i]);

		if (index != NO_INDEX)
			drains_add(named, &drains->list[index]);
		count += index != NO_INDEX;
	}
	hostlist_release(&names);
	return count;
}

/*
 * A hostlist may also name what is not drained, so that a command can be repeated. But each word
 * must stand for some drain. Returns false if it has refused the call.
 */
static bool add_undrained(struct call *call, struct drains *named, const char *word)
{
	const struct drains *drains = &manager_record_drains(call->host->manager)->drains;
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	struct place_set set = { 0 };
	struct error err;
	int rc = place_set_find(&set, fabric, &word, 1, &err);
	size_t count = rc || *set.ambiguity.text ? 0 : add_drains_at(named, drains, fabric, &set);

	if (count < set.count + set.unknown.count || !count)
		count += add_listed(named, drains, word);
	if (!count && rc)
		reply_refuse(&call->reply, ERROR_USAGE, "%s", err.text);
	else if (!count && *set.ambiguity.text)
		reply_refuse(&call->reply, ERROR_AMBIGUOUS, "%s", set.ambiguity.text);
	else if (!count && !set.count)
		reply_refuse(&call->reply, ERROR_NOT_FOUND, "%s", set.why_unknown.text);
	else if (!count)
		reply_refuse(&call->reply, ERROR_NOT_FOUND,
			     "%.200s is not drained; `weftctl drain` lists what is", word);
	place_set_release(&set);
	return count;
}

void cmd_undrain(struct call *call)
{
	const json_t *words = call_list(call, "node");
	struct drains named = { 0 };
	bool is_sound = true;

	if (refuse_unless_up(call))
		return;
	for (size_t i = 0; is_sound && i < json_array_size(words); i++)
		is_sound = add_undrained(call, &named, json_string_value(json_array_get(words, i)));
	begin(call, named, true, remove_drains);
	if (is_sound)
		try_then_change(call, true);
}
