/* The commands that change partitions at run time. cmd_partition_list.c lists them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/partition.h"
#include "daemon/commands/handlers.h"
#include "daemon/partitions/policy_compare.h"
#include "daemon/partitions/policy_warnings.h"
#include "daemon/partitions/port_grants.h"
#include "daemon/settings_check.h"
#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "util/alloc.h"
#include "util/hostlist.h"
#include "util/log.h"

/* Bounds the time for which the search for a hostlist's unknown names holds up the event loop. */
enum { MAX_NAMES_CHECKED = 1 << 20 };

/* The state of an edit. */
struct edit_call {
	/* Owns its partition's name, and borrows `members` and `broadcast`. */
	struct policy_edit edit;
	struct member_list members;
	struct partition_group broadcast;
	bool is_begun;
	struct edit_outcome outcome;
};

/*
 * `guid` is a port's or a node's. Returns one of its ports to which the policy still grants the
 * P_Key, or NO_INDEX.
 */
static uint32_t remaining_holder(const struct policy *policy, const struct fabric *fabric,
				 uint64_t guid, uint16_t pkey)
{
	uint32_t port = fabric_port_by_guid(fabric, guid), node = fabric_node_by_guid(fabric, guid);

	if (port != NO_INDEX && is_granted(policy, fabric, port, pkey))
		return port;
	for (unsigned i = 0; node != NO_INDEX && i <= fabric->nodes[node].port_count; i++) {
		port = fabric_port_at(fabric, node, i);
		if (fabric_is_live_end_port(fabric, port) && is_granted(policy, fabric, port, pkey))
			return port;
	}
	return NO_INDEX;
}

/*
 * An administrator who removes a host assumes that it has left the partition. Warn if another
 * member, such as `all`, keeps the host in.
 */
static void warn_of_remaining(const struct call *call, const struct partition *partition,
			      json_t *warnings)
{
	const struct policy *policy = partition_mgr_policy(call->host->partition_mgr);
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;
	const struct edit_call *state = call->state;

	for (size_t i = 0; i < state->members.count; i++) {
		const struct partition_member *member = &state->members.members[i];
		uint32_t port =
			member->kind == MEMBER_GUID
				? remaining_holder(policy, fabric, member->guid, partition->pkey)
				: NO_INDEX;

		if (port == NO_INDEX)
			continue;
		json_array_append_new(warnings,
				      json_sprintf("%s is still in %s, through another member",
						   port_label(fabric, port).text, partition->name));
		return;
	}
}

/*
 * Adds to `unknown` those names of the member's hostlist that match nothing. `scratch` counts the
 * work. Returns false if that is too much.
 */
static bool list_unknown_names(const char *member, const struct name_map *names,
			       struct member_list *scratch, struct hostlist *unknown)
{
	char *who = xstrdup(member);
	struct hostlist each = { 0 };
	struct error err;

	who[strcspn(who, "=")] = '\0';

	bool is_whole = !strchr(who, '[') || hostlist_expand(&each, who, &err) != -E2BIG;

	for (size_t i = 0; is_whole && i < each.count; i++) {
		scratch->count = 0;
		if (member_parse(scratch, each.names[i], MEMBER_LIMITED, names, &err) == -ENOENT)
			hostlist_add(unknown, each.names[i]);
		is_whole = ++scratch->names_compared <= MAX_NAMES_CHECKED;
	}
	hostlist_release(&each);
	free(who);
	return is_whole;
}

/* A hostlist is accepted if any of its names matches, so a mistyped range would go unnoticed. */
static void warn_of_unknown_names(const struct call *call, json_t *warnings)
{
	const struct name_map *names = partition_mgr_config(call->host->partition_mgr)->names;
	const struct edit_call *state = call->state;
	const json_t *members = state->members.count ? call_list(call, "members") : NULL;
	struct member_list scratch = { 0 };
	struct hostlist unknown = { 0 };
	bool is_whole = true;

	for (size_t i = 0; is_whole && i < json_array_size(members); i++)
		is_whole = list_unknown_names(json_string_value(json_array_get(members, i)), names,
					      &scratch, &unknown);
	if (unknown.count) {
		char *list = hostlist_compress(&unknown);
		struct error warning;

		error_format(&warning,
			     "the node_name_map lacks %zu of these names, which %s left out: %s",
			     unknown.count, unknown.count == 1 ? "is" : "are", list);
		json_array_append_new(warnings, reply_text(warning.text));
		free(list);
	}
	if (!is_whole)
		json_array_append_new(warnings, json_string("the hostlists are too long to check "
							    "that each of their names matches"));
	hostlist_release(&unknown);
	free(scratch.members);
}

