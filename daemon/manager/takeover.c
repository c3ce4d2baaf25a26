#include "daemon/manager/takeover.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/record/record_upgrade.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "sa/sync/restore.h"
#include "util/alloc.h"
#include "util/log.h"

#define IN_DOUBT "record-in-doubt"
/* How long P_Keys wait for a live manager's record. */
#define HOLD_US SECONDS(3)
/* With no P_Key table read for so long, the rest will not be. */
#define STALL_US SECONDS(10)

static uint64_t now(const struct succession *succession)
{
	return succession->mirror.io->now_us(succession->mirror.io);
}

void succession_release(struct succession *succession)
{
	mirror_reset(&succession->mirror);
	found_tables_release(&succession->unjudged);
	found_tables_release(&succession->left);
	record_release(&succession->weighed);
	guid_map_clear(&succession->own_lids);
}

/* As a standby */

/* A master of release 0.1.0 has no record, but sends its partitions and drains with its tables. */
static void follow_old_master(struct succession *succession, const struct sweep_status *status)
{
	const struct blob *sections = succession->mirror.copy.sections;
	const struct manager_info *master = status->managers;
	const struct fabric *fabric = sweep_view(succession->sweep)->fabric;
	struct record record;
	struct error err;

	while (master < status->managers + status->manager_count && master->state != SM_MASTER)
		master++;
	if (master == status->managers + status->manager_count ||
	    master->port >= fabric->port_count)
		return;
	succession->mirror.has_old_texts = false;
	if (record_upgrade_decode((const char *)sections[SECTION_OLD_POLICY].bytes,
				  (const char *)sections[SECTION_OLD_DRAINS].bytes, &record,
				  &err) < 0) {
		log_warning("cannot read the master's partitions or drains: %s", err.text);
		return;
	}

	struct label name = port_label(fabric, master->port);

	/* A master that has no partitions has decided nothing about ours. */
	if (!sections[SECTION_OLD_POLICY].length) {
		struct policy *ours = record_policy(&succession->keeper->record, &err);

		record_set_policy(&record, ours);
		policy_put(ours);
	}
	record_put(&record,
		   &(struct record_item){ ITEM_MANAGER, .guid = master->guid,
					  .number = status->master_lid, .text = name.text });
	record_end(&record);
	record_keeper_replace(succession->keeper, &record);
}

static void note_own_lids(struct succession *succession, const struct port *own)
{
	if (own->lid)
		guid_map_set(&succession->own_lids, own->lid, 0);
	if (own->found_lid)
		guid_map_set(&succession->own_lids, own->found_lid, 0);
}

void succession_publish(struct succession *succession, const struct view *view)
{
	bool was_in_office = succession->is_in_office;

	succession->is_in_office = view->plan;
	if (view->plan)
		note_own_lids(succession, &view->fabric->ports[view->fabric->own_port]);
	if (was_in_office || !view->plan)
		return;
	succession->progress_us = now(succession);
	if (succession->mirror.has_copy)
		sa_inherit(succession->sa, &succession->mirror.copy);
	mirror_reset(&succession->mirror);
}

/* Whose word a port bears */

static uint64_t guid_at_lid(const struct succession *succession, const struct fabric *fabric,
			    uint32_t lid)
{
	const struct record *record = &succession->keeper->record;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_live_end_port(fabric, port) && fabric->ports[port].found_lid == lid)
			return fabric->ports[port].guid;
	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE)
		if (record->items[at].number == lid)
			return record->items[at].guid;
	return 0;
}

/* Unless another manager has that LID, or is known to have had it. */
static bool was_our_lid(const struct succession *succession, uint32_t lid, uint64_t holder)
{
	const struct sweep_status *status = sweep_status(succession->sweep);

	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].guid == holder)
			return false;
	return guid_map_get(&succession->own_lids, lid) != NO_INDEX &&
	       !record_get(&succession->keeper->record,
			   &(struct record_item){ ITEM_MANAGER, .guid = holder });
}

