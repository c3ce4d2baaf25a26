/* The command `events`: the stored history, filtered by time, by node or by id. */
#include <errno.h>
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

enum { MAX_NODES = 64, ANY_PORT = 0, MILLION = 1000000 };

struct wanted_node {
	uint64_t guid;
	unsigned port;
	struct label name;
};

struct selection {
	const struct history *history;
	uint64_t first_id;
	int64_t since_us;
	struct wanted_node nodes[MAX_NODES]; /* If the list is empty, every event is selected. */
	size_t node_count;
	bool shows_partitions;
};

static bool is_node(const struct wanted_node *node, uint64_t guid, unsigned port)
{
	return node->guid == guid && (!node->port || !port || node->port == port);
}

static bool is_wanted(const struct selection *selection, uint64_t guid, unsigned port)
{
	for (size_t i = 0; i < selection->node_count; i++)
		if (is_node(&selection->nodes[i], guid, port))
			return true;
	return false;
}

/* A problem's event names nodes only in its message, by the GUIDs that fabric/names.h prints. */
static bool mentions(const struct selection *selection, const char *message)
{
	for (const char *at = message; (at = strstr(at, "0x")); at += 2)
		if (is_wanted(selection, strtoull(at, NULL, 16), ANY_PORT))
			return true;
	return false;
}

/* Returns the wanted node that is this subject of an event, or NULL. */
static const struct wanted_node *wanted_as(const struct selection *selection,
					   const struct event_subject *subject)
{
	struct error err;

	if (!subject->guid && name_pattern_check(subject->name, &err) < 0)
		return NULL;
	for (size_t i = 0; i < selection->node_count; i++) {
		const struct wanted_node *node = &selection->nodes[i];

		if (subject->guid ? is_node(node, subject->guid, subject->port)
				  : name_pattern_matches(subject->name, node->name.text))
			return node;
	}
	return NULL;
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
	return !selection->node_count || is_wanted(selection, event->from.guid, event->from.port) ||
	       is_wanted(selection, event->to.guid, event->to.port) ||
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
			reply_pack("{s:o, s:o, s:i, s:i, s:i}", "name", reply_text(node->name.text),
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

/* Adds a node to the selection. Returns false if the selection is full. */
static bool want(struct selection *selection, uint64_t guid, unsigned port, const char *name)
{
	if (is_wanted(selection, guid, port))
		return true;
	if (selection->node_count == MAX_NODES)
		return false;

	struct wanted_node *node = &selection->nodes[selection->node_count++];

	*node = (struct wanted_node){ guid, .port = port };
	snprintf(node->name.text, sizeof(node->name.text), "%s", name);
	return true;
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
 * daemon started. Returns false if too many nodes match.
 */
static bool want_from_history(struct selection *selection, const char *name, size_t length,
			      unsigned port)
{
	const struct history *history = selection->history;
	char *rest;
	uint64_t guid = strtoull(name, &rest, 16);
	bool fits = true;

	if (rest != name + length || (length != 16 && strncasecmp(name, "0x", 2) != 0))
		guid = 0;
	for (uint64_t id = history_first_id(history); id <= history_last_id(history); id++) {
		const struct history_event *event = history_get(history, id);

		if (is_shown(selection, event) && is_called(&event->from, name, length, guid))
			fits &= want(selection, event->from.guid, port, event->from.name);
		if (is_shown(selection, event) && is_called(&event->to, name, length, guid))
			fits &= want(selection, event->to.guid, port, event->to.name);
		/* A partition's member need never have been on the fabric. */
		if (is_shown(selection, event) && guid && has_subject(event->subjects, guid))
			fits &= want(selection, guid, port, "");
	}
	return fits;
}

/* Accepts a NULL fabric. Returns false if too many nodes match. */
static bool want_from_fabric(struct selection *selection, const struct fabric *fabric,
			     const char *name, struct error *err)
{
	struct place *places = NULL;
	int count = fabric ? fabric_lookup_all(fabric, name, &places, err) : 0;
	bool fits = true;

	for (int i = 0; i < count; i++)
		fits &= want(selection, fabric->nodes[places[i].node].guid,
			     places[i].port == NO_INDEX ? ANY_PORT
							: fabric->ports[places[i].port].number,
			     node_name(fabric, places[i].node).text);
	free(places);
	return fits;
}

/* The known cabling also has the adapters of a host that left before the daemon started. */
static int select_nodes(struct selection *selection, const struct evidence *evidence,
			const char *name, struct error *err)
{
	const char *colon = strrchr(name, ':');
	uint64_t port;
	bool fits = want_from_fabric(selection, evidence->known_cabling, name, err) &&
		    want_from_fabric(selection, evidence->view->fabric, name, err);

	if (!selection->node_count)
		fits = want_from_history(selection, name, strlen(name), ANY_PORT);
	if (!selection->node_count && colon && text_to_number(colon + 1, NODE_MAX_PORTS, &port))
		fits = want_from_history(selection, name, colon - name, port);
	if (!fits)
		return error_set(err, -ENOTUNIQ, "over %d nodes are called \"%s\"; give a GUID",
				 MAX_NODES, name);
	return selection->node_count ? 0 : -ENOENT;
}

void cmd_events(struct call *call)
{
	const struct history *history = call->host->history;
	const char *node = call_text(call, "node");
	int64_t since_s = call_number(call, "since", -1);
	uint64_t after = call_number(call, "after", 0);
	struct error err;

	if (!history) {
		reply_refuse(&call->reply, ERROR_NOT_READY, "this manager keeps no history");
		return;
	}

	struct selection selection = { history, history_first_id(history), .since_us = INT64_MIN,
				       .shows_partitions = call->shows_more };
	struct evidence evidence = manager_evidence(call->host->manager);
	int rc = node ? select_nodes(&selection, &evidence, node, &err) : 0;

	if (rc < 0) {
		call_refuse_lookup(call, rc, &err);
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
	};
}
