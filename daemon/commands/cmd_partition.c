#include "daemon/commands/cmd_partition.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/partition.h"
#include "config/quote.h"
#include "daemon/control/call.h"
#include "daemon/partitions/policy_compare.h"
#include "daemon/partitions/policy_warnings.h"
#include "daemon/partitions/port_grants.h"
#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "util/alloc.h"
#include "util/log.h"

#define SL_FLAG "--sl="

enum { MAX_SL = 15 };

struct cmd_partition {
	struct control_host *host;
	const struct verb *verb;
	struct policy_edit edit; /* Owns its name. */
	struct member_list members;
	struct partition_group broadcast;
	bool is_begun;
	struct edit_outcome outcome;
};

static const struct verb {
	const char *name, *args;
	enum edit_verb verb;
	size_t min_words, max_words;
} verbs[] = {
	{ "create", " NAME PKEY [--ipoib] [--index0] [--sl=SL] [MEMBER...]", EDIT_CREATE, 2,
	  SIZE_MAX },
	{ "delete", " NAME", EDIT_DELETE, 1, 1 },
	{ "add", " NAME MEMBER...", EDIT_ADD, 2, SIZE_MAX },
	{ "remove", " NAME MEMBER...", EDIT_REMOVE, 2, SIZE_MAX },
	{ "drop-kept", "", EDIT_DROP_KEPT, 0, 0 },
};

static int parse_flag(struct partition *partition, const char *word, struct error *err)
{
	if (!strcmp(word, "--ipoib")) {
		partition->ipoib = true;
		return 0;
	}
	if (!strcmp(word, "--index0")) {
		partition->index0 = true;
		return 0;
	}
	if (strncmp(word, SL_FLAG, strlen(SL_FLAG)) != 0)
		return error_set(err, -EINVAL, "unknown option %s", quote(word).text);

	const char *digits = word + strlen(SL_FLAG);
	unsigned long sl = strtoul(digits, NULL, 10);

	if (!*digits || digits[strspn(digits, "0123456789")] || sl > MAX_SL)
		return error_set(err, -EINVAL, "--sl takes 0 to %d, not %s", MAX_SL,
				 quote(digits).text);
	partition->sl = sl;
	return 0;
}

/* `position` counts the words after the verb that are no options. */
static int parse_word(struct cmd_partition *call, const char *word, size_t position,
		      struct error *err)
{
	struct partition *partition = &call->edit.partition;
	bool creates = call->edit.verb == EDIT_CREATE;

	if (position == 0) {
		partition->name = xstrdup(word);
		return creates ? partition_check_name(word, err) : 0;
	}
	if (position == 1 && creates)
		return partition_parse_pkey(word, &partition->pkey, err);
	if (call->members.count > MAX_RUN_TIME_MEMBERS)
		return error_set(err, -E2BIG, "that is more than %d members", MAX_RUN_TIME_MEMBERS);
	return member_parse(&call->members, word, MEMBER_LIMITED,
			    partition_mgr_config(call->host->partition_mgr)->names, err);
}

static int parse_words(struct cmd_partition *call, const json_t *args, struct error *err)
{
	const struct verb *verb = call->verb;
	size_t count = 0;
	int rc = 0;

	for (size_t i = 1; rc == 0 && i < json_array_size(args); i++) {
		const char *word = call_argument(args, i);

		if (verb->verb == EDIT_CREATE && !strncmp(word, "--", 2))
			rc = parse_flag(&call->edit.partition, word, err);
		else if (count++ < verb->max_words)
			rc = parse_word(call, word, count - 1, err);
	}
	if (rc == 0 && (count < verb->min_words || count > verb->max_words))
		return error_set(err, -EINVAL, "usage: partition %s%s", verb->name, verb->args);
	return rc;
}

static int parse(struct cmd_partition *call, const json_t *args, struct error *err)
{
	const struct config *config = partition_mgr_config(call->host->partition_mgr);
	const char *word = call_argument(args, 0) ?: "";
	struct partition *partition = &call->edit.partition;

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(word, verbs[i].name))
			call->verb = &verbs[i];
	if (!call->verb)
		return error_set(
			err, -EINVAL,
			"partition takes list, create, delete, add, remove or drop-kept, not %s",
			quote(word).text);
	call->edit.verb = call->verb->verb;
	if (parse_words(call, args, err) < 0)
		return -EINVAL;
	partition->members = call->members.members;
	partition->member_count = call->members.count;
	call->broadcast = partition_broadcast_group(partition->pkey, config->ipoib_mtu,
						    config->ipoib_rate, partition->sl);
	partition->groups = &call->broadcast;
	partition->group_count = partition->ipoib;
	return 0;
}

