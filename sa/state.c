#include "sa/state.h"

#include <sys/param.h>

void state_init(struct sa_state *state, struct sm_io *io, struct groups *groups,
		struct aliases *aliases, struct problems *problems)
{
	struct group_members *group_members = &state->multicast.group_members;

	*state = (struct sa_state){
		.multicast = { .group_members = { .groups = groups, .notices = &state->notices },
			       .refusals = { .problems = problems } },
		.policy_groups = { .group_members = group_members, .problems = problems },
		.subscriptions = { .notices = &state->notices },
		.alias_editor = { aliases, group_members, &state->services, &state->notices },
		.reports = { .io = io,
			     .subscriptions = &state->subscriptions,
			     .due_us = NO_DEADLINE },
	};
}

void state_release(struct sa_state *state)
{
	multicast_release(&state->multicast);
	policy_groups_release(&state->policy_groups);
	owned_table_release(&state->services.table);
	owned_table_release(&state->subscriptions.table);
	notices_release(&state->notices);
	view_put(state->view);
}

static void write_groups(struct journal *journal, const struct groups *groups)
{
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++) {
		for (const struct group *group = groups->by_mlid[mlid_index]; group;
		     group = group->next_on_mlid) {
			row_put_group(journal, group, true);
			for (uint32_t i = 0; i < group->member_count; i++)
				row_put_member(journal, group, &group->members[i]);
		}
	}
}

void state_write_rows(const struct sa_state *state, struct journal *journal, uint64_t now_us,
		      bool shows_keys)
{
	const struct aliases *aliases = state->alias_editor.aliases;

	for (const struct port_aliases *endpoint = aliases->ports;
	     endpoint && endpoint < aliases->ports + aliases->count; endpoint++)
		for (uint32_t index = 1; index < endpoint->count; index++)
			if (endpoint->guids[index])
				row_put_alias(journal, endpoint->port_guid, index,
					      endpoint->guids[index]);
	write_groups(journal, state->multicast.group_members.groups);
	for (size_t i = 0; i < state->services.table.count; i++) {
		const struct owned_entry *service = state->services.table.all[i];
		uint8_t record[SERVICE_RECORD_SIZE];

		registration_copy((const struct registration *)service, now_us, record);
		if (!shows_keys)
			memset(record + sa_field_at(&service_layout, SERVICE_KEY), 0,
			       SERVICE_KEY_SIZE);
		row_put_service(journal, service->owner.guid, record, true);
	}
	for (size_t i = 0; i < state->subscriptions.table.count; i++) {
		const struct subscription *at = subscription_at(&state->subscriptions, i);

		row_put_subscription(journal, at->entry.owner.guid, at->record, &at->subscriber);
	}
}

void state_clear(struct sa_state *state)
{
	struct groups *groups = state->multicast.group_members.groups;
	struct aliases *aliases = state->alias_editor.aliases;

	while (state->subscriptions.table.count)
		subscriptions_remove(&state->subscriptions,
				     subscription_at(&state->subscriptions,
						     state->subscriptions.table.count - 1));
	while (state->services.table.count)
		service_table_remove(&state->services,
				     (struct registration *)state->services.table.all[0]);
	guid_map_clear(&state->multicast.former_mlids);
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		while (groups->by_mlid[mlid_index])
			group_members_remove(&state->multicast.group_members,
					     groups->by_mlid[mlid_index]);
	for (size_t i = 0; i < aliases->count; i++)
		for (uint32_t index = 1; index < aliases->ports[i].count; index++)
			if (aliases->ports[i].guids[index])
				aliases_set(aliases, aliases->ports[i].port_guid, index, 0);
}

void state_configure(struct sa_state *state, const struct policy *policy,
		     const struct config *config)
{
	state->notices.subnet_prefix = config->subnet_prefix;
	state->multicast.common = (struct common_capacity){ 0 };
	state->multicast.refusals.is_stale = true;
	policy_groups_settle(&state->policy_groups, policy, config);
}