/* The master that ports name. They mostly name the same, so the last is kept. */
struct named_master {
	uint32_t lid;
	uint64_t guid;
	bool is_another;
};

static void read_master(const struct succession *succession, const struct fabric *fabric,
			uint32_t port, struct named_master *named)
{
	const struct recall *recall = sweep_recall(succession->sweep);
	uint8_t info[SMP_DATA_SIZE];
	uint32_t lid = recall->get(recall, port, UMAD_SM_ATTR_PORT_INFO, 0, info)
			       ? field_get(info, IB_PORT_SMLID_F)
			       : 0;

	if (lid == named->lid)
		return;
	named->lid = lid;
	named->guid = guid_at_lid(succession, fabric, lid);
	named->is_another = lid && lid != fabric->ports[fabric->own_port].lid &&
			    named->guid != succession->keeper->own_guid &&
			    !was_our_lid(succession, lid, named->guid);
}

/* A table that is shown again, after we have had the port, says less than it did at first. */
static void note_table(struct succession *succession, const struct fabric *fabric, uint32_t port,
		       const struct named_master *named, bool is_alone)
{
	const struct found_keys *first =
		found_tables_get(&succession->unjudged, fabric->ports[port].guid);
	struct found_keys found;

	if ((is_alone && !named->is_another) ||
	    (first && !named->is_another &&
	     (first->names_another || !found_keys_are_plain(first))) ||
	    !found_keys_read(&found, fabric, sweep_recall(succession->sweep), port))
		return;
	found.names_another = named->is_another;
	found.master_lid = named->lid;
	found.master_guid = named->guid;
	found_tables_set(&succession->unjudged, &found);
}

/* Our own port was given our LID before its keys were read, so it goes by the others. */
static void note_tables(struct succession *succession, const struct fabric *fabric,
			const uint32_t *ports, size_t count)
{
	struct named_master named = { 0 }, other = { 0 };
	bool has_own = false;
	/* Then only a port that names another master can have been written by one. */
	bool is_alone = !sweep_status(succession->sweep)->manager_count &&
			!record_keeper_knows_others(succession->keeper);

	for (size_t i = 0; i < count; i++) {
		has_own |= ports[i] == fabric->own_port;
		if (ports[i] == fabric->own_port)
			continue;
		read_master(succession, fabric, ports[i], &named);
		note_table(succession, fabric, ports[i], &named, is_alone);
		other = named.is_another ? named : other;
	}
	if (has_own)
		note_table(succession, fabric, fabric->own_port, &other, is_alone);
}

/* What the tables that await a judgement show together. */
struct testimony {
	bool differs; /* From the policy. */
	bool names_stranger; /* A master that does not have our record. */
};

/* A table as after a power cut is a decision only if a manager with our record left it so. */
static struct testimony hear_tables(struct succession *succession)
{
	const struct policy *policy = tenancy_policy(succession->tenancy);
	struct testimony testimony = { 0 };

	for (size_t i = 0; i < succession->unjudged.count; i++) {
		struct found_keys *found = &succession->unjudged.list[i];
		struct record_item manager = { ITEM_MANAGER, .guid = found->master_guid };
		bool names_known = found->names_another &&
				   (record_get(&succession->keeper->record, &manager) ||
				    record_sync_has_led(succession->sync, found->master_lid));

		found->is_witness =
			!found_keys_are_plain(found) || (found->is_active && names_known);
		if (!found->is_witness)
			continue;
		testimony.names_stranger |= found->names_another && !names_known;
		testimony.differs = testimony.differs || found_keys_differ(found, policy);
	}
	return testimony;
}

/* Letting the ports stand in */

