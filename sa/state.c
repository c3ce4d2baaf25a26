#include "sa/state.h"

#include <sys/param.h>

void state_init(struct sa_state *state, struct sm_io *io, struct groups *groups,
		struct aliases *aliases, struct problems *problems)
{
	struct roster *roster = &state->multicast.roster;

	*state = (struct sa_state){
		.multicast = { .roster = { .groups = groups, .notices = &state->notices },
			       .refusals = { .problems = problems } },
		.policy_groups = { .roster = roster, .problems = problems },
		.subscriptions = { .notices = &state->notices },
		.alias_editor = { aliases, roster, &state->registry, &state->notices },
		.reports = { .io = io,
			     .subscriptions = &state->subscriptions,
			     .due_us = NO_DEADLINE },
	};
}

void state_release(struct sa_state *state)
{
	multicast_release(&state->multicast);
	policy_groups_release(&state->policy_groups);
	holdings_release(&state->registry.table);
	holdings_release(&state->subscriptions.table);
	notices_release(&state->notices);
	view_put(state->view);
}

void state_configure(struct sa_state *state, const struct policy *policy,
		     const struct config *config)
{
	state->notices.subnet_prefix = config->subnet_prefix;
	state->multicast.common = (struct common_ground){ 0 };
	policy_groups_settle(&state->policy_groups, policy, config);
}

void state_settle(struct sa_state *state, const struct policy *policy, const struct config *config)
{
	if (state->policy_groups.unsettled_count && state->multicast.roster.vacated)
		policy_groups_settle(&state->policy_groups, policy, config);
}

/* Subscribers turn to a port at once, so it must be Active as well as routed. */
static bool is_in_service(const struct view *view, uint32_t port)
{
	const struct fabric *fabric = view->fabric;

	return port < fabric->port_count &&
	       view_port_by_lid(view, fabric->ports[port].lid) == port &&
	       (fabric->ports[port].state == PORT_ACTIVE || !fabric->ports[port].number);
}

static void announce(struct sa_state *state, uint16_t trap_number, const struct view *view,
		     uint32_t port)
{
	uint64_t guid = view->fabric->ports[port].guid;
	const struct port_aliases *aliases = aliases_of(state->alias_editor.aliases, guid);

	notices_add_port(&state->notices, trap_number, view, port, guid);
	for (uint32_t i = 1; aliases && i < aliases->count; i++)
		if (aliases->guids[i])
			notices_add_port(&state->notices, trap_number, view, port,
					 aliases->guids[i]);
}

static void follow_port(struct sa_state *state, const struct view *view, uint32_t port)
{
	const struct view *old = state->view;
	bool was = old && is_in_service(old, port), is = is_in_service(view, port);

	if (was && is) {
		struct tenure tenure = tenure_of(old->fabric, port);

		if (tenure_lasts(&tenure, view->fabric))
			return;
	}
	if (was)
		announce(state, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, old, port);
	if (is && old)
		announce(state, UMAD_SM_GID_IN_SERVICE_TRAP, view, port);
}

/* Hardware that arrives has the better right to its GUIDs. */
static void revoke_clashing_aliases(struct sa_state *state, const struct view *view)
{
	const struct fabric *fabric = view->fabric;

	for (uint32_t port = 0; state->alias_editor.aliases->count && port < fabric->port_count;
	     port++) {
		if (!fabric->ports[port].guid || (state->view && is_in_service(state->view, port)))
			continue;
		alias_revoke(&state->alias_editor, view, fabric->ports[port].guid);
		alias_revoke(&state->alias_editor, view, fabric_node_of(fabric, port)->guid);
	}
}

void state_follow(struct sa_state *state, struct view *view)
{
	const struct fabric *fabric = view->fabric;

	state->multicast.common = (struct common_ground){ 0 };
	state->multicast.slot_count = fabric_mlid_capacity(fabric);
	if (fabric->own_port != NO_INDEX) {
		state->notices.own_guid = fabric->ports[fabric->own_port].guid;
		state->notices.own_lid = fabric->ports[fabric->own_port].lid;
	}
	subscriptions_prune(&state->subscriptions, view);
	revoke_clashing_aliases(state, view);
	for (uint32_t port = 0; state->subscriptions.table.count && port < fabric->port_count;
	     port++)
		follow_port(state, view, port);
	roster_prune(&state->multicast.roster, view);
	refusals_prune(&state->multicast.refusals, view);
	registry_prune(&state->registry, view);
	view_put(state->view);
	state->view = view_get(view);
}

uint64_t state_run(struct sa_state *state)
{
	struct sm_io *io = state->reports.io;
	uint64_t expiry_us = registry_expire(&state->registry, io->now_us(io));
	uint64_t report_us = reports_run(&state->reports, state->view);

	return MIN(expiry_us, report_us);
}
