#include "daemon/manager/takeover_pkeys.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "util/alloc.h"

#define IN_DOUBT "record-in-doubt"
/* How long P_Key writes wait for a running manager's record. */
#define HOLD_US SECONDS(3)
/* If no further P_Key table has been read for this long, we stop waiting for the rest. */
#define STALL_US SECONDS(10)

static uint64_t now(const struct takeover_pkeys *takeover)
{
	return takeover->io->now_us(takeover->io);
}

void takeover_pkeys_release(struct takeover_pkeys *takeover)
{
	found_pkeys_map_release(&takeover->pending);
	found_pkeys_map_release(&takeover->compared);
	record_release(&takeover->compared_version);
	guid_map_clear(&takeover->own_lids);
}

static void note_own_lid(struct takeover_pkeys *takeover, uint32_t lid)
{
	if (lid)
		guid_map_set(&takeover->own_lids, lid, 0);
}

void takeover_pkeys_publish(struct takeover_pkeys *takeover, const struct view *view)
{
	if (view->plan && !takeover->has_plan)
		takeover->progress_us = now(takeover);
	takeover->has_plan = view->plan;
	if (!view->plan)
		return;

	const struct endpoint *own = fabric_endpoint_of(view->fabric, view->fabric->own_port);

	note_own_lid(takeover, own->lid);
	note_own_lid(takeover, own->found_lid);
}

/* Which SM last wrote a port */

static uint64_t guid_at_lid(const struct takeover_pkeys *takeover, const struct fabric *fabric,
			    uint32_t lid)
{
	const struct record *record = &takeover->keeper->record;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_live_end_port(fabric, port) &&
		    fabric_endpoint_of(fabric, port)->found_lid == lid)
			return fabric_guid_of(fabric, port);
	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE)
		if (record->items[at].number == lid)
			return record->items[at].guid;
	return 0;
}

/*
 * Returns whether `lid` was ours earlier in this term as master. It does not count if `holder`, the
 * GUID that goes with it, is another manager's.
 */
static bool was_our_lid(const struct takeover_pkeys *takeover, uint32_t lid, uint64_t holder)
{
	const struct sweep_status *status = sweep_status(takeover->sweep);

	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].guid == holder)
			return false;
	return guid_map_get(&takeover->own_lids, lid) != NO_INDEX &&
	       !record_get(&takeover->keeper->record,
			   &(struct record_item){ ITEM_MANAGER, .guid = holder });
}

/*
 * The SM that a port's MasterSMLID names. Most ports name the same SM, so the last lookup is
 * reused.
 */
struct named_master {
	uint32_t lid;
	uint64_t guid;
	bool is_another;
};

static void read_master(const struct takeover_pkeys *takeover, const struct fabric *fabric,
			uint32_t port, struct named_master *named)
{
	const struct attr_cache *attr_cache = sweep_attr_cache(takeover->sweep);
	struct cached_port info;
	uint32_t lid = attr_cache->port_info(attr_cache, port, &info) ? info.sm_lid : 0;

	if (lid == named->lid)
		return;
	named->lid = lid;
	named->guid = guid_at_lid(takeover, fabric, lid);
	named->is_another = lid && lid != fabric_lid_of(fabric, fabric->own_port) &&
			    named->guid != takeover->keeper->own_guid &&
			    !was_our_lid(takeover, lid, named->guid);
}

/*
 * Saves a port's P_Key table for the comparison. The first reading is usually kept, because a later
 * one may show our own MasterSMLID or writes.
 */
static void note_table(struct takeover_pkeys *takeover, const struct fabric *fabric, uint32_t port,
		       const struct named_master *named, bool is_alone)
{
	const struct found_pkeys *first =
		found_pkeys_map_get(&takeover->pending, fabric_guid_of(fabric, port));
	struct found_pkeys found;

	if ((is_alone && !named->is_another) ||
	    (first && !named->is_another &&
	     (first->names_another || !found_pkeys_are_default(first))) ||
	    !found_pkeys_read(&found, fabric, sweep_attr_cache(takeover->sweep), port))
		return;
	found.names_another = named->is_another;
	found.master_lid = named->lid;
	found.master_guid = named->guid;
	found_pkeys_map_set(&takeover->pending, &found);
}

/*
 * Our own port already has our MasterSMLID when its P_Keys are read, so it is assumed to have had
 * the same master as the other ports.
 */