/* `witnesses`, and then every other table that is known, for the caller to free from there on. */
static struct found_keys *add_bystanders(const struct succession *succession,
					 const struct fabric *fabric,
					 const struct found_tables *witnesses, size_t *count)
{
	struct found_keys *all = xcalloc(witnesses->count + fabric->port_count, sizeof(*all));

	for (*count = 0; *count < witnesses->count; ++*count)
		all[*count] = witnesses->list[*count];
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].number && fabric_is_live_end_port(fabric, port) &&
		    !found_tables_get(witnesses, fabric->ports[port].guid))
			*count += found_keys_read(&all[*count], fabric,
						  sweep_recall(succession->sweep), port);
	return all;
}

static void inherit(struct succession *succession, const struct fabric *fabric,
		    struct inheritance inheritance, const struct found_tables *witnesses)
{
	size_t all_count;
	struct found_keys *all = add_bystanders(succession, fabric, witnesses, &all_count);
	struct record draft = record_keeper_begin(succession->keeper);

	inheritance.policy = tenancy_policy(succession->tenancy);
	inheritance.config = tenancy_config(succession->tenancy);
	inheritance.context = succession;
	policy_inherit(&draft, &inheritance, all, all_count);
	if (record_policy_digest(&draft) == record_policy_digest(&succession->keeper->record))
		record_release(&draft);
	else
		record_keeper_apply(succession->keeper, &draft);
	while (all_count > witnesses->count)
		free(all[--all_count].keys);
	free(all);
	tenancy_follow(succession->tenancy);
}

/* Nobody can have taken back a grant of ours that nobody has seen, at a port that is still ours. */
static bool is_private_grant(const struct inheritance *inheritance, struct stamp stamp,
			     const struct found_keys *found)
{
	const struct succession *succession = inheritance->context;

	return !found->names_another && record_keeper_is_private(succession->keeper, stamp);
}

static bool is_weighed_grant(const struct inheritance *inheritance, struct stamp stamp,
			     const struct found_keys *found)
{
	const struct succession *succession = inheritance->context;

	return record_has_seen(&succession->weighed, stamp) ||
	       record_keeper_is_ours(succession->keeper, stamp);
}

static void note_weighed(struct succession *succession)
{
	const struct record *record = &succession->keeper->record;

	for (size_t i = 0; i < record->writer_count; i++)
		record_see(&succession->weighed, record->version[i]);
}

/* One manager's record may bring grants that another, which is still absent, has taken back. */
static void weigh_new_grants(struct succession *succession)
{
	const struct record *record = &succession->keeper->record;
	bool has_news = false;

	for (size_t i = 0; i < record->writer_count; i++)
		has_news |= !record_has_seen(&succession->weighed, record->version[i]) &&
			    !record_keeper_is_ours(succession->keeper, record->version[i]);
	if (!has_news)
		return;
	if (succession->left.count && tenancy_policy(succession->tenancy)->is_defined)
		inherit(succession, sweep_view(succession->sweep)->fabric,
			(struct inheritance){ .doubt = DOUBT_ABSENT_MANAGER,
					      .is_one_absent = true,
					      .is_certain = is_weighed_grant },
			&succession->left);
	note_weighed(succession);
}

/* Returns whether P_Keys must wait for a live manager, and has those asked that must be. */
static bool must_hold(struct succession *succession, bool differs)
{
	uint64_t now_us = now(succession);

	if (differs && !succession->asked_us) {
		succession->asked_us = now_us ?: 1;
		record_sync_ask_all(succession->sync);
	}
	if (!record_sync_awaits(succession->sync, succession->asked_us, !succession->asked_us))
		return false;
	succession->held_us = succession->held_us ?: now_us;
	if (now_us < succession->held_us + HOLD_US)
		return true;
	record_sync_excuse(succession->sync, succession->asked_us);
	return false;
}

static void conclude(struct succession *succession, const struct fabric *fabric,
		     struct testimony testimony)
{
	struct found_tables *tables = &succession->unjudged;
	bool is_one_absent = record_sync_unheard(succession->sync, succession->asked_us);
	struct inheritance inheritance = { .doubt = testimony.names_stranger ? DOUBT_FOREIGN_MASTER
									     : DOUBT_ABSENT_MANAGER,
					   .is_one_absent = is_one_absent,
					   .is_certain = is_private_grant };

