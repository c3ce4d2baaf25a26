/* The command `events`: the stored history, filtered by time, by node or by id. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "daemon/commands/handlers.h"
#include "daemon/loop.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "store/event_subjects.h"
#include "store/history.h"
#include "util/alloc.h"
#include "util/name_pattern.h"
#include "util/quantity.h"

enum { ANY_PORT = 0, MILLION = 1000000 };

struct wanted_node {
	uint64_t guid;
	unsigned port;
	char *name;
	uint32_t next; /* Another wanted port of the same node, or NO_INDEX. */
};

struct selection {
	const struct history *history;
	uint64_t first_id;
	int64_t since_us;
	struct wanted_node *nodes; /* If the list is empty, every event is selected. */
	size_t node_count, node_capacity;
	struct guid_map by_guid;
	/* The index of a wanted node for each name, in lower case, and for each pattern tried so
	 * far. */
	json_t *by_name;
	bool shows_partitions;
};

static void release_selection(void *copy)
{
	struct selection *selection = copy;

	for (size_t i = 0; i < selection->node_count; i++)
		free(selection->nodes[i].name);
	free(selection->nodes);
	guid_map_clear(&selection->by_guid);
	json_decref(selection->by_name);
}

/* Returns NULL if that node or port is not wanted. */
static const struct wanted_node *find_wanted(const struct selection *selection, uint64_t guid,
					     unsigned port)
{
	for (uint32_t i = guid_map_get(&selection->by_guid, guid); i < selection->node_count;
	     i = selection->nodes[i].next)
		if (!selection->nodes[i].port || !port || selection->nodes[i].port == port)
			return &selection->nodes[i];
	return NULL;
}

static struct label in_lower_case(const char *name, size_t length)
{
	struct label lower = { "" };

	for (size_t i = 0; name[i] && i < MIN(length, sizeof(lower.text) - 1); i++)
		lower.text[i] = (char)tolower((unsigned char)name[i]);
	return lower;
}

/* Returns a wanted node that has the name or fits the pattern, or NULL. */
static const struct wanted_node *find_named(const struct selection *selection, const char *pattern)
{
	struct label key = in_lower_case(pattern, SIZE_MAX);
	struct error err;

	if (!json_object_get(selection->by_name, key.text) &&
	    strpbrk(pattern, NAME_PATTERN_SPECIALS) && name_pattern_check(pattern, &err) == 0) {
		size_t i = 0;

		while (i < selection->node_count &&
		       !name_pattern_matches(pattern, selection->nodes[i].name))
			i++;
		json_object_set_new(selection->by_name, key.text,
				    i < selection->node_count ? json_integer((json_int_t)i)
							      : json_null());
	}

	const json_t *index = json_object_get(selection->by_name, key.text);

	return json_is_integer(index) ? &selection->nodes[json_integer_value(index)] : NULL;
}

/* A problem's message may name further nodes than its places, by the GUIDs that fabric/names.h
 * prints. */
static bool mentions(const struct selection *selection, const char *message)
{
	for (const char *at = message; (at = strstr(at, "0x")); at += 2)
		if (find_wanted(selection, strtoull(at, NULL, 16), ANY_PORT))
			return true;
	return false;
}

/* Returns the wanted node that is this subject of an event, or NULL. */
static const struct wanted_node *wanted_as(const struct selection *selection,
					   const struct event_subject *subject)
{
	return subject->guid ? find_wanted(selection, subject->guid, subject->port)
			     : find_named(selection, subject->name);
}

static bool has_wanted_subject(const struct selection *selection, const char *subjects)
{
	struct event_subject subject;

	while (event_subjects_next(&subjects, &subject))
		if (wanted_as(selection, &subject))
			return true;
	return false;
}

static bool is_shown(const struct selection *selection, const struct history_event *event)
{
	return event && (selection->shows_partitions || !event->is_of_partitions);
}

static bool is_selected(const struct selection *selection, const struct history_event *event)
{
	if (!is_shown(selection, event) || event->time_us < selection->since_us)
		return false;
	return !selection->node_count ||
	       find_wanted(selection, event->from.guid, event->from.port) ||
	       find_wanted(selection, event->to.guid, event->to.port) ||
	       (event->problem && mentions(selection, event->message)) ||
	       has_wanted_subject(selection, event->subjects);
}

/* An event that sums up many changes of LID gives those of the wanted nodes. */
static void add_lid_changes(json_t *item, const struct selection *selection, const char *subjects)
{
	struct event_subject subject;

	while (selection->node_count && event_subjects_next(&subjects, &subject)) {
		const struct wanted_node *node =
			subject.old_lid ? wanted_as(selection, &subject) : NULL;

		if (!node)
			continue;
		if (!json_object_get(item, "changes"))
			json_object_set_new(item, "changes", json_array());
		json_array_append_new(
			json_object_get(item, "changes"),
			reply_pack("{s:o, s:o, s:i, s:i, s:i}", "name", reply_text(node->name),
				   "guid", reply_guid(node->guid), "port", subject.port, "old_lid",
				   subject.old_lid, "new_lid", subject.new_lid));
	}
}

static void add_end(json_t *item, const char *key, const struct history_end *end)
{
	if (end->guid)
		json_object_set_new(item, key,
				    reply_pack("{s:o, s:o, s:i}", "name", reply_text(end->name),
					       "guid", reply_guid(end->guid), "port", end->port));
}