void state_settle(struct sa_state *state, const struct policy *policy, const struct config *config)
{
	if (state->policy_groups.unsettled_count &&
	    state->multicast.group_members.has_emptied_group)
		policy_groups_settle(&state->policy_groups, policy, config);
}

/* Subscribers connect to an endpoint as soon as they hear of it, so its port must be Active. */
static bool is_in_service(const struct view *view, uint32_t endpoint)
{
	return view_has_endpoint(view, endpoint) &&
	       fabric_is_in_service(view->fabric, fabric_port_behind(view->fabric, endpoint));
}

static void announce(struct sa_state *state, uint16_t trap_number, const struct view *view,
		     uint32_t endpoint)
{
	uint64_t guid = view->fabric->endpoints[endpoint].guid;
	const struct port_aliases *aliases = aliases_of(state->alias_editor.aliases, guid);

	notices_add_endpoint(&state->notices, trap_number, view, endpoint, guid);
	for (uint32_t i = 1; aliases && i < aliases->count; i++)
		if (aliases->guids[i])
			notices_add_endpoint(&state->notices, trap_number, view, endpoint,
					     aliases->guids[i]);
}

static void follow_endpoint(struct sa_state *state, const struct view *view, uint32_t endpoint)
{
	const struct view *old = state->view;
	bool was = old && is_in_service(old, endpoint), is = is_in_service(view, endpoint);

	if (was && is) {
		struct owner owner = owner_of(old->fabric, endpoint);

		if (owner_lasts(&owner, view->fabric))
			return;
	}
	if (was)
		announce(state, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, old, endpoint);
	if (is && old)
		announce(state, UMAD_SM_GID_IN_SERVICE_TRAP, view, endpoint);
}

/* An alias GUID gives way to a node or port that arrives with the same GUID. */
static void revoke_clashing_aliases(struct sa_state *state, const struct view *view)
{
	const struct fabric *fabric = view->fabric;

	for (uint32_t endpoint = 0;
	     state->alias_editor.aliases->count && endpoint < fabric->endpoint_count; endpoint++) {
		if (!fabric->endpoints[endpoint].guid ||
		    (state->view && is_in_service(state->view, endpoint)))
			continue;
		alias_revoke(&state->alias_editor, view, fabric->endpoints[endpoint].guid);
		alias_revoke(&state->alias_editor, view,
			     fabric_node_of(fabric, fabric_port_behind(fabric, endpoint))->guid);
	}
}

void state_follow(struct sa_state *state, struct view *view)
{
	const struct fabric *fabric = view->fabric;

	state->multicast.common = (struct common_capacity){ 0 };
	state->multicast.mlid_count = fabric_mlid_capacity(fabric);
	if (fabric->own_port != NO_INDEX) {
		state->notices.own_guid = fabric_guid_of(fabric, fabric->own_port);
		/* Keep the old LID while our port is renumbered, since the view then shows 0. */
		state->notices.own_lid =
			fabric_lid_of(fabric, fabric->own_port) ?: state->notices.own_lid;
	}
	subscriptions_prune(&state->subscriptions, view);
	revoke_clashing_aliases(state, view);
	for (uint32_t endpoint = 0;
	     state->subscriptions.table.count && endpoint < fabric->endpoint_count; endpoint++)
		follow_endpoint(state, view, endpoint);
	group_members_prune(&state->multicast.group_members, view);
	refusals_prune(&state->multicast.refusals, view);
	service_table_prune(&state->services, view);
	view_put(state->view);
	state->view = view_get(view);
}

uint64_t state_run(struct sa_state *state)
{
	struct sm_io *io = state->reports.io;
	uint64_t expiry_us = service_table_expire(&state->services, io->now_us(io));
	uint64_t report_us = reports_run(&state->reports, state->view);

	return MIN(expiry_us, report_us);
}