static json_t *warnings_of(const struct call *call)
{
	const struct policy *policy = partition_mgr_policy(call->host->partition_mgr);
	const struct edit_call *state = call->state;
	const char *name = state->edit.partition.name;
	const struct partition *partition = name ? policy_find_name(policy, name) : NULL;
	json_t *warnings = json_array();

	warn_of_unknown_names(call, warnings);
	if (policy_open_warning(policy))
		json_array_append_new(warnings, json_string(policy_open_warning(policy)));
	if (name && !partition && state->edit.verb == EDIT_DELETE && !state->outcome.changed)
		json_array_append_new(warnings, json_string(policy_lacks_name(policy, name).text));
	if (partition && state->edit.verb != EDIT_REMOVE)
		settings_check_warn(
			&(struct checked_settings){
				manager_view(call->host->manager), policy,
				partition_mgr_config(call->host->partition_mgr),
				manager_evidence(call->host->manager).attr_cache, partition },
			warnings);
	if (!partition || partition->pkey == PKEY_DEFAULT)
		return warnings;
	if (state->edit.verb == EDIT_REMOVE)
		warn_of_remaining(call, partition, warnings);
	partition_warn(warnings, policy, partition);
	return warnings;
}

/* A member as JSON, with its name from the node-name-map, or else its NodeDescription. */
static json_t *matched_item(const struct reply *reply, uint32_t index, bool with_membership)
{
	const struct partition_member *member = (struct partition_member *)reply->copy + index;
	const struct fabric *fabric = reply->view->fabric;
	char *word = member_format(member);

	if (!with_membership)
		word[strcspn(word, "=")] = '\0';

	json_t *item = reply_pack("{s:s}", "member", word);

	free(word);
	if (member->kind != MEMBER_GUID)
		return item;

	const char *given = node_name_map_find(fabric_names(fabric), member->guid);
	uint32_t port = fabric_port_by_guid(fabric, member->guid);
	uint32_t node = port == NO_INDEX ? fabric_node_by_guid(fabric, member->guid)
					 : fabric->ports[port].node;

	json_object_set_new(item, "name",
			    given	       ? reply_text(given)
			    : node != NO_INDEX ? reply_name(fabric, node)
					       : json_null());
	json_object_set_new(item, "present",
			    json_boolean(node != NO_INDEX && fabric->nodes[node].present));
	return item;
}

static json_t *granted_item(const struct reply *reply, uint32_t index)
{
	return matched_item(reply, index, true);
}

/* Removal ignores whether the member was full or limited, so the answer does not say. */
static json_t *removed_item(const struct reply *reply, uint32_t index)
{
	return matched_item(reply, index, false);
}

static void answer(struct call *call)
{
	const struct edit_call *state = call->state;
	const char *name = state->edit.partition.name;
	struct reply *reply = &call->reply;

	if (state->outcome.changed)
		log_info("stored: %s%s%s", call->command->name, name ? " " : "", name ?: "");
	reply->head = reply_pack("{s:b, s:o}", "changed", state->outcome.changed, "warnings",
				 warnings_of(call));
	call_warn_of_standbys(call);
	reply->list = "matched";
	reply->item = state->edit.verb == EDIT_REMOVE ? removed_item : granted_item;
	reply->end = state->members.count;
	reply->view = view_get(manager_view(call->host->manager));
	reply->copy = xmemdup(state->members.members, state->members.count,
			      sizeof(*state->members.members));
}

/* An errno that says nothing about the edit itself, such as the disk's, is a plain failure. */
static enum error_code code_of_refusal(int rc)
{
	enum error_code code = error_code_of_errno(rc);

	return code & (ERROR_NOT_FOUND | ERROR_CONFLICT | ERROR_LIMIT) ? code : ERROR_FAILED;
}

/* Returns the error code for the errno with which an edit has failed. */
static enum error_code code_of_failure(int rc, const struct sweep_status *status)
{
	if (rc == -EPERM)
		return ERROR_NOT_MASTER;
	/* The ports have not been read yet, so they may hold another manager's P_Keys. */
	if (rc == -EBUSY && !status->subnet_up)
		return ERROR_NOT_READY;
	return code_of_refusal(rc);
}

