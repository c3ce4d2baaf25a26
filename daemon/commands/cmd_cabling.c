/* The commands `acknowledge` and `accept-cabling`. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cabling/cabling_watch.h"
#include "daemon/cabling/faults.h"
#include "daemon/commands/handlers.h"
#include "util/alloc.h"
#include "util/text.h"

/* The answer waits in the call's state until the record is stored. */
struct waiting_answer {
	json_t *head;
};

static bool finish_storing(struct call *call)
{
	struct waiting_answer *answer = call->state;

	if (manager_standby_lags(call->host->manager))
		return false;
	call->reply.head = json_incref(answer->head);
	call_warn_of_standbys(call);
	return true;
}

static void release_answer(struct call *call)
{
	json_decref(((struct waiting_answer *)call->state)->head);
}

static void answer_when_stored(struct call *call, json_t *head)
{
	call->state = xmemdup(&(struct waiting_answer){ head }, 1, sizeof(struct waiting_answer));
	call->cancel = release_answer;
	call_wait(call, finish_storing);
}

/* Returns NULL, having refused the call, unless the lasting problems are up to date. */
static struct cabling_watch *inspected_watch(struct call *call)
{
	struct cabling_watch *watch = manager_cabling_watch(call->host->manager);

	if (call_refuse_unless_master(call))
		return NULL;
	if (cabling_watch_inspect(watch))
		return watch;
	call_refuse_with_reason(call, ERROR_NOT_READY, "the subnet has not come up yet");
	return NULL;
}

/* acknowledge */

/* The record has a copy of the reason for each part, so it is cut. The event has all of it. */
enum { MAX_REASON_SHOWN = 200 };

struct choice {
	const char *kind; /* NULL for every kind. */
	bool has_names;
	struct guid_map named; /* The fault_key_hash() of each named node or port. */
	json_t *accepted;
	size_t count;
	bool spares_switch; /* A name was only that of a lost switch's neighbour. */
};

static uint64_t key_of(uint64_t guid, unsigned number)
{
	return fault_key_hash((struct fault_key){ guid, .number = number });
}

static bool is_named(const struct choice *choice, const struct problem_end *end)
{
	return guid_map_get(&choice->named, key_of(end->guid, 0)) != NO_INDEX ||
	       guid_map_get(&choice->named, key_of(end->guid, end->port)) != NO_INDEX;
}

/*
 * Either end of a cable names its problem. But a switch must be named itself, so that nobody
 * accepts a dead leaf by naming one of its hosts.
 */
static bool names_problem(struct choice *choice, const struct problem *problem)
{
	const struct problem_places *places = &problem->places;
	bool is_switch = places->count && !places->list->at.port && !places->list->peer.guid;
	bool names_peer = false;

	for (size_t i = 0; i < places->count; i++) {
		if (is_named(choice, &places->list[i].at))
			return true;
		names_peer |= is_named(choice, &places->list[i].peer);
	}
	choice->spares_switch |= names_peer && is_switch;
	return names_peer && !is_switch;
}

static bool is_chosen(void *context, const struct problem *problem)
{
	struct choice *choice = context;

	if ((choice->kind && strcmp(choice->kind, problem->kind) != 0) ||
	    (choice->has_names && !names_problem(choice, problem)))
		return false;
	if (choice->count++ < PROBLEMS_LISTED_PER_KIND)
		json_array_append_new(choice->accepted,
				      reply_pack("{s:s, s:o}", "kind", problem->kind, "message",
						 reply_text(problem->message)));
	return true;
}

static void add_places(struct choice *choice, const struct place_set *set,
		       const struct fabric *fabric)
{
	for (const struct place *at = set->places; at && at < set->places + set->count; at++)
		guid_map_set(&choice->named,
			     key_of(fabric->nodes[at->node].guid,
				    at->port == NO_INDEX ? 0 : fabric->ports[at->port].number),
			     0);
}

/*
 * Looks the names up in the known cabling, and those that it lacks in the expected cabling. Returns
 * false, having refused the call, if one is in neither.
 */
