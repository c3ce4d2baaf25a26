#include "sa/restore.h"

#include <sys/param.h>

#include "sa/internal.h"
#include "sa/partitions.h"
#include "sa/rows.h"
#include "util/log.h"

struct restoration {
	struct sa_state *state;
	const struct view *view;
	uint64_t now_us;
	struct groups *listed; /* The policy's groups, as it wants them now. */
	struct guid_map changed; /* The P_Keys of those that hosts know otherwise. */
	bool is_complete; /* No port that is still there has lost what it believes it has. */
};

void sa_set_journal(struct sa *sa, struct journal *journal)
{
	struct sa_state *state = &sa->state;

	state->multicast.roster.journal = journal;
	state->registry.journal = journal;
	state->subscriptions.journal = journal;
}

static void write_groups(struct journal *journal, const struct groups *groups)
{
	for (uint32_t slot = 0; slot < groups->slot_end; slot++) {
		for (const struct group *group = groups->slots[slot]; group;
		     group = group->next_in_slot) {
			row_put_group(journal, group, true);
			for (uint32_t i = 0; i < group->member_count; i++)
				row_put_member(journal, group, &group->members[i]);
		}
	}
}

static void write_service(struct journal *journal, const struct registration *registration,
			  uint64_t now_us)
{
	uint8_t record[SERVICE_RECORD_SIZE];

	registration_copy(registration, now_us, record);
	row_put_service(journal, registration->holding.owner.guid, record, true);
}

void sa_write_all(struct sa *sa)
{
	const struct sa_state *state = &sa->state;
	struct journal *journal = state->registry.journal;

	for (size_t i = 0; i < sa->aliases->count; i++) {
		const struct port_aliases *port = &sa->aliases->ports[i];

		for (uint32_t index = 1; index < port->count; index++)
			if (port->guids[index])
				row_put_alias(journal, port->port_guid, index, port->guids[index]);
	}
	write_groups(journal, sa->groups);
	for (size_t i = 0; i < state->registry.table.count; i++)
		write_service(journal, (const struct registration *)state->registry.table.all[i],
			      sa->io->now_us(sa->io));
	for (size_t i = 0; i < state->subscriptions.table.count; i++) {
		const struct subscription *at = subscription_at(&state->subscriptions, i);

		row_put_subscription(journal, at->holding.owner.guid, at->record, &at->address,
				     at->trusted);
	}
}

/* NO_INDEX if the port is gone, or has restarted: only a manager makes it Active again. */
static uint32_t surviving_port(const struct view *view, uint64_t guid)
{
	const struct fabric *fabric = view->fabric;
	uint32_t port = fabric_port_by_guid(fabric, guid);

	return fabric_is_in_service(fabric, port) ? port : NO_INDEX;
}