static void note_tables(struct takeover_pkeys *takeover, const struct fabric *fabric,
			const uint32_t *ports, size_t count)
{
	struct named_master named = { 0 }, other = { 0 };
	bool has_own = false;
	/*
	 * With no other manager running or known, only a port that names another master can have
	 * been written by another SM.
	 */
	bool is_alone = !sweep_status(takeover->sweep)->manager_count &&
			!record_keeper_knows_others(takeover->keeper);

	for (size_t i = 0; i < count; i++) {
		has_own |= ports[i] == fabric->own_port;
		if (ports[i] == fabric->own_port)
			continue;
		read_master(takeover, fabric, ports[i], &named);
		note_table(takeover, fabric, ports[i], &named, is_alone);
		other = named.is_another ? named : other;
	}
	if (has_own)
		note_table(takeover, fabric, fabric->own_port, &other, is_alone);
}

/* The result of comparing the saved tables with the policy. */
struct comparison {
	bool differs; /* A table differs from the policy. */
	bool names_foreign_sm; /* A port names a master that does not have our record. */
	/* That master's LID, if there is only one such LID and no port in reach has it; or 0. */
	uint16_t unknown_lid;
};

static void note_foreign_sm(struct comparison *comparison, const struct found_pkeys *found)
{
	bool is_only_lid =
		!comparison->names_foreign_sm || comparison->unknown_lid == found->master_lid;

	comparison->unknown_lid = is_only_lid && !found->master_guid ? found->master_lid : 0;
	comparison->names_foreign_sm = true;
}

/*
 * A table with only the default key is what a reboot leaves. It counts as a decision only if the
 * port is Active and names a manager that has our record.
 */
static struct comparison compare_tables(struct takeover_pkeys *takeover)
{
	const struct policy *policy = partition_mgr_policy(takeover->partition_mgr);
	struct comparison comparison = { 0 };

	for (size_t i = 0; i < takeover->pending.count; i++) {
		struct found_pkeys *found = &takeover->pending.list[i];
		struct record_item manager = { ITEM_MANAGER, .guid = found->master_guid };
		bool names_known = found->names_another &&
				   (record_get(&takeover->keeper->record, &manager) ||
				    record_sync_has_led(takeover->sync, found->master_lid));

		found->may_be_from_other_sm =
			!found_pkeys_are_default(found) || (found->is_active && names_known);
		if (!found->may_be_from_other_sm)
			continue;
		if (found->names_another && !names_known)
			note_foreign_sm(&comparison, found);
		comparison.differs = comparison.differs || found_pkeys_differ(found, policy);
	}
	return comparison;
}

/* Inheriting partitions from the ports */

/*
 * Returns an array with `tables` first, followed by the tables of all other ports. The caller frees
 * the array, and the keys of those other ports.
 */
static struct found_pkeys *add_other_ports(const struct takeover_pkeys *takeover,
					   const struct fabric *fabric,
					   const struct found_pkeys_map *tables, size_t *count)
{
	struct found_pkeys *all = xcalloc(tables->count + fabric->port_count, sizeof(*all));

	for (*count = 0; *count < tables->count; ++*count)
		all[*count] = tables->list[*count];
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].number && fabric_is_live_end_port(fabric, port) &&
		    !found_pkeys_map_get(tables, fabric_guid_of(fabric, port)))
			*count += found_pkeys_read(&all[*count], fabric,
						   sweep_attr_cache(takeover->sweep), port);
	return all;
}

static void inherit(struct takeover_pkeys *takeover, const struct fabric *fabric,
		    struct inheritance inheritance, const struct found_pkeys_map *tables)
{
	size_t all_count;
	struct found_pkeys *all = add_other_ports(takeover, fabric, tables, &all_count);
	struct record draft = record_keeper_begin(takeover->keeper);

	inheritance.policy = partition_mgr_policy(takeover->partition_mgr);
	inheritance.config = partition_mgr_config(takeover->partition_mgr);
	inheritance.context = takeover;
	policy_inherit(&draft, &inheritance, all, all_count);
	if (record_policy_digest(&draft) == record_policy_digest(&takeover->keeper->record))
		record_release(&draft);
	else
		record_keeper_apply(takeover->keeper, &draft);
	while (all_count > tables->count)
		free(all[--all_count].keys);
	free(all);
	partition_mgr_follow(takeover->partition_mgr);
}

/*
 * Implements inheritance.is_certain. A membership cannot have been revoked by another manager if
 * none has seen it, and the port names no other master.
 */
static bool is_private_grant(const struct inheritance *inheritance, struct stamp stamp,
			     const struct found_pkeys *found)
{
	const struct takeover_pkeys *takeover = inheritance->context;

	return !found->names_another && record_keeper_is_private(takeover->keeper, stamp);
}

static bool is_compared_grant(const struct inheritance *inheritance, struct stamp stamp,
			      const struct found_pkeys *found)
{
	const struct takeover_pkeys *takeover = inheritance->context;

	return record_has_seen(&takeover->compared_version, stamp) ||
	       record_keeper_is_ours(takeover->keeper, stamp);
}

