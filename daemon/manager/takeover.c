#include "daemon/manager/takeover.h"

#include "daemon/record/record_upgrade.h"
#include "fabric/names.h"
#include "sa/sync/restore.h"
#include "util/log.h"

#define HIDDEN_PARTITION "hidden-partition"

void takeover_release(struct takeover *takeover)
{
	standby_copy_reset(&takeover->standby_copy);
	takeover_pkeys_release(&takeover->pkeys);
}

/*
 * A master that runs release 0.1.0 has no record. It sends its partitions and drains along with its
 * SA tables.
 */
static void follow_old_master(struct takeover *takeover, const struct sweep_status *status)
{
	const struct blob *sections = takeover->standby_copy.copy.sections;
	const struct manager_info *master = status->managers;
	const struct fabric *fabric = sweep_view(takeover->sweep)->fabric;
	struct record record;
	struct error err;

	while (master < status->managers + status->manager_count && master->state != SM_MASTER)
		master++;
	if (master == status->managers + status->manager_count ||
	    master->port >= fabric->port_count)
		return;
	takeover->standby_copy.has_old_texts = false;
	if (record_upgrade_decode((const char *)sections[SECTION_OLD_POLICY].bytes,
				  (const char *)sections[SECTION_OLD_DRAINS].bytes, &record,
				  &err) < 0) {
		log_warning("cannot read the master's partitions or drains: %s", err.text);
		return;
	}

	struct label name = port_label(fabric, master->port);

	/* If that master has no partitions, ours are kept. */
	if (!sections[SECTION_OLD_POLICY].length) {
		struct policy *ours = record_policy(&takeover->keeper->record, &err);

		record_set_policy(&record, ours);
		policy_put(ours);
	}
	record_put(&record,
		   &(struct record_item){ ITEM_MANAGER, .guid = master->guid,
					  .number = status->master_lid, .text = name.text });
	record_end(&record);
	record_keeper_replace(takeover->keeper, &record);
}

void takeover_publish(struct takeover *takeover, const struct view *view)
{
	bool had_plan = takeover->pkeys.has_plan;

	takeover_pkeys_publish(&takeover->pkeys, view);
	if (had_plan || !view->plan)
		return;
	if (takeover->standby_copy.has_copy)
		sa_inherit(takeover->sa, &takeover->standby_copy.copy);
	standby_copy_reset(&takeover->standby_copy);
}

static enum partition_mgr_role role_of(const struct takeover *takeover,
				       const struct sweep_status *status)
{
	if (status->state == SM_MASTER)
		return PARTITION_MGR_MASTER;
	if (status->state == SM_DISCOVERING)
		return PARTITION_MGR_UNDECIDED;
	return record_sync_is_copy(takeover->sync) || takeover->standby_copy.is_from_old_release
		       ? PARTITION_MGR_COPY
		       : PARTITION_MGR_STANDBY;
}

void takeover_follow(struct takeover *takeover)
{
	const struct sweep_status *status = sweep_status(takeover->sweep);

	takeover->keeper->own_guid = status->own_guid;
	if (status->state == SM_STANDBY && takeover->standby_copy.has_old_texts)
		follow_old_master(takeover, status);
	if (status->state == SM_STANDBY ||
	    (status->own_guid && record_keeper_knows_others(takeover->keeper)))
		partition_mgr_suspect_others(takeover->partition_mgr);
	partition_mgr_set_role(takeover->partition_mgr, role_of(takeover, status));
	takeover_pkeys_follow(&takeover->pkeys);
}

/*
 * OpenSM shows a standby nothing of a partition that the standby's port is not in. Returns whether
 * the copy lacks something for that reason, or may do so.
 */
static bool check_partitions(struct takeover *takeover, bool has_master)
{
	struct standby_copy *copy = &takeover->standby_copy;
	const char *missing = sweep_missing_partitions(takeover->sweep);
	bool is_foreign = has_master && copy->is_current && !copy->is_from_weft;

	if (is_foreign && missing && *missing)
		problems_raise(
			copy->problems, HIDDEN_PARTITION, 0,
			"this standby's port is not in %s, so the master may hide groups and "
			"services that a takeover would then lose",
			missing);
	else if (copy->is_current || !has_master)
		problems_clear(copy->problems, HIDDEN_PARTITION, 0);
	return is_foreign && (!missing || *missing);
}

uint64_t takeover_run(struct takeover *takeover)
{
	const struct sweep_status *status = sweep_status(takeover->sweep);
	const struct fabric *fabric = sweep_view(takeover->sweep)->fabric;
	/* Just after a handover, our port's MasterSMLID is still our own LID. */
	bool has_master =
		status->state == SM_STANDBY && fabric->own_port != NO_INDEX &&
		status->master_lid != fabric_endpoint_of(fabric, fabric->own_port)->found_lid;
	struct mad_address master =
		record_sync_address(takeover->sync, has_master ? status->master_lid : 0);
	bool lacks_partitions = check_partitions(takeover, has_master);

	if (takeover->pkeys.held_us)
		return takeover_pkeys_run(&takeover->pkeys);
	takeover->standby_copy.is_unready = !status->fabric_suits_us || lacks_partitions;
	return standby_copy_run(&takeover->standby_copy, &master,
				partition_mgr_config(takeover->partition_mgr)->sa_key,
				partition_mgr_policy(takeover->partition_mgr));
}
