#include "daemon/succession.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/record_upgrade.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "sa/restore.h"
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

static void forget_left_keys(struct succession *succession)
{
	while (succession->left_count)
		free(succession->left[--succession->left_count].keys);
	guid_map_clear(&succession->left_by_guid);
}

void succession_release(struct succession *succession)
{
	mirror_reset(&succession->mirror);
	forget_left_keys(succession);
	free(succession->left);
	record_release(&succession->weighed);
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

void succession_publish(struct succession *succession, const struct view *view)
{
	bool was_in_office = succession->is_in_office;

	succession->is_in_office = view->plan;
	if (was_in_office || !view->plan)
		return;
	succession->progress_us = now(succession);
	if (succession->mirror.has_copy)
		sa_inherit(succession->sa, &succession->mirror.copy);
	mirror_reset(&succession->mirror);
}

/* Whose word a port bears */

enum last_master { MASTER_US, MASTER_KNOWN, MASTER_FOREIGN };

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

static enum last_master master_at_lid(const struct succession *succession,
				      const struct fabric *fabric, uint32_t lid)
{
	uint64_t guid = guid_at_lid(succession, fabric, lid);

	if (!lid || lid == fabric->ports[fabric->own_port].lid ||
	    guid == succession->keeper->own_guid)
		return MASTER_US;
	return record_get(&succession->keeper->record,
			  &(struct record_item){ ITEM_MANAGER, .guid = guid })
		       ? MASTER_KNOWN
		       : MASTER_FOREIGN;
}

/* The tables that the sweep has just read. */
struct key_reading {
	struct found_keys *ports;
	size_t count;
	struct guid_map masters; /* enum last_master by LID. */
	enum last_master strangest; /* That any witness names. */
	bool differs; /* Some witness's does, from the policy. */
};

static enum last_master last_master_of(const struct succession *succession,
				       struct key_reading *reading, const struct fabric *fabric,
				       uint32_t port)
{
	const struct recall *recall = sweep_recall(succession->sweep);
	uint8_t info[SMP_DATA_SIZE];

	if (!recall->get(recall, port, UMAD_SM_ATTR_PORT_INFO, 0, info))
		return MASTER_US;

	uint32_t lid = field_get(info, IB_PORT_SMLID_F);

	if (guid_map_get(&reading->masters, lid) == NO_INDEX)
		guid_map_set(&reading->masters, lid, master_at_lid(succession, fabric, lid));
	return guid_map_get(&reading->masters, lid);
}

/* A table as after a power cut is a decision only if a manager with our record left it so. */
static void hear_port(const struct succession *succession, struct key_reading *reading,
		      const struct fabric *fabric, uint32_t port, enum last_master master)
{
	struct found_keys *found = &reading->ports[reading->count];

	if (!found_keys_read(found, fabric, sweep_recall(succession->sweep), port))
		return;
	reading->count++;
	found->names_another = master != MASTER_US;
	found->is_witness =
		!found_keys_are_plain(found) || (found->is_active && master == MASTER_KNOWN);
	if (!found->is_witness)
		return;
	reading->strangest = MAX(reading->strangest, master);
	reading->differs =
		reading->differs || found_keys_differ(found, tenancy_policy(succession->tenancy));
}

/* Our own port was given our LID before its keys were read, so it goes by the others. */
static struct key_reading read_ports(const struct succession *succession,
				     const struct fabric *fabric, const uint32_t *ports,
				     size_t count)
{
	struct key_reading reading = { .ports = xcalloc(count, sizeof(*reading.ports)) };
	bool has_own = false;

	for (size_t i = 0; i < count; i++) {
		if (ports[i] == fabric->own_port)
			has_own = true;
		else
			hear_port(succession, &reading, fabric, ports[i],
				  last_master_of(succession, &reading, fabric, ports[i]));
	}
	if (has_own)
		hear_port(succession, &reading, fabric, fabric->own_port, reading.strangest);
	guid_map_clear(&reading.masters);
	return reading;
}

/* Letting the ports stand in */

/* `witnesses`, and then every other table that is known, for the caller to free from there on. */
static struct found_keys *add_bystanders(const struct succession *succession,
					 const struct fabric *fabric,
					 const struct found_keys *witnesses, size_t *count)
{
	struct found_keys *all = xcalloc(*count + fabric->port_count, sizeof(*all));
	struct guid_map listed = { 0 };

	for (size_t i = 0; i < *count; i++) {
		all[i] = witnesses[i];
		guid_map_set(&listed, witnesses[i].subject.port_guid, i);
	}
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].number && fabric_is_live_end_port(fabric, port) &&
		    guid_map_get(&listed, fabric->ports[port].guid) == NO_INDEX)
			*count += found_keys_read(&all[*count], fabric,
						  sweep_recall(succession->sweep), port);
	guid_map_clear(&listed);
	return all;
}

static void inherit(struct succession *succession, const struct fabric *fabric,
		    struct inheritance inheritance, const struct found_keys *witnesses,
		    size_t count)
{
	size_t all_count = count;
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
	while (all_count > count)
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

/* Takes the keys over. */
static void keep_left_keys(struct succession *succession, struct found_keys *found)
{
	uint32_t at = guid_map_get(&succession->left_by_guid, found->subject.port_guid);

	if (at == NO_INDEX) {
		at = succession->left_count++;
		GROW(succession->left, succession->left_capacity, succession->left_count);
		guid_map_set(&succession->left_by_guid, found->subject.port_guid, at);
	} else {
		free(succession->left[at].keys);
	}
	succession->left[at] = *found;
	found->keys = NULL;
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
	if (succession->left_count && tenancy_policy(succession->tenancy)->is_defined)
		inherit(succession, sweep_view(succession->sweep)->fabric,
			(struct inheritance){ .doubt = DOUBT_ABSENT_MANAGER,
					      .is_certain = is_weighed_grant },
			succession->left, succession->left_count);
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
		     struct key_reading *reading)
{
	bool is_one_absent = record_sync_unheard(succession->sync, succession->asked_us);
	enum doubt doubt = reading->strangest == MASTER_FOREIGN ? DOUBT_FOREIGN_MASTER
			   : is_one_absent			? DOUBT_ABSENT_MANAGER
								: DOUBT_NONE;

	if (doubt && reading->differs) {
		succession->doubted_us = succession->asked_us;
		inherit(succession, fabric,
			(struct inheritance){ .doubt = doubt, .is_certain = is_private_grant },
			reading->ports, reading->count);
	}
	for (size_t i = 0; is_one_absent && i < reading->count; i++)
		if (reading->ports[i].is_witness)
			keep_left_keys(succession, &reading->ports[i]);
	succession->asked_us = succession->held_us = 0;
	succession->has_seen_keys = true;
}

bool succession_weigh_keys(struct succession *succession, const struct fabric *fabric,
			   const uint32_t *ports, size_t count)
{
	succession_follow(succession);

	const struct policy *policy = tenancy_policy(succession->tenancy);
	struct key_reading reading = read_ports(
		succession, fabric, ports, policy->is_defined || policy->is_on_trial ? count : 0);
	bool may_write = !must_hold(succession, reading.differs);

	if (may_write)
		conclude(succession, fabric, &reading);
	while (reading.count)
		free(reading.ports[--reading.count].keys);
	free(reading.ports);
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
		forget_left_keys(succession);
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
		succession->elected_us = now(succession);
		succession->asked_us = succession->held_us = succession->doubted_us = 0;
		forget_left_keys(succession);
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
	struct mad_address master = record_sync_address(
		succession->sync, status->state == SM_STANDBY ? status->master_lid : 0);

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