/* The same, and NO_INDEX too unless it is in that partition, if one is named. */
static uint32_t port_in(struct restoration *restoration, uint64_t guid, uint16_t pkey)
{
	uint32_t port = surviving_port(restoration->view, guid);

	if (port == NO_INDEX || !(pkey & ~PKEY_FULL) ||
	    partition_has_port(restoration->view, pkey, port))
		return port;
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

static bool slot_takes(const struct groups *groups, const struct group *stored)
{
	uint32_t shared_slot =
		stored->shared ? groups_shared_slot(groups, stored->params.pkey) : NO_INDEX;

	return shared_slot == NO_INDEX ? !groups->slots[stored->slot] : shared_slot == stored->slot;
}

static bool has_changed(const struct restoration *restoration, uint16_t pkey)
{
	return guid_map_get(&restoration->changed, pkey | PKEY_FULL) != NO_INDEX;
}

/* Each is permanent until the policy is applied, so that members may come in any order. */
static bool restore_group(struct restoration *restoration, const struct row *row)
{
	struct roster *roster = &restoration->state->multicast.roster;
	struct group stored = { 0 }, *group;

	if (!row_get_group(row, &stored) || groups_find(roster->groups, stored.params.mgid) ||
	    !slot_takes(roster->groups, &stored) ||
	    (has_changed(restoration, stored.params.pkey) &&
	     !groups_find(restoration->listed, stored.params.mgid)))
		return false;

	uint32_t creator = port_in(restoration, stored.creator_guid, stored.params.pkey);

	if (creator == NO_INDEX || has_changed(restoration, stored.params.pkey))
		group = roster_add(roster, &stored.params, stored.slot, stored.shared);
	else
		group = roster_create(roster, restoration->view, creator, &stored.params,
				      stored.slot, stored.shared);
	group->permanent = true;
	return true;
}

static bool restore_member(struct restoration *restoration, const struct row *row)
{
	struct sa_state *state = restoration->state;
	struct group_member member;

	if (!row_get_member(row, &member))
		return false;

	struct group *group = groups_find(state->multicast.roster.groups, row->name);

	if (!group || has_changed(restoration, group->params.pkey) ||
	    group_find_member(group, member.guid) ||
	    (member.guid != member.port_guid &&
	     aliases_owner(state->alias_editor.aliases, member.guid) != member.port_guid))
		return false;

	uint32_t port = port_in(restoration, member.port_guid, group->params.pkey);

	if (port != NO_INDEX)
		roster_set(&state->multicast.roster, restoration->view, port, group, member);
	return port != NO_INDEX;
}

static bool restore_service(struct restoration *restoration, const struct row *row)
{
	uint8_t record[SERVICE_RECORD_SIZE];

	if (!row_get_service(row, record))
		return false;

	uint32_t port = port_in(restoration, row->port_guid,
				sa_field_get(&service_layout, record, SERVICE_PKEY));

	return port != NO_INDEX && registry_add(&restoration->state->registry,
						tenure_of(restoration->view->fabric, port), record,
						restoration->now_us);
}

static bool restore_subscription(struct restoration *restoration, const struct row *row)
{
	uint32_t port = surviving_port(restoration->view, row->port_guid);
	struct mad_address address = { 0 };
	bool trusted;

	if (port == NO_INDEX || !row_get_subscription(row, &address, &trusted) ||
	    view_port_by_lid(restoration->view, address.lid) != port)
		return false;

	struct subscription *subscription = subscriptions_add(
		&restoration->state->subscriptions, tenure_of(restoration->view->fabric, port),
		row->value, &address, trusted);

	/* Its row is known by the Enum that it had. */
	if (subscription)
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

/* They took their MLIDs before we knew which hosts are using. */
static void withdraw_listed(struct restoration *restoration)
{
	struct roster *roster = &restoration->state->multicast.roster;

	while (roster->groups->slot_end) {
		struct group *group = roster->groups->slots[roster->groups->slot_end - 1];

		groups_add(restoration->listed, &group->params, group->slot);
		roster_remove(roster, group);
	}
}

/*
 * A restart is how a change to a listed group is forced on its members. The partition's other
 * groups took their parameters from it, so its hosts start over.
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

bool sa_restore(struct sa *sa, const struct journal *rows)
{
	struct restoration restoration = { &sa->state, sa->view, sa->io->now_us(sa->io),
					   groups_create(), .is_complete = true };
	struct journal *journal = sa->state.registry.journal;
	size_t kept = 0, dropped = 0;
	struct row row;

	sa_set_journal(sa, NULL);
	withdraw_listed(&restoration);
	find_changes(&restoration, rows);
	for (size_t at = 0; journal_next(rows, &at, &row);) {
		if (restore_row(&restoration, &row)) {
			kept++;
			continue;
		}
		dropped++;
		row.value_size = 0;
		journal_add(journal, &row);
	}
	sa_set_journal(sa, journal);
	state_configure(&sa->state, sa->policy, sa->config);
	groups_destroy(restoration.listed);
	guid_map_clear(&restoration.changed);
	log_info("restored %zu SA records from the store, and dropped %zu that have ended", kept,
		 dropped);
	return restoration.is_complete;
}
