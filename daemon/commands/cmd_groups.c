/*
 * The command `groups`. Joins and leaves go on between the pieces of a reply, so the reply works
 * from a copy of the groups.
 */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/standby_call.h"
#include "mad/wire.h"
#include "util/alloc.h"

struct group_summary {
	struct group_params params;
	uint32_t mlid_index, member_count;
	bool permanent;
};

static struct group_summary summarize(const struct group *group)
{
	return (struct group_summary){ group->params, group->mlid_index, group->member_count,
				       group->permanent };
}

static json_t *group_json(const struct group_summary *group)
{
	const struct group_params *params = &group->params;
	char mgid[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, params->mgid, mgid, sizeof(mgid));
	return reply_pack("{s:s, s:o, s:o, s:o, s:i, s:i, s:i, s:b, s:i}", "mgid", mgid, "mlid",
			  reply_hex(FIRST_MLID + group->mlid_index, 4), "pkey",
			  reply_hex(params->pkey, 4), "qkey", reply_hex(params->qkey, 8), "mtu",
			  params->mtu, "rate_mbps", params->rate_mbps, "sl", params->sl,
			  "permanent", group->permanent, "member_count", group->member_count);
}

static json_t *group_item(const struct reply *reply, uint32_t index)
{
	return group_json((const struct group_summary *)reply->copy + index);
}

static void list_groups(struct reply *reply, const struct groups *groups)
{
	struct group_summary *copy = xcalloc(groups->count, sizeof(*copy));
	uint32_t count = 0;

	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		for (const struct group *group = groups->by_mlid[mlid_index]; group;
		     group = group->next_on_mlid)
			copy[count++] = summarize(group);
	*reply = (struct reply){ .list = "groups", .item = group_item, .end = count, .copy = copy };
}

static json_t *join_state_json(uint8_t join_state)
{
	static const char *const names[] = { "full", "non-member", "send-only", "send-only-full" };
	json_t *list = reply_pack("[]");

	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (join_state >> bit & 1)
			json_array_append_new(list, json_string(names[bit]));
	return list;
}

static json_t *member_item(const struct reply *reply, uint32_t index)
{
	const struct group_member *member = (const struct group_member *)reply->copy + index;
	const struct view *view = reply->view;
	uint32_t port = fabric_port_by_guid(view->fabric, member->port_guid);

	return reply_pack("{s:o, s:o, s:o, s:o}", "port_guid", reply_guid(member->port_guid), "lid",
			  port == NO_INDEX ? json_null() : reply_lid(view->fabric, port), "owner",
			  port == NO_INDEX ? json_null() : reply_port(view->fabric, port),
			  "join_state", join_state_json(member->join_state));
}

/* Reads an MLID, in decimal or with 0x. Returns NO_INDEX for any other text. */
static uint32_t parse_mlid_index(const char *name)
{
	char *end;
	unsigned long mlid = strtoul(name, &end, strncasecmp(name, "0x", 2) ? 10 : 16);

	if (!isdigit((unsigned char)*name) || *end || mlid < FIRST_MLID ||
	    mlid >= FIRST_MLID + FABRIC_MAX_MLIDS)
		return NO_INDEX;
	return mlid - FIRST_MLID;
}

static const struct group *find_or_refuse(struct reply *reply, const struct groups *groups,
					  const char *name)
{
	uint32_t mlid_index = parse_mlid_index(name);
	const struct group *group;
	uint8_t mgid[16];

	if (mlid_index != NO_INDEX) {
		group = groups->by_mlid[mlid_index];
	} else if (inet_pton(AF_INET6, name, mgid) == 1) {
		group = groups_find(groups, mgid);
	} else {
		reply_refuse(reply, ERROR_USAGE,
			     "\"%s\" is neither an MGID, such as ff12:401b:ffff::ffff:ffff, "
			     "nor an MLID, such as 0xc000",
			     name);
		return NULL;
	}
	if (!group)
		reply_refuse(reply, ERROR_NOT_FOUND, "there is no multicast group %s", name);
	else if (mlid_index != NO_INDEX && group->next_on_mlid)
		reply_refuse(reply, ERROR_AMBIGUOUS,
			     "several groups share MLID %s; name one by its MGID", name);
	else
		return group;
	return NULL;
}

static void answer_from(struct call *call, struct view *view, const struct groups *groups)
{
	const char *name = call_text(call, "group");
	struct reply *reply = &call->reply;

	if (!name) {
		list_groups(reply, groups);
		return;
	}

	const struct group *group = find_or_refuse(reply, groups, name);

	if (!group)
		return;

	struct group_summary summary = summarize(group);

	*reply = (struct reply){
		.head = reply_pack("{s:o}", "group", group_json(&summary)),
		.list = "members",
		.item = member_item,
		.end = group->member_count,
		.view = view_get(view),
		.copy = xmemdup(group->members, group->member_count, sizeof(*group->members)),
	};
}

/* A standby's own SA serves nobody, so its groups are not the subnet's. */
void cmd_groups(struct call *call)
{
	struct view *view = manager_view(call->host->manager);

	if (!call_is_on_standby(call)) {
		answer_from(call, view, manager_groups(call->host->manager));
		return;
	}

	struct aliases aliases = { 0 };
	struct groups *groups = call_copy_masters_groups(call, view, &aliases);

	if (!groups) {
		call_refuse_with_reason(call, ERROR_NOT_READY,
					"this standby has no current copy of the master's groups");
		return;
	}
	answer_from(call, view, groups);
	groups_destroy(groups);
	aliases_release(&aliases);
}
