#include "daemon/control/audit_trail.h"

#include <stdlib.h>
#include <string.h>

#include "config/partition.h"
#include "daemon/event_log.h"
#include "daemon/link_events.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "store/event_subjects.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

enum {
	/* A log line has 2,048 bytes. The event's `arguments` are complete in any case. */
	MAX_WORDS_BYTES = 1000,
	/*
	 * An event lists up to this many nodes by GUID. For more it keeps the words that named
	 * them, since a short hostlist can stand for a whole cluster.
	 */
	MAX_LISTED_NODES = 512,
};

/* The request, as a command line and as JSON */

static const char *text_of(const struct audit_request *request, const char *name)
{
	return json_string_value(json_object_get(request->given, name));
}

static json_t *printable_json(const json_t *value)
{
	return json_is_string(value) ? reply_text(json_string_value(value)) : json_deep_copy(value);
}

struct command_line {
	char *text;
	size_t left_out;
};

static void add_word(struct command_line *line, const struct argument_spec *argument,
		     const json_t *value)
{
	char *before = line->text;
	const char *text = json_string_value(value);

	if (json_is_false(value))
		return;
	if (strlen(before) + strlen(text ?: "") > MAX_WORDS_BYTES) {
		line->left_out++;
		return;
	}

	char *spelt = !text ? json_dumps(value, JSON_ENCODE_ANY)
			    : xasprintf(strpbrk(text, " ;") ? "'%s'" : "%s", text);

	if (!argument->is_option)
		line->text = xasprintf("%s %s", before, spelt);
	else if (json_is_true(value))
		line->text = xasprintf("%s --%s", before, argument->name);
	else
		line->text = xasprintf("%s --%s=%s", before, argument->name, spelt);
	free(spelt);
	free(before);
}

/* Fills in `arguments`, and returns the request as it would be typed. The caller frees it. */
static char *describe_request(const struct audit_request *request, json_t *arguments)
{
	struct command_line line = { .text = xstrdup(request->command->name) };

	for (const struct argument_spec *argument = request->command->arguments; argument->name;
	     argument++) {
		const json_t *value = json_object_get(request->given, argument->name);

		if (!value)
			continue;

		json_t *copy = json_is_array(value) ? json_array() : printable_json(value);

		for (size_t i = 0; i < json_array_size(value); i++) {
			json_array_append_new(copy, printable_json(json_array_get(value, i)));
			add_word(&line, argument, json_array_get(copy, i));
		}
		if (!json_is_array(value))
			add_word(&line, argument, copy);
		json_object_set_new(arguments, argument->name, copy);
	}

	char *text = line.left_out ? xasprintf("%s and %zu more", line.text, line.left_out)
				   : xstrdup(line.text);

	free(line.text);
	return text;
}

/* The nodes that the request names */

struct named_nodes {
	struct event_subjects by_guid, by_word;
	size_t count;
	struct place first;
};

static void add_place(struct named_nodes *named, const struct fabric *fabric, struct place place)
{
	bool is_port = place_is_one_port(fabric, place);
	uint32_t peer = is_port ? fabric->ports[place.port].last_peer : NO_INDEX;

	if (!named->count)
		named->first = place;
	if (++named->count > MAX_LISTED_NODES)
		return;
	event_subjects_add(
		&named->by_guid,
		&(struct event_subject){ fabric->nodes[place.node].guid,
					 .port = is_port ? fabric->ports[place.port].number : 0 });
	if (peer != NO_INDEX)
		event_subjects_add(&named->by_guid,
				   &(struct event_subject){ fabric_node_of(fabric, peer)->guid,
							    .port = fabric->ports[peer].number });
}

static void add_nodes(struct named_nodes *named, const struct fabric *fabric,
		      const char *const *words, size_t count)
{
	struct place_set set = { 0 };
	struct error err;

	place_set_find(&set, fabric, words, count, &err);
	for (size_t i = 0; i < set.count; i++)
		add_place(named, fabric, set.places[i]);
	place_set_release(&set);
}

/* A member may be the GUID of a port that has never been on the fabric. */
static void add_member(struct named_nodes *named, const struct fabric *fabric, uint64_t guid)
{
	uint32_t port = fabric_port_by_guid(fabric, guid);

	if (++named->count <= MAX_LISTED_NODES)
		event_subjects_add(&named->by_guid,
				   &(struct event_subject){
					   .guid = port == NO_INDEX
							   ? guid
							   : fabric_node_of(fabric, port)->guid });
}

static void add_members(struct named_nodes *named, struct manager *manager, const char *word)
{
	struct member_list list = { 0 };
	struct error err;

	member_parse(&list, word, MEMBER_LIMITED, manager_config(manager)->names, &err);
	for (size_t i = 0; i < list.count; i++)
		if (list.members[i].kind == MEMBER_GUID)
			add_member(named, manager_view(manager)->fabric, list.members[i].guid);
	free(list.members);
}