	if (testimony.differs && (testimony.names_stranger || is_one_absent)) {
		succession->doubted_us = succession->asked_us;
		inherit(succession, fabric, inheritance, tables);
	}
	for (size_t i = 0; is_one_absent && i < tables->count; i++) {
		struct found_keys *found = &tables->list[i];

		/* A table that we have written since lacks the grants that we did not know. */
		if (found->is_witness &&
		    (found->names_another ||
		     !found_tables_get(&succession->left, found->subject.port_guid)))
			found_tables_set(&succession->left, found);
	}
	found_tables_release(tables);
	succession->asked_us = succession->held_us = 0;
	succession->has_seen_keys = true;
}

bool succession_weigh_keys(struct succession *succession, const struct fabric *fabric,
			   const uint32_t *ports, size_t count)
{
	succession_follow(succession);

	const struct policy *policy = tenancy_policy(succession->tenancy);

	if (policy->is_defined || policy->is_on_trial)
		note_tables(succession, fabric, ports, count);

	struct testimony testimony = hear_tables(succession);
	bool may_write = !must_hold(succession, testimony.differs);

	if (may_write)
		conclude(succession, fabric, testimony);
	return may_write;
}

/* Ending the doubt */

static void report_doubt(struct succession *succession)
{
	const struct record *record = &succession->keeper->record;
	const struct record_item *absent =
		record_sync_unheard(succession->sync, succession->doubted_us);

	if (succession->is_master && absent && record_doubt(record) == DOUBT_ABSENT_MANAGER)
		problems_raise(succession->mirror.problems, IN_DOUBT, 0,
			       "the manager on %s may have a newer record than ours, and the ports "
			       "hold other "
			       "P_Keys than ours gives. Until it is back, keys that they have lost "
			       "are withheld, "
			       "and tenants that we do not know are kept; `weftctl partition list` "
			       "shows them",
			       absent->text ?: "?");
	else
		problems_clear(succession->mirror.problems, IN_DOUBT, 0);
}

static void end_doubt_if_all_heard(struct succession *succession)
{
	struct record_keeper *keeper = succession->keeper;
	bool is_explained = !succession->sync->met_unversioned;

	succession->sync->met_unversioned = false;
	if (is_explained && record_sync_unheard(succession->sync, succession->doubted_us))
		return;
	if (is_explained)
		found_tables_release(&succession->left);
	if (record_doubt(&keeper->record) != DOUBT_ABSENT_MANAGER)
		return;

	struct record draft = record_keeper_begin(keeper);

	if (is_explained)
		record_drop_found(&draft, FOUND_ALL);
	else
		record_put(&draft,
			   &(struct record_item){ ITEM_DOUBT, .level = DOUBT_FOREIGN_MASTER });
	record_keeper_apply(keeper, &draft);
}

void succession_forget(struct succession *succession, uint64_t guid)
{
	struct record draft = record_keeper_begin(succession->keeper);

	if (record_doubt(&draft) == DOUBT_ABSENT_MANAGER)
		record_accept_found(&draft);
	record_remove(&draft, &(struct record_item){ ITEM_MANAGER, .guid = guid });
	record_keeper_apply(succession->keeper, &draft);
}

/* Each turn */

static enum tenancy_role role_of(const struct succession *succession,
				 const struct sweep_status *status)
{
	if (status->state == SM_MASTER)
		return TENANCY_MASTER;
	if (status->state == SM_DISCOVERING)
		return TENANCY_UNDECIDED;
	return record_sync_is_copy(succession->sync) || succession->mirror.is_from_old_release
		       ? TENANCY_COPY
		       : TENANCY_STANDBY;
}

