#include "sa/sync/restore.h"

#include <sys/param.h>

#include "sa/internal.h"
#include "sa/pkey_checks.h"
#include "sa/sync/image_rows.h"
#include "sa/sync/rows.h"
#include "util/log.h"

struct restoration {
	struct sa_state *state;
	const struct view *view;
	uint64_t now_us;
	bool is_from_store;
	/* The groups that the policy lists, with their current parameters. */
	struct groups *listed;
	struct guid_map changed; /* The P_Keys of listed groups whose stored parameters differ. */
	bool is_complete; /* Every endpoint that is still there got all its registrations back. */
};

void sa_set_journal(struct sa *sa, struct journal *journal)
{
	struct sa_state *state = &sa->state;

	state->multicast.group_members.journal = journal;
	state->services.journal = journal;
	state->subscriptions.journal = journal;
}

void sa_write_all(struct sa *sa)
{
	state_write_rows(&sa->state, sa->state.services.journal, sa->io->now_us(sa->io), true);
}

/*
 * Returns the endpoint with that GUID, or NO_INDEX if it has left or restarted. A port that
 * restarted while no manager was running is not Active, since nobody has activated it.
 */
static uint32_t surviving_endpoint(const struct view *view, uint64_t guid)
{
	const struct fabric *fabric = view->fabric;
	uint32_t endpoint = fabric_endpoint_by_guid(fabric, guid);

	return fabric_is_in_service(fabric, fabric_port_behind(fabric, endpoint)) ? endpoint
										  : NO_INDEX;
}

/* Like surviving_endpoint(), but also NO_INDEX if `pkey` names a partition that it is not in. */
static uint32_t endpoint_in(struct restoration *restoration, uint64_t guid, uint16_t pkey)
{
	uint32_t endpoint = surviving_endpoint(restoration->view, guid);

	if (endpoint == NO_INDEX || !(pkey & ~PKEY_FULL) ||
	    partition_has_endpoint(restoration->view, pkey, endpoint))
		return endpoint;
	restoration->is_complete = false;
	return NO_INDEX;
}

static bool restore_alias(struct restoration *restoration, const struct row *row)
{
	struct aliases *aliases = restoration->state->alias_editor.aliases;
	const struct fabric *fabric = restoration->view->fabric;
	unsigned index;
	uint64_t alias;

	if (!row_get_alias(row, &index, &alias) || aliases_owner(aliases, alias) ||
	    fabric_has_guid(fabric, alias))
		return false;
	aliases_set(aliases, row->port_guid, index, alias);
	return true;
}

static bool mlid_index_takes(const struct groups *groups, const struct group *stored)
{
	uint32_t shared_mlid_index =
		stored->shared ? groups_shared_mlid_index(groups, stored->params.pkey) : NO_INDEX;

	return shared_mlid_index == NO_INDEX ? !groups->by_mlid[stored->mlid_index]
					     : shared_mlid_index == stored->mlid_index;
}

static bool has_changed(const struct restoration *restoration, uint16_t pkey)
{
	return guid_map_get(&restoration->changed, pkey | PKEY_FULL) != NO_INDEX;
}

/*
 * The group is marked permanent until the policy is applied, so that it survives while its members
 * are restored in any order.
 */
static bool restore_group(struct restoration *restoration, const struct row *row)
{
	struct group_members *group_members = &restoration->state->multicast.group_members;
	struct group stored = { 0 }, *group;

	if (!row_get_group(row, &stored) ||
	    groups_find(group_members->groups, stored.params.mgid) ||
	    !mlid_index_takes(group_members->groups, &stored) ||
	    group_members->groups->count >= MAX_GROUPS ||
	    stored.mlid_index >= restoration->state->multicast.mlid_count ||
	    (has_changed(restoration, stored.params.pkey) &&
	     !groups_find(restoration->listed, stored.params.mgid)))
		return false;

	uint32_t creator = endpoint_in(restoration, stored.creator_guid, stored.params.pkey);

	if (creator == NO_INDEX || has_changed(restoration, stored.params.pkey))
		group = group_members_add(group_members, &stored.params, stored.mlid_index,
					  stored.shared);
	else
		group = group_members_create(group_members, restoration->view, creator,
					     &stored.params, stored.mlid_index, stored.shared);
	group->permanent = true;
	return true;
}

static bool restore_member(struct restoration *restoration, const struct row *row)
{
	struct sa_state *state = restoration->state;
	struct group_member member;

	if (!row_get_member(row, &member))
		return false;

	struct group *group = groups_find(state->multicast.group_members.groups, row->name);

	if (!group || has_changed(restoration, group->params.pkey) ||
	    group_find_member(group, member.guid) ||
	    (member.guid != member.port_guid &&
	     aliases_owner(state->alias_editor.aliases, member.guid) != member.port_guid))
		return false;

	uint32_t endpoint = endpoint_in(restoration, member.port_guid, group->params.pkey);

	if (endpoint != NO_INDEX)
		group_members_set(&state->multicast.group_members, restoration->view, endpoint,
				  group, member);
	return endpoint != NO_INDEX;
}

static bool restore_service(struct restoration *restoration, const struct row *row)
{
	uint8_t record[SERVICE_RECORD_SIZE];

	if (!row_get_service(row, record))
		return false;

	uint32_t endpoint = endpoint_in(restoration, row->port_guid,
					sa_field_get(&service_layout, record, SERVICE_PKEY));

	return endpoint != NO_INDEX &&
	       service_table_add(&restoration->state->services,
				 owner_of(restoration->view->fabric, endpoint), record,
				 restoration->now_us);
}