static void note_compared_version(struct takeover_pkeys *takeover)
{
	const struct record *record = &takeover->keeper->record;

	for (size_t i = 0; i < record->writer_count; i++)
		record_see(&takeover->compared_version, record->version[i]);
}

/*
 * Compares the ports' tables with the record again after a merge. A merged record may bring
 * memberships that another manager, which is still absent, has revoked.
 */
static void compare_new_grants(struct takeover_pkeys *takeover)
{
	const struct record *record = &takeover->keeper->record;
	bool has_new_edits = false;

	for (size_t i = 0; i < record->writer_count; i++)
		has_new_edits |=
			!record_has_seen(&takeover->compared_version, record->version[i]) &&
			!record_keeper_is_ours(takeover->keeper, record->version[i]);
	if (!has_new_edits)
		return;
	if (takeover->compared.count && partition_mgr_policy(takeover->partition_mgr)->is_defined)
		inherit(takeover, sweep_view(takeover->sweep)->fabric,
			(struct inheritance){ .doubt = DOUBT_ABSENT_MANAGER,
					      .is_one_absent = true,
					      .is_certain = is_compared_grant },
			&takeover->compared);
	note_compared_version(takeover);
}

/*
 * Returns whether P_Key writes must wait for a running manager's record. If a table differs, first
 * asks all managers for their records.
 */
static bool must_hold(struct takeover_pkeys *takeover, bool differs)
{
	uint64_t now_us = now(takeover);

	if (differs && !takeover->asked_us) {
		takeover->asked_us = now_us ?: 1;
		record_sync_ask_all(takeover->sync);
	}
	if (!record_sync_awaits(takeover->sync, takeover->asked_us, !takeover->asked_us))
		return false;
	takeover->held_us = takeover->held_us ?: now_us;
	if (now_us < takeover->held_us + HOLD_US)
		return true;
	record_sync_give_up(takeover->sync, takeover->asked_us);
	return false;
}

static void conclude(struct takeover_pkeys *takeover, const struct fabric *fabric,
		     struct comparison comparison)
{
	struct found_pkeys_map *tables = &takeover->pending;
	bool is_one_absent = record_sync_unheard(takeover->sync, takeover->asked_us);
	struct inheritance inheritance = { .doubt = comparison.names_foreign_sm
							    ? DOUBT_FOREIGN_MASTER
							    : DOUBT_ABSENT_MANAGER,
					   .master_lid = is_one_absent ? comparison.unknown_lid : 0,
					   .is_one_absent = is_one_absent,
					   .is_certain = is_private_grant };

	if (comparison.differs && (comparison.names_foreign_sm || is_one_absent)) {
		takeover->doubted_us = takeover->asked_us;
		inherit(takeover, fabric, inheritance, tables);
	}
	for (size_t i = 0; is_one_absent && i < tables->count; i++) {
		struct found_pkeys *found = &tables->list[i];

		/*
		 * A table that we have written ourselves does not replace an earlier one, because
		 * it lacks the memberships that we did not know of.
		 */
		if (found->may_be_from_other_sm &&
		    (found->names_another ||
		     !found_pkeys_map_get(&takeover->compared, found->subject.port_guid)))
			found_pkeys_map_set(&takeover->compared, found);
	}
	found_pkeys_map_release(tables);
	takeover->asked_us = takeover->held_us = 0;
	takeover->has_seen_keys = true;
}

bool takeover_pkeys_on_read(struct takeover_pkeys *takeover, const struct fabric *fabric,
			    const uint32_t *ports, size_t count)
{
	const struct policy *policy = partition_mgr_policy(takeover->partition_mgr);

	if (policy->is_defined || policy->must_check_ports)
		note_tables(takeover, fabric, ports, count);

	struct comparison comparison = compare_tables(takeover);
	bool may_write = !must_hold(takeover, comparison.differs);

	if (may_write)
		conclude(takeover, fabric, comparison);
	return may_write;
}

/* Ending the doubt: inherited partitions give way once every known manager has answered */

static void report_doubt(struct takeover_pkeys *takeover)
{
	const struct record *record = &takeover->keeper->record;
	const struct record_item *absent =
		record_sync_unheard(takeover->sync, takeover->doubted_us);

	if (takeover->is_master && absent && record_doubt(record) == DOUBT_ABSENT_MANAGER)
		problems_raise(takeover->problems, IN_DOUBT, 0,
			       "the manager on %s may have a newer record than ours, and the ports "
			       "hold other "
			       "P_Keys than ours gives. Until it is back, keys that they have lost "
			       "are withheld, "
			       "and tenants that we do not know are kept; `weftctl partition list` "
			       "shows them",
			       absent->text ?: "?");
	else
		problems_clear(takeover->problems, IN_DOUBT, 0);
}

