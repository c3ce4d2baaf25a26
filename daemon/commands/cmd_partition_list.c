/* The command `partition list`: each partition, and how many ports hold its P_Key now. */
#include <stdlib.h>
#include <string.h>

#include "config/partition.h"
#include "daemon/commands/handlers.h"
#include "daemon/partitions/policy_compare.h"
#include "util/alloc.h"

struct holders {
	uint32_t full, limited;
};

/* The data from which the pieces of the reply are made. */
struct listing {
	struct policy *policy;
	bool is_kept;
	bool has_counts; /* Only the master reads the ports' P_Key tables. */
	struct holders by_pkey[PKEY_DEFAULT + 1];
};

static void count_holders(const struct view *view, struct holders *by_pkey)
{
	for (uint32_t endpoint = 0; view->pkey_tables && endpoint < view->fabric->endpoint_count;
	     endpoint++) {
		const uint16_t *keys;

		if (!fabric_is_live_endpoint(view->fabric, endpoint))
			continue;
		for (size_t i = pkey_tables_keys(view->pkey_tables, endpoint, &keys); i--;) {
			struct holders *holders = &by_pkey[keys[i] & PKEY_DEFAULT];

			++*(keys[i] & PKEY_FULL ? &holders->full : &holders->limited);
		}
	}
}

static json_t *member_list(const struct partition *partition)
{
	json_t *members = json_array();

	for (size_t i = 0; i < partition->member_count; i++) {
		char *word = member_format(&partition->members[i]);

		json_array_append_new(members, reply_text(word));
		free(word);
	}
	return members;
}

static json_t *count_json(const struct listing *listing, uint32_t count)
{
	return listing->has_counts ? json_integer(count) : json_null();
}

static json_t *partition_item(const struct reply *reply, uint32_t index)
{
	static const char *const origin_words[] = { "implied", "file", "run-time" };
	const struct listing *listing = reply->copy;
	const struct partition *partition = &listing->policy->partitions[index];
	const struct holders *holders = &listing->by_pkey[partition->pkey];
	bool is_kept = listing->is_kept && partition->origin == ORIGIN_FILE;

	return reply_pack("{s:o, s:o, s:s, s:i, s:b, s:b, s:{s:o, s:o}, s:o}", "name",
			  reply_text(partition->name), "pkey", reply_hex(partition->pkey, 4),
			  "origin", is_kept ? "kept" : origin_words[partition->origin], "sl",
			  partition->sl, "ipoib", partition->ipoib, "index0", partition->index0,
			  "ports", "full", count_json(listing, holders->full), "limited",
			  count_json(listing, holders->limited), "members", member_list(partition));
}

static void release_listing(void *copy)
{
	policy_put(((struct listing *)copy)->policy);
}

void cmd_partition_list(struct call *call)
{
	const struct partition_mgr *partition_mgr = call->host->partition_mgr;
	const char *name = call_text(call, "name");
	struct reply *reply = &call->reply;
	struct policy *policy = partition_mgr_policy(partition_mgr);
	const struct partition *named = name ? policy_find_name(policy, name) : NULL;

	if (name && !named) {
		reply_refuse(reply, ERROR_NOT_FOUND, "no partition is named \"%.64s\"", name);
		return;
	}

	struct listing *listing = xcalloc(1, sizeof(*listing));

	listing->policy = policy_get(policy);
	listing->is_kept = partition_mgr_is_kept(partition_mgr);
	listing->has_counts = manager_status(call->host->manager)->state == SM_MASTER;
	count_holders(manager_view(call->host->manager), listing->by_pkey);
	reply->list = "partitions";
	reply->item = partition_item;
	reply->next = named ? named - policy->partitions : 0;
	reply->end = named ? reply->next + 1 : policy->count;
	reply->copy = listing;
	reply->release_copy = release_listing;
}