static bool restore_subscription(struct restoration *restoration, const struct row *row)
{
	uint32_t endpoint = surviving_endpoint(restoration->view, row->port_guid);
	struct subscriber subscriber = { 0 };

	if (endpoint == NO_INDEX || !row_get_subscription(row, &subscriber) ||
	    view_endpoint_by_lid(restoration->view, subscriber.address.lid) != endpoint)
		return false;

	struct subscription *subscription = subscriptions_add(
		&restoration->state->subscriptions, owner_of(restoration->view->fabric, endpoint),
		row->value, &subscriber);

	/*
	 * A stored row is keyed by its Enum, so keep that. Another master's Enums may be anything.
	 */
	if (subscription && restoration->is_from_store)
		memcpy(subscription->record, row->value, INFORM_RECORD_SIZE);
	return subscription;
}

static bool restore_row(struct restoration *restoration, const struct row *row)
{
	switch (row->kind) {
	case ROW_ALIAS:
		return restore_alias(restoration, row);
	case ROW_GROUP:
		return restore_group(restoration, row);
	case ROW_MEMBER:
		return restore_member(restoration, row);
	case ROW_SERVICE:
		return restore_service(restoration, row);
	case ROW_SUBSCRIPTION:
		return restore_subscription(restoration, row);
	default:
		return false;
	}
}

/*
 * Moves the policy's groups aside. They were given MLIDs at start-up, before the store told us
 * which MLIDs the hosts are using.
 */
static void withdraw_listed(struct restoration *restoration)
{
	struct group_members *group_members = &restoration->state->multicast.group_members;

	while (group_members->groups->mlid_index_end) {
		struct group *group =
			group_members->groups->by_mlid[group_members->groups->mlid_index_end - 1];

		groups_add(restoration->listed, &group->params, group->mlid_index);
		group_members_remove(group_members, group);
	}
}

/*
 * Finds the partitions in which a listed group's parameters have changed. Restarting weftd is how
 * an administrator forces such a change on the members. The partition's other groups copied the old
 * parameters, so all its hosts must join again.
 */
static void find_changes(struct restoration *restoration, const struct journal *rows)
{
	struct group stored = { 0 };
	struct row row;

	for (size_t at = 0; journal_next(rows, &at, &row);) {
		if (row.kind != ROW_GROUP || !row_get_group(&row, &stored))
			continue;

		const struct group *listed = groups_find(restoration->listed, stored.params.mgid);

		if (listed && members_would_notice(&listed->params, &stored.params)) {
			guid_map_set(&restoration->changed, stored.params.pkey | PKEY_FULL, 0);
			restoration->is_complete = false;
		}
	}
}

/* Returns how many rows were restored. The rest are deleted through the journal. */
static size_t restore_rows(struct sa *sa, struct restoration *restoration,
			   const struct journal *rows, size_t *dropped)
{
	struct journal *journal = sa->state.services.journal;
	size_t kept = 0;
	struct row row;

	sa_set_journal(sa, NULL);
	for (size_t at = 0; journal_next(rows, &at, &row);) {
		if (restore_row(restoration, &row)) {
			kept++;
			continue;
		}
		++*dropped;
		row.value_size = 0;
		journal_add(journal, &row);
	}
	sa_set_journal(sa, journal);
	return kept;
}

bool sa_restore(struct sa *sa, const struct journal *rows)
{
	struct restoration restoration = { &sa->state, sa->view,	sa->io->now_us(sa->io),
					   true,       groups_create(), .is_complete = true };
	struct journal *journal = sa->state.services.journal;
	size_t dropped = 0;

	sa_set_journal(sa, NULL);
	withdraw_listed(&restoration);
	sa_set_journal(sa, journal);
	find_changes(&restoration, rows);

	size_t kept = restore_rows(sa, &restoration, rows, &dropped);

	state_configure(&sa->state, sa->policy, sa->config);
	groups_destroy(restoration.listed);
	guid_map_clear(&restoration.changed);
	log_info("restored %zu SA records from the store, and dropped %zu that have ended", kept,
		 dropped);
	return restoration.is_complete;
}

void sa_inherit(struct sa *sa, const struct master_tables *copy)
{
	struct restoration restoration = { &sa->state, sa->view, .now_us = sa->io->now_us(sa->io) };
	size_t dropped = 0, memberships = 0;

	state_clear(&sa->state);

	struct journal rows = image_rows(copy, sa->view, sa->config,
					 &sa->state.multicast.former_mlids, restoration.now_us);

	restore_rows(sa, &restoration, &rows, &dropped);
	journal_release(&rows);
	state_configure(&sa->state, sa->policy, sa->config);
	for (uint32_t mlid_index = 0; mlid_index < sa->groups->mlid_index_end; mlid_index++)
		for (const struct group *at = sa->groups->by_mlid[mlid_index]; at;
		     at = at->next_on_mlid)
			memberships += at->member_count;
	log_info("inherited %u groups, %zu memberships, %zu services, %zu subscriptions",
		 sa->groups->count, memberships, sa->state.services.table.count,
		 sa->state.subscriptions.table.count);
}