static bool find_names(struct call *call, const struct cabling_watch *watch, struct choice *choice)
{
	const struct fabric *known = cabling_watch_known(watch),
			    *expected = cabling_watch_expected(watch);
	struct place_set set = { 0 }, rest = { 0 }, *last = &set;
	struct error err;

	if (!call_find_set_in(call, "nodes", known, &set))
		return false;
	add_places(choice, &set, known);
	if (expected && set.unknown.count &&
	    place_set_find(&rest, expected, (const char *const *)set.unknown.names,
			   set.unknown.count, &err) == 0) {
		add_places(choice, &rest, expected);
		last = &rest;
	}
	if (last->unknown.count)
		reply_refuse(&call->reply, ERROR_NOT_FOUND, "%s", last->why_unknown.text);
	else if (*set.ambiguity.text || *rest.ambiguity.text)
		reply_refuse(&call->reply, ERROR_AMBIGUOUS, "%s",
			     *set.ambiguity.text ? set.ambiguity.text : rest.ambiguity.text);
	place_set_release(&set);
	place_set_release(&rest);
	return !call->reply.head;
}

static void acknowledge(struct call *call, struct cabling_watch *watch, struct choice *choice)
{
	const char *reason = call_text(call, "reason") ?: "";
	char *asker = audit_trail_asker(&call->audit), escaped[MAX_REASON_SHOWN];

	text_escape(escaped, sizeof(escaped), reason, strlen(reason));

	char *note = xasprintf("%s%s%s", asker, *escaped ? ": " : "", escaped);

	cabling_watch_acknowledge(watch, note, is_chosen, choice);
	free(note);
	free(asker);
	if (choice->count)
		answer_when_stored(call,
				   reply_pack("{s:I, s:O}", "count", (json_int_t)choice->count,
					      "acknowledged", choice->accepted));
	else if (choice->spares_switch)
		reply_refuse(&call->reply, ERROR_NOT_FOUND,
			     "nothing was acknowledged: the problem there is a whole switch, which "
			     "must be named itself");
	else
		reply_refuse(&call->reply, ERROR_NOT_FOUND,
			     "nothing was acknowledged: status lists no %s problem%s",
			     choice->kind ?: "lasting", choice->has_names ? " there" : "");
}

void cmd_acknowledge(struct call *call)
{
	static const char *const kinds[] = { ACKNOWLEDGED_KINDS };
	int64_t kind = call_number(call, "kind", -1);
	struct choice choice = { kind < 0 ? NULL : kinds[kind],
				 .has_names = json_array_size(call_list(call, "nodes")) };

	if (call_flag(call, "all") ? choice.has_names : !choice.has_names && !choice.kind) {
		reply_refuse(&call->reply, ERROR_USAGE,
			     "give either nodes or --all; --kind may stand alone or with either");
		return;
	}

	struct cabling_watch *watch = inspected_watch(call);

	choice.accepted = json_array();
	if (watch && (!choice.has_names || find_names(call, watch, &choice)))
		acknowledge(call, watch, &choice);
	json_decref(choice.accepted);
	guid_map_clear(&choice.named);
}

/* accept-cabling */

void cmd_accept_cabling(struct call *call)
{
	struct cabling_watch *watch = inspected_watch(call);
	const char *file = manager_config(call->host->manager)->expected_topology;

	if (!watch)
		return;
	if (call_flag(call, "drop")) {
		if (cabling_watch_drop_accepted(watch))
			answer_when_stored(call, reply_pack("{s:b}", "dropped", true));
		else
			reply_refuse(&call->reply, ERROR_NOT_FOUND,
				     "no cabling has been accepted%s",
				     *file ? "; to expect none, remove expected_topology and reload"
					   : "");
	} else if (*file) {
		reply_refuse(
			&call->reply, ERROR_CONFLICT,
			"expected_topology says what cabling is expected: write that file anew "
			"with `weftctl export ibnetdiscover`, or remove the setting, and reload");
	} else {
		struct accepted_cabling accepted = cabling_watch_accept(watch);

		answer_when_stored(call,
				   reply_pack("{s:b, s:i, s:i, s:i}", "accepted", true, "switches",
					      accepted.switches, "cables", accepted.cables,
					      "cables_down", accepted.cables_down));
	}
}
