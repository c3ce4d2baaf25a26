/* The request behind `weftctl export opensm`: OpenSM's files in parts, from one snapshot. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/opensm_files.h"
#include "daemon/commands/standby_call.h"
#include "util/alloc.h"

/*
 * An operator must be able to go back to OpenSM even if the sweep never becomes idle. After this
 * long, the files are exported in the middle of a sweep.
 */
#define PATIENCE_US SECONDS(10)

static uint32_t part_count(const struct opensm_section *section,
			   const struct opensm_snapshot *snapshot)
{
	return howmany(section->count(snapshot), section->batch);
}

/*
 * An LFT as two hex digits for each LID. In OpenSM's dump format the LFTs of 40,000 hosts take 2
 * GB, so weftctl writes that text, and the event loop does not.
 */
static json_t *lft_json(const struct lft *lft)
{
	static const char digits[] = "0123456789abcdef";
	char *hex = xcalloc(lft->lid_count, 2);

	for (size_t lid = 0; lid < lft->lid_count; lid++) {
		hex[2 * lid] = digits[lft->port[lid] >> 4];
		hex[2 * lid + 1] = digits[lft->port[lid] & 0xf];
	}

	json_t *value = reply_pack("s%", hex, 2 * (size_t)lft->lid_count);

	free(hex);
	return value;
}

static json_t *part_item(const struct reply *reply, uint32_t index)
{
	const struct opensm_snapshot *snapshot = reply->copy;
	const struct opensm_section *section = opensm_sections;
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	assert(out);
	while (index >= part_count(section, snapshot))
		index -= part_count(section++, snapshot);

	size_t end = MIN((index + 1) * section->batch, section->count(snapshot));

	for (size_t entry = index * section->batch; entry < end; entry++)
		section->write(out, snapshot, entry);
	fclose(out);

	json_t *part =
		length ? reply_pack("{s:s, s:s}", "file", section->file, "text", text) : NULL;

	if (part && section->heads_lft)
		json_object_set_new(part, "ports", lft_json(snapshot->view->plan->lft[index]));
	free(text);
	return part;
}

static void release_snapshot(void *copy)
{
	opensm_snapshot_release(copy);
}

static void list_parts(struct call *call, const struct evidence *evidence,
		       const struct groups *groups, bool at_rest)
{
	const struct config *config = partition_mgr_config(call->host->partition_mgr);
	struct opensm_snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct policy *policy = partition_mgr_policy(call->host->partition_mgr);

	/* Only a master has looked for another manager's partitions in the ports. */
	if (policy->is_defined || !policy->must_check_ports || evidence->status->state == SM_MASTER)
		opensm_snapshot_take_policy(snapshot, policy);
	snapshot->m_key = config->m_key;
	snapshot->subnet_prefix = config->subnet_prefix;
	opensm_snapshot_take(snapshot, evidence, groups);
	call->reply = (struct reply){
		.head = reply_pack("{s:b}", "at_rest", at_rest),
		.list = "parts",
		.item = part_item,
		.view = view_get((struct view *)evidence->view),
		.copy = snapshot,
		.release_copy = release_snapshot,
	};
	for (const struct opensm_section *section = opensm_sections; section->file; section++)
		call->reply.end += part_count(section, snapshot);
}

/*
 * Waits for the sweep to be idle, since during a sweep the view, the LIDs and the MFTs may disagree
 * with each other.
 */
static bool finish_opensm(struct call *call)
{
	struct evidence evidence = manager_evidence(call->host->manager);
	const struct sweep_status *status = evidence.status;
	const uint64_t *deadline_us = call->state;
	bool at_rest = status->is_idle && !manager_groups(call->host->manager)->any_stale;

	if (status->state != SM_MASTER)
		call_refuse_with_reason(call, ERROR_NOT_MASTER,
					"this manager is neither master nor standby");
	else if (!at_rest && evidence.now_us < *deadline_us)
		return false;
	else if (!evidence.view->plan)
		reply_refuse(&call->reply, ERROR_NOT_READY,
			     "this manager has programmed no routes yet");
	else
		list_parts(call, &evidence, manager_groups(call->host->manager), at_rest);
	return true;
}

static void list_read_parts(struct call *call, const struct fabric_reading *reading)
{
	struct evidence evidence = manager_evidence(call->host->manager);
	struct aliases aliases = { 0 };
	struct groups *copied = call_copy_masters_groups(call, reading->view, &aliases);
	struct groups *groups = copied ?: groups_create();

	/* The MFTs may also hold the trees of groups that the master hides from us. */
	for (uint32_t mlid_index = 0; mlid_index < reading->mlid_index_end; mlid_index++)
		bitset_add(groups->reserved, mlid_index);
	evidence.view = reading->view;
	evidence.attr_cache = &reading->attr_cache;
	evidence.guid2lid = &reading->guid2lid;
	evidence.aliases = &aliases;
	list_parts(call, &evidence, groups, true);
	call_warn_of_gap(call, reading);
	if (!((const struct opensm_snapshot *)call->reply.copy)->policy)
		call_warn(call, "this standby does not know the master's partitions, so "
				"partitions.conf keeps all hosts apart");
	if (!copied)
		call_warn(call, "this standby has no current copy of the master's groups, so "
				"opensm-sa.dump is empty");
	groups_destroy(groups);
	aliases_release(&aliases);
}

void cmd_opensm(struct call *call)
{
	static const struct standby_command on_standby = { .needs_tables = true,
							   .answer = list_read_parts };

	if (call_is_on_standby(call)) {
		call_await_reading(call, &on_standby);
		return;
	}

	uint64_t deadline_us = manager_evidence(call->host->manager).now_us + PATIENCE_US;

	call->state = xmemdup(&deadline_us, 1, sizeof(deadline_us));
	if (!finish_opensm(call))
		call->finish = finish_opensm;
}
