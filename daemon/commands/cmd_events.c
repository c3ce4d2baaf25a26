/* The command `events`: the stored history, filtered by time, by node or by id. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <time.h>

#include "daemon/commands/handlers.h"
#include "daemon/loop.h"
#include "fabric/lookup.h"
#include "store/history.h"
#include "util/alloc.h"
#include "util/quantity.h"

enum { MAX_NODES = 64, ANY_PORT = 0, MILLION = 1000000 };

struct wanted_node {
	uint64_t guid;
	unsigned port;
};

struct selection {
	const struct history *history;
	uint64_t first_id;
	int64_t since_us;
	struct wanted_node nodes[MAX_NODES]; /* If the list is empty, every event is selected. */
	size_t node_count;
};

static bool is_wanted(const struct selection *selection, uint64_t guid, unsigned port)
{
	for (size_t i = 0; i < selection->node_count; i++) {
		const struct wanted_node *node = &selection->nodes[i];

		if (node->guid == guid && (!node->port || !port || node->port == port))
			return true;
	}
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

static bool is_selected(const struct selection *selection, const struct history_event *event)
{
	if (event->time_us < selection->since_us)
		return false;
	return !selection->node_count || is_wanted(selection, event->from.guid, event->from.port) ||
	       is_wanted(selection, event->to.guid, event->to.port) ||
	       (event->problem && mentions(selection, event->message));
}

static json_t *time_json(int64_t time_us)
{
	time_t seconds = time_us / MILLION;
	struct tm utc = { 0 };
	char date[32] = "";

	if (gmtime_r(&seconds, &utc))
		strftime(date, sizeof(date), "%FT%T", &utc);
	return json_sprintf("%s.%03dZ", date, (int)(time_us % MILLION / 1000));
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

	if (!event || !is_selected(selection, event))
		return NULL;

	json_t *item = reply_pack("{s:I, s:o, s:o, s:o}", "id", (json_int_t)event->id, "time",
				  time_json(event->time_us), "kind", reply_text(event->kind),
				  "message", reply_text(event->message));

	add_end(item, "from", &event->from);
	add_end(item, "to", &event->to);
	if (event->problem)
		json_object_set_new(item, "problem", reply_text(event->problem));
	if (event->blocks)
		json_object_update_new(item,
				       reply_pack("{s:I, s:I}", "blocks", (json_int_t)event->blocks,
						  "took_us", (json_int_t)event->took_us));
	return item;
}

/* Adds a node to the selection. Returns false if the selection is full. */
static bool want(struct selection *selection, uint64_t guid, unsigned port)
{
	if (is_wanted(selection, guid, port))
		return true;
	if (selection->node_count == MAX_NODES)
		return false;
	selection->nodes[selection->node_count++] = (struct wanted_node){ guid, port };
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

		if (event && is_called(&event->from, name, length, guid))
			fits &= want(selection, event->from.guid, port);
		if (event && is_called(&event->to, name, length, guid))
			fits &= want(selection, event->to.guid, port);
	}
	return fits;
}

static int select_nodes(struct selection *selection, const struct fabric *fabric, const char *name,
			struct error *err)
{
	struct place *places;
	int count = fabric_lookup_all(fabric, name, &places, err);
	const char *colon = strrchr(name, ':');
	uint64_t port;
	bool fits = true;

	for (int i = 0; i < count; i++)
		fits &= want(selection, fabric->nodes[places[i].node].guid,
			     places[i].port == NO_INDEX ? ANY_PORT
							: fabric->ports[places[i].port].number);
	free(places);
	if (count <= 0)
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

	struct selection selection = { history, history_first_id(history), .since_us = INT64_MIN };
	int rc = node ? select_nodes(&selection, manager_view(call->host->manager)->fabric, node,
				     &err)
		      : 0;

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