static void end_doubt_if_all_heard(struct takeover_pkeys *takeover)
{
	struct record_keeper *keeper = takeover->keeper;
	bool is_explained = !takeover->sync->met_unversioned;

	takeover->sync->met_unversioned = false;
	if (is_explained && record_sync_unheard(takeover->sync, takeover->doubted_us))
		return;
	if (is_explained)
		found_pkeys_map_release(&takeover->compared);
	if (record_doubt(&keeper->record) != DOUBT_ABSENT_MANAGER)
		return;

	struct record draft = record_keeper_begin(keeper);

	if (is_explained)
		record_drop_found(&draft, FOUND_ALL);
	else
		record_set_doubt(&draft, DOUBT_FOREIGN_MASTER);
	record_keeper_apply(keeper, &draft);
}

void takeover_pkeys_forget(struct takeover_pkeys *takeover, uint64_t guid)
{
	struct record draft = record_keeper_begin(takeover->keeper);

	if (record_doubt(&draft) == DOUBT_ABSENT_MANAGER)
		record_accept_found(&draft);
	record_remove(&draft, &(struct record_item){ ITEM_MANAGER, .guid = guid });
	record_keeper_apply(takeover->keeper, &draft);
}

/* Each turn of the loop */

void takeover_pkeys_follow(struct takeover_pkeys *takeover)
{
	const struct sweep_status *status = sweep_status(takeover->sweep);

	if (takeover->is_master != (status->state == SM_MASTER)) {
		takeover->is_master = !takeover->is_master;
		takeover->has_seen_keys = false;
		guid_map_clear(&takeover->own_lids);
		note_own_lid(takeover, status->elected_lid);
		takeover->elected_us = now(takeover);
		takeover->asked_us = takeover->held_us = takeover->doubted_us = 0;
		found_pkeys_map_release(&takeover->pending);
		found_pkeys_map_release(&takeover->compared);
	}
	if (takeover->is_master) {
		end_doubt_if_all_heard(takeover);
		partition_mgr_follow(takeover->partition_mgr);
		compare_new_grants(takeover);
	}
	report_doubt(takeover);
}

uint64_t takeover_pkeys_run(struct takeover_pkeys *takeover)
{
	uint64_t ends_us = takeover->held_us + HOLD_US;

	if (now(takeover) < ends_us &&
	    record_sync_awaits(takeover->sync, takeover->asked_us, !takeover->asked_us))
		return ends_us;
	record_sync_give_up(takeover->sync, takeover->asked_us);
	takeover->held_us = 0;
	sweep_request_replan(takeover->sweep);
	return now(takeover);
}

/* Before an edit */

/*
 * Refuses the first partition edit if ports hold another SM's P_Keys. That edit would replace those
 * partitions with an open default partition.
 */
static int check_for_foreign_keys(struct takeover_pkeys *takeover, struct error *err)
{
	const struct fabric *fabric = sweep_view(takeover->sweep)->fabric;
	uint32_t first_unread = NO_INDEX;
	bool are_default = true;
	size_t unread = 0;

	for (uint32_t port = fabric->port_count; port--;) {
		struct found_pkeys found;

		if (!fabric->ports[port].number || !fabric_is_live_end_port(fabric, port))
			continue;
		if (!found_pkeys_read(&found, fabric, sweep_attr_cache(takeover->sweep), port)) {
			unread++;
			first_unread = port;
		}
		are_default &= found_pkeys_are_default(&found);
		free(found.keys);
	}
	if (unread != takeover->unread)
		takeover->progress_us = now(takeover);
	takeover->unread = unread;
	if (unread && now(takeover) < takeover->progress_us + STALL_US)
		return -EAGAIN;
	if (unread)
		return error_set(err, -EBUSY,
				 "the P_Keys of %s cannot be read, and may be another manager's: "
				 "configure partitions in a file first",
				 port_label(fabric, first_unread).text);
	return are_default
		       ? 0
		       : error_set(err, -EBUSY,
				   "ports hold P_Keys from another manager, which this would take "
				   "away: configure partitions in a file first");
}

int takeover_pkeys_check_edit(struct takeover_pkeys *takeover, struct error *err)
{
	const struct policy *policy = partition_mgr_policy(takeover->partition_mgr);

	/*
	 * An edit must wait until the tables have been compared. A new membership would otherwise
	 * look like one that the last master had revoked.
	 */
	if (takeover->is_master && !takeover->has_seen_keys &&
	    (policy->is_defined || policy->must_check_ports) &&
	    now(takeover) < takeover->elected_us + STALL_US)
		return -EAGAIN;
	if (policy->is_defined)
		return 0;
	if (!takeover->has_plan)
		return error_set(err, -EBUSY,
				 "the ports' P_Keys have not been read yet, and may be another "
				 "manager's: try again when the subnet is up");
	return check_for_foreign_keys(takeover, err);
}