struct cmd_partition *cmd_partition_create(struct control_host *host, const json_t *args,
					   struct reply *reply)
{
	struct cmd_partition *call = xcalloc(1, sizeof(*call));
	struct error err;

	call->host = host;
	if (parse(call, args, &err) == 0)
		return call;
	reply_refuse(reply, "%s", err.text);
	cmd_partition_destroy(call);
	return NULL;
}

void cmd_partition_destroy(struct cmd_partition *call)
{
	if (!call)
		return;
	partition_mgr_abandon(call->host->partition_mgr, &call->outcome);
	free(call->edit.partition.name);
	free(call->members.members);
	free(call);
}

/* A port of those that `guid` names to which the policy still grants the key, or NO_INDEX. */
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

/* Whoever removes a host takes it for gone, so say if another entry keeps it in. */
static void warn_of_remaining(const struct cmd_partition *call, const struct partition *partition,
			      json_t *warnings)
{
	const struct policy *policy = partition_mgr_policy(call->host->partition_mgr);
	const struct fabric *fabric = manager_view(call->host->manager)->fabric;

	for (size_t i = 0; i < call->members.count; i++) {
		const struct partition_member *member = &call->members.members[i];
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

static json_t *warnings_of(const struct cmd_partition *call)
{
	const struct policy *policy = partition_mgr_policy(call->host->partition_mgr);
	const char *name = call->edit.partition.name;
	const struct partition *partition = name ? policy_find_name(policy, name) : NULL;
	json_t *warnings = json_array();

	if (policy_open_warning(policy))
		json_array_append_new(warnings, json_string(policy_open_warning(policy)));
	if (name && !partition && call->edit.verb == EDIT_DELETE && !call->outcome.changed)
		json_array_append_new(warnings,
				      json_sprintf("no partition is named %s", quote(name).text));
	if (!partition || partition->pkey == PKEY_DEFAULT)
		return warnings;
	if (call->edit.verb == EDIT_REMOVE)
		warn_of_remaining(call, partition, warnings);
	partition_warn(warnings, policy, partition);
	return warnings;
}

/* A member, with the name that the administrator or else the node itself gives it. */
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

	const char *given = given_name_of(fabric_names(fabric), member->guid);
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

/* A member is removed whatever its membership was. */
static json_t *removed_item(const struct reply *reply, uint32_t index)
{
	return matched_item(reply, index, false);
}

static void answer(const struct cmd_partition *call, struct reply *reply)
{
	const char *name = call->edit.partition.name;

	if (call->outcome.changed)
		log_info("stored: partition %s%s%s", call->verb->name, name ? " " : "", name ?: "");
	reply->head = reply_pack("{s:b, s:o}", "changed", call->outcome.changed, "warnings",
				 warnings_of(call));
	reply_warn_of_standbys(reply, call->host->manager);
	reply->list = "matched";
	reply->item = call->edit.verb == EDIT_REMOVE ? removed_item : granted_item;
	reply->end = call->members.count;
	reply->view = view_get(manager_view(call->host->manager));
	reply->copy =
		xmemdup(call->members.members, call->members.count, sizeof(*call->members.members));
}

bool cmd_partition_finish(struct cmd_partition *call, struct reply *reply)
{
	struct control_host *host = call->host;

	if (!call->is_begun && manager_status(host->manager)->state == SM_STANDBY) {
		reply_refuse(reply, "this manager stands by: change partitions on the master");
		return true;
	}
	if (!call->is_begun &&
	    partition_mgr_edit(host->partition_mgr, &call->edit, &call->outcome)) {
		call->is_begun = true;
		host->wake(host);
	}
	/* What has been answered must outlast a takeover too. */
	if (call->outcome.is_done && call->outcome.rc >= 0 && manager_standby_lags(host->manager))
		return false;
	if (call->outcome.is_done && call->outcome.rc < 0)
		reply_refuse(reply, "%s", call->outcome.failure.text);
	else if (call->outcome.is_done)
		answer(call, reply);
	return call->outcome.is_done;
}