void succession_follow(struct succession *succession)
{
	const struct sweep_status *status = sweep_status(succession->sweep);

	succession->keeper->own_guid = status->own_guid;
	if (succession->is_master != (status->state == SM_MASTER)) {
		succession->is_master = !succession->is_master;
		succession->has_seen_keys = false;
		guid_map_clear(&succession->own_lids);
		succession->elected_us = now(succession);
		succession->asked_us = succession->held_us = succession->doubted_us = 0;
		found_tables_release(&succession->unjudged);
		found_tables_release(&succession->left);
	}
	if (status->state == SM_STANDBY && succession->mirror.has_old_texts)
		follow_old_master(succession, status);
	if (status->state == SM_STANDBY ||
	    (status->own_guid && record_keeper_knows_others(succession->keeper)))
		tenancy_suspect_others(succession->tenancy);
	tenancy_set_role(succession->tenancy, role_of(succession, status));
	if (succession->is_master) {
		end_doubt_if_all_heard(succession);
		tenancy_follow(succession->tenancy);
		weigh_new_grants(succession);
	}
	report_doubt(succession);
}

uint64_t succession_run(struct succession *succession)
{
	const struct sweep_status *status = sweep_status(succession->sweep);
	const struct fabric *fabric = sweep_view(succession->sweep)->fabric;
	/* Just after a handover, our port still names us. */
	bool has_master = status->state == SM_STANDBY && fabric->own_port != NO_INDEX &&
			  status->master_lid != fabric->ports[fabric->own_port].found_lid;
	struct mad_address master =
		record_sync_address(succession->sync, has_master ? status->master_lid : 0);

	if (succession->held_us) {
		uint64_t ends_us = succession->held_us + HOLD_US;

		if (now(succession) < ends_us &&
		    record_sync_awaits(succession->sync, succession->asked_us,
				       !succession->asked_us))
			return ends_us;
		record_sync_excuse(succession->sync, succession->asked_us);
		succession->held_us = 0;
		sweep_request_steering(succession->sweep);
		return now(succession);
	}
	succession->mirror.is_unready = !status->fabric_suits_us;
	return mirror_run(&succession->mirror, &master, tenancy_config(succession->tenancy)->sa_key,
			  tenancy_policy(succession->tenancy));
}

/* Before an edit */

/* A first edit would replace another manager's partitions with an open default one. */
static int check_for_foreign_keys(struct succession *succession, struct error *err)
{
	const struct fabric *fabric = sweep_view(succession->sweep)->fabric;
	uint32_t first_unread = NO_INDEX;
	bool are_plain = true;
	size_t unread = 0;

	for (uint32_t port = fabric->port_count; port--;) {
		struct found_keys found;

		if (!fabric->ports[port].number || !fabric_is_live_end_port(fabric, port))
			continue;
		if (!found_keys_read(&found, fabric, sweep_recall(succession->sweep), port)) {
			unread++;
			first_unread = port;
		}
		are_plain &= found_keys_are_plain(&found);
		free(found.keys);
	}
	if (unread != succession->unread)
		succession->progress_us = now(succession);
	succession->unread = unread;
	if (unread && now(succession) < succession->progress_us + STALL_US)
		return -EAGAIN;
	if (unread)
		return error_set(err, -EBUSY,
				 "the P_Keys of %s cannot be read, and may be another manager's: "
				 "configure partitions in a file first",
				 port_label(fabric, first_unread).text);
	return are_plain
		       ? 0
		       : error_set(err, -EBUSY,
				   "ports hold P_Keys from another manager, which this would take "
				   "away: configure partitions in a file first");
}

int succession_check_ports(struct succession *succession, struct error *err)
{
	const struct policy *policy = tenancy_policy(succession->tenancy);

	/* What is granted now would look like a key that the last master had taken away. */
	if (succession->is_master && !succession->has_seen_keys &&
	    (policy->is_defined || policy->is_on_trial) &&
	    now(succession) < succession->elected_us + STALL_US)
		return -EAGAIN;
	if (policy->is_defined)
		return 0;
	if (!succession->is_in_office)
		return error_set(err, -EBUSY,
				 "the ports' P_Keys have not been read yet, and may be another "
				 "manager's: try again when the subnet is up");
	return check_for_foreign_keys(succession, err);
}