/* `rc` is from the parser of a name or a member, for which -EINVAL means a malformed word. */
static void refuse_word(struct call *call, int rc, const struct error *err)
{
	reply_refuse(&call->reply, rc == -EINVAL ? ERROR_USAGE : code_of_refusal(rc), "%s",
		     err->text);
}

static bool finish_edit(struct call *call)
{
	struct control_host *host = call->host;
	struct edit_call *state = call->state;
	enum sm_state sm_state = manager_status(host->manager)->state;

	if (!state->is_begun && (sm_state == SM_STANDBY || sm_state == SM_NOT_ACTIVE)) {
		call_refuse_with_reason(
			call, ERROR_NOT_MASTER,
			"this manager stands by, so change partitions on the master");
		return true;
	}
	if (!state->is_begun &&
	    partition_mgr_edit(host->partition_mgr, &state->edit, &state->outcome)) {
		state->is_begun = true;
		host->wake(host);
	}
	if (!state->outcome.is_done)
		return false;
	if (state->outcome.rc < 0) {
		reply_refuse(&call->reply,
			     code_of_failure(state->outcome.rc, manager_status(host->manager)),
			     "%s", state->outcome.failure.text);
		return true;
	}
	/* A confirmed change must outlast a takeover, so the standbys need it first. */
	if (manager_standby_lags(host->manager))
		return false;
	answer(call);
	return true;
}

/* An edit that is already being stored goes on without its client. */
static void cancel_edit(struct call *call)
{
	struct edit_call *state = call->state;

	partition_mgr_abandon(call->host->partition_mgr, &state->outcome);
	free(state->edit.partition.name);
	free(state->members.members);
}

/* `name` and `members` may be NULL. The edit is made when finish_edit() is first called. */
static void begin_edit(struct call *call, enum edit_verb verb, const char *name,
		       const json_t *members)
{
	const struct config *config = partition_mgr_config(call->host->partition_mgr);
	struct edit_call *state = call->state = xcalloc(1, sizeof(*state));
	struct error err;

	call->cancel = cancel_edit;
	state->edit.verb = verb;
	state->edit.partition.name = name ? xstrdup(name) : NULL;
	for (size_t i = 0; i < json_array_size(members); i++) {
		/* One pattern can match many names in the node-name-map. */
		if (state->members.count > MAX_RUN_TIME_MEMBERS) {
			reply_refuse(&call->reply, ERROR_LIMIT, "that is more than %d members",
				     MAX_RUN_TIME_MEMBERS);
			return;
		}

		int rc =
			member_parse(&state->members, json_string_value(json_array_get(members, i)),
				     MEMBER_LIMITED, config->names, &err);

		if (rc < 0) {
			refuse_word(call, rc, &err);
			return;
		}
	}
	state->edit.partition.members = state->members.members;
	state->edit.partition.member_count = state->members.count;
	call_wait(call, finish_edit);
}

void cmd_partition_create(struct call *call)
{
	const struct config *config = partition_mgr_config(call->host->partition_mgr);
	struct error err;
	int rc = partition_check_name(call_text(call, "name"), &err);

	if (rc < 0) {
		refuse_word(call, rc, &err);
		return;
	}
	begin_edit(call, EDIT_CREATE, call_text(call, "name"), call_list(call, "members"));

	struct edit_call *state = call->state;
	struct partition *partition = &state->edit.partition;

	partition->pkey = call_number(call, "pkey", 0);
	partition->sl = call_number(call, "sl", 0);
	partition->ipoib = call_flag(call, "ipoib");
	partition->index0 = call_flag(call, "index0");
	state->broadcast = partition_broadcast_group(partition->pkey, config->ipoib_mtu,
						     config->ipoib_rate, partition->sl);
	partition->groups = &state->broadcast;
	partition->group_count = partition->ipoib;
}

void cmd_partition_delete(struct call *call)
{
	begin_edit(call, EDIT_DELETE, call_text(call, "name"), NULL);
}

void cmd_partition_add(struct call *call)
{
	begin_edit(call, EDIT_ADD, call_text(call, "name"), call_list(call, "members"));
}

void cmd_partition_remove(struct call *call)
{
	begin_edit(call, EDIT_REMOVE, call_text(call, "name"), call_list(call, "members"));
}

void cmd_partition_drop_kept(struct call *call)
{
	begin_edit(call, EDIT_DROP_KEPT, NULL, NULL);
}