/* `value` is one word, or a list of them. */
static void add_named(struct named_nodes *named, struct manager *manager, enum argument_names names,
		      const json_t *value)
{
	size_t count = json_is_array(value) ? json_array_size(value) : 1;
	const char **words = xcalloc(count, sizeof(*words));

	for (size_t i = 0; i < count; i++) {
		words[i] =
			json_string_value(json_is_array(value) ? json_array_get(value, i) : value);
		event_subjects_add_names(&named->by_word, words[i], strcspn(words[i], "="));
		if (names == NAMES_MEMBERS && named->count <= MAX_LISTED_NODES)
			add_members(named, manager, words[i]);
	}
	if (names == NAMES_NODES)
		add_nodes(named, manager_view(manager)->fabric, words, count);
	free(words);
}

static struct named_nodes find_named(struct manager *manager, const struct audit_request *request)
{
	struct named_nodes named = { .first = { NO_INDEX, NO_INDEX } };

	for (const struct argument_spec *argument = request->command->arguments; argument->name;
	     argument++)
		if (argument->names && json_object_get(request->given, argument->name))
			add_named(&named, manager, argument->names,
				  json_object_get(request->given, argument->name));
	return named;
}

/* Recording */

/* Takes ownership of `details`. The line is logged at any level, or `log-level` could hide it. */
static void record(struct control_host *host, struct history_event event, json_t *details)
{
	enum log_level level = log_get_level();
	char *text = json_dumps(details, JSON_COMPACT);

	log_set_level(level < LEVEL_INFO ? LEVEL_INFO : level);
	log_info("audit: %s", event.message);
	log_set_level(level);
	event.kind = "admin";
	event.details = text;
	if (host->event_log)
		event_log_add(host->event_log, &event);
	free(text);
	json_decref(details);
}

char *audit_trail_asker(const struct audit_request *request)
{
	const char *person = text_of(request, "on-behalf-of");
	char *asker = person && strcmp(person, request->who) != 0
			      ? xasprintf("%s (as %s)", person, request->who)
			      : xstrdup(request->who);
	char *printable = printable_copy(asker);

	free(asker);
	return printable;
}

/* Adds the outcome to `details`, and returns it as the end of a sentence. The caller frees it. */
static char *describe_outcome(const struct reply *reply, json_t *details)
{
	const json_t *head = reply->head;
	json_t *code = json_object_get(head, "code"), *error = json_object_get(head, "error");
	const char *outcome = "done";
	char *words;

	if (error) {
		outcome = "error";
		json_object_set(details, "code", code);
		words = xasprintf("; error: %.400s", json_string_value(error));
	} else if (!head && !reply->list) {
		outcome = "unconfirmed";
		words = xstrdup("; the caller did not wait for the outcome");
	} else if (json_is_false(json_object_get(head, "changed"))) {
		outcome = "unchanged";
		words = xstrdup("; nothing needed to change");
	} else {
		words = xstrdup("");
	}
	json_object_set_new(details, "outcome", json_string(outcome));
	return words;
}

static json_t *text_or_null(const char *text)
{
	return text ? reply_text(text) : json_null();
}

void audit_trail_add(struct control_host *host, const struct audit_request *request,
		     const struct reply *reply)
{
	const struct fabric *fabric = manager_view(host->manager)->fabric;
	json_t *details =
		reply_pack("{s:s, s:{}, s:o, s:o, s:o}", "command", request->command->name,
			   "arguments", "who", reply_text(request->who), "on_behalf_of",
			   text_or_null(text_of(request, "on-behalf-of")), "reason",
			   text_or_null(text_of(request, "reason")));
	const char *reason = json_string_value(json_object_get(details, "reason"));
	char *asker = audit_trail_asker(request), *outcome = describe_outcome(reply, details);
	char *words = describe_request(request, json_object_get(details, "arguments"));
	/* The reason comes last, so that its text cannot pass for an outcome. */
	char *message = xasprintf("%s: %s%s%s%s", asker, words, outcome, reason ? "; reason: " : "",
				  reason ?: "");
	struct named_nodes named = find_named(host->manager, request);
	struct history_event event = {
		.message = message,
		.subjects = (named.count > MAX_LISTED_NODES ? named.by_word : named.by_guid).text,
		.is_of_partitions = request->command->permission == PERMISSION_PARTITIONS,
	};
	struct label name;

	if (named.count == 1 && named.first.node != NO_INDEX)
		event.from = event_end(fabric,
				       named.first.port == NO_INDEX
					       ? fabric->nodes[named.first.node].first_port
					       : named.first.port,
				       &name);
	record(host, event, details);
	free(named.by_guid.text);
	free(named.by_word.text);
	free(message);
	free(words);
	free(outcome);
	free(asker);
}

void audit_trail_add_signal(struct control_host *host, const char *signal, const char *command)
{
	char *message = xasprintf("%s: %s", signal, command);

	record(host, (struct history_event){ .message = message },
	       reply_pack("{s:s, s:{}, s:s, s:n, s:n, s:s}", "command", command, "arguments", "who",
			  signal, "on_behalf_of", "reason", "outcome", "unconfirmed"));
	free(message);
}
