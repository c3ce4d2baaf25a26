#include <stdlib.h>
#include <string.h>

#include "daemon/partitions/policy_compare.h"
#include "daemon/partitions/policy_json.h"
#include "daemon/commands/listings.h"
#include "util/alloc.h"

struct holders {
	uint32_t full, limited;
};

/* What the reply's pieces are made from. */
struct listing {
	struct policy *policy;
	bool is_kept;
	struct holders by_pkey[PKEY_DEFAULT + 1];
};

static void count_holders(const struct view *view, struct holders *by_pkey)
{
	for (uint32_t port = 0; view->keyring && port < view->fabric->port_count; port++) {
		const uint16_t *keys;

		if (!fabric_is_live_end_port(view->fabric, port))
			continue;
		for (size_t i = keyring_keys(view->keyring, port, &keys); i--;) {
			struct holders *holders = &by_pkey[keys[i] & PKEY_DEFAULT];

			++*(keys[i] & PKEY_FULL ? &holders->full : &holders->limited);
		}
	}
}

static json_t *partition_item(const struct reply *reply, uint32_t index)
{
	const struct listing *listing = reply->copy;
	const struct partition *partition = &listing->policy->partitions[index];
	const struct holders *holders = &listing->by_pkey[partition->pkey];
	bool is_kept = listing->is_kept && partition->origin == ORIGIN_FILE;

	return reply_pack("{s:o, s:o, s:s, s:i, s:b, s:b, s:{s:i, s:i}, s:o}", "name",
			  reply_text(partition->name), "pkey", reply_hex(partition->pkey, 4),
			  "origin", is_kept ? "kept" : origin_words[partition->origin], "sl",
			  partition->sl, "ipoib", partition->ipoib, "index0", partition->index0,
			  "ports", "full", holders->full, "limited", holders->limited, "members",
			  members_encode(partition));
}

static void release_listing(void *copy)
{
	policy_put(((struct listing *)copy)->policy);
}

void report_partitions(struct reply *reply, const struct view *view, const struct tenancy *tenancy,
		       const char *name)
{
	struct policy *policy = tenancy_policy(tenancy);
	const struct partition *named = name ? policy_find_name(policy, name) : NULL;

	if (name && !named) {
		reply_refuse(reply, "no partition is named \"%.64s\"", name);
		return;
	}

	struct listing *listing = xcalloc(1, sizeof(*listing));

	listing->policy = policy_get(policy);
	listing->is_kept = tenancy_is_kept(tenancy);
	count_holders(view, listing->by_pkey);
	reply->list = "partitions";
	reply->item = partition_item;
	reply->next = named ? named - policy->partitions : 0;
	reply->end = named ? reply->next + 1 : policy->count;
	reply->copy = listing;
	reply->release_copy = release_listing;
}