static json_t *event_item(const struct reply *reply, uint32_t index)
{
	const struct selection *selection = reply->copy;
	const struct history_event *event =
		history_get(selection->history, selection->first_id + index);

	if (!is_selected(selection, event))
		return NULL;

	json_t *item = reply_pack("{s:I, s:o, s:o, s:o}", "id", (json_int_t)event->id, "time",
				  reply_time(event->time_us), "kind", reply_text(event->kind),
				  "message", reply_text(event->message));

	add_end(item, "from", &event->from);
	add_end(item, "to", &event->to);
	if (event->problem)
		json_object_set_new(item, "problem", reply_text(event->problem));
	if (event->blocks)
		json_object_update_new(item,
				       reply_pack("{s:I, s:I}", "blocks", (json_int_t)event->blocks,
						  "took_us", (json_int_t)event->took_us));
	if (event->details)
		json_object_update_missing_new(item, json_loads(event->details, 0, NULL));
	add_lid_changes(item, selection, event->subjects);
	return item;
}

static void want(struct selection *selection, uint64_t guid, unsigned port, const char *name)
{
	const struct wanted_node *same = find_wanted(selection, guid, port);
	uint32_t index = selection->node_count;

	if (same && (port || !same->port))
		return;
	GROW(selection->nodes, selection->node_capacity, index + 1);
	selection->nodes[selection->node_count++] =
		(struct wanted_node){ guid, port, xstrdup(name),
				      guid_map_get(&selection->by_guid, guid) };
	guid_map_set(&selection->by_guid, guid, index);
	json_object_set_new(selection->by_name, in_lower_case(name, SIZE_MAX).text,
			    json_integer(index));
	json_object_set_new(selection->by_name, in_lower_case(name, strcspn(name, " ")).text,
			    json_integer(index));
}

/* Matches by GUID if `guid` is not 0, and otherwise by NodeDescription or its first word. */
static bool is_called(const struct history_end *end, const char *name, size_t length, uint64_t guid)
{
	if (guid)
		return end->guid == guid || end->port_guid == guid;
	return end->guid && !strncasecmp(end->name, name, length) &&
	       (!end->name[length] || end->name[length] == ' ');
}

static bool has_subject(const char *subjects, uint64_t guid)
{
	struct event_subject subject;

	while (event_subjects_next(&subjects, &subject))
		if (subject.guid == guid)
			return true;
	return false;
}

/*
 * Searches the history for the name, since the fabric does not know a node that left before the
 * daemon started.
 */
static void want_from_history(struct selection *selection, const char *name, size_t length,
			      unsigned port)
{
	const struct history *history = selection->history;
	char *rest;
	uint64_t guid = strtoull(name, &rest, 16);

	if (rest != name + length || (length != 16 && strncasecmp(name, "0x", 2) != 0))
		guid = 0;
	for (uint64_t id = history_first_id(history); id <= history_last_id(history); id++) {
		const struct history_event *event = history_get(history, id);

		if (is_shown(selection, event) && is_called(&event->from, name, length, guid))
			want(selection, event->from.guid, port, event->from.name);
		if (is_shown(selection, event) && is_called(&event->to, name, length, guid))
			want(selection, event->to.guid, port, event->to.name);
		/* A partition's member need never have been on the fabric. */
		if (is_shown(selection, event) && guid && has_subject(event->subjects, guid))
			want(selection, guid, port, "");
	}
}

static void want_set(struct selection *selection, const struct fabric *fabric,
		     const struct place_set *set)
{
	for (const struct place *place = set->places; place < set->places + set->count; place++)
		want(selection, fabric->nodes[place->node].guid,
		     place->port == NO_INDEX ? ANY_PORT : fabric->ports[place->port].number,
		     node_name(fabric, place->node).text);
}

/*
 * The known cabling also has the adapters of a host that left before the daemon started. Returns
 * false if it has refused the call.
 */
static bool select_nodes(struct call *call, struct selection *selection)
{
	struct evidence evidence = manager_evidence(call->host->manager);
	const char *name = json_string_value(json_array_get(call_list(call, "node"), 0));
	const char *colon = strrchr(name, ':');
	struct place_set set = { 0 }, earlier = { 0 };
	bool is_valid = call_find_known(call, "node", &set, &earlier);
	uint64_t port;

	want_set(selection, evidence.view->fabric, &set);
	want_set(selection, evidence.known_cabling, &earlier);
	if (is_valid && !selection->node_count)
		want_from_history(selection, name, strlen(name), ANY_PORT);
	if (is_valid && !selection->node_count && colon &&
	    text_to_number(colon + 1, NODE_MAX_PORTS, &port))
		want_from_history(selection, name, colon - name, port);
	if (is_valid && !selection->node_count)
		reply_refuse(&call->reply, ERROR_NOT_FOUND, "%s", set.why_unknown.text);
	place_set_release(&set);
	place_set_release(&earlier);
	return is_valid && selection->node_count;
}

void cmd_events(struct call *call)
{
	const struct history *history = call->host->history;
	int64_t since_s = call_number(call, "since", -1);
	uint64_t after = call_number(call, "after", 0);

	if (!history) {
		reply_refuse(&call->reply, ERROR_NOT_READY, "this manager keeps no history");
		return;
	}

	struct selection selection = { history, history_first_id(history), .since_us = INT64_MIN,
				       .by_name = json_object(),
				       .shows_partitions = call->shows_more };

	if (json_array_size(call_list(call, "node")) && !select_nodes(call, &selection)) {
		release_selection(&selection);
		return;
	}
	if (since_s >= 0)
		selection.since_us = loop_time_of_day_us() - since_s * MILLION;
	selection.first_id = MAX(selection.first_id, MIN(after, history_last_id(history)) + 1);
	call->reply = (struct reply){
		.head = reply_pack("{s:I}", "last_id", (json_int_t)history_last_id(history)),
		.list = "events",
		.item = event_item,
		.end = history_last_id(history) + 1 - selection.first_id,
		.copy = xmemdup(&selection, 1, sizeof(selection)),
		.release_copy = release_selection,
	};
}
