#include "sweep/publish.h"

#include "fabric/node_name_map.h"
#include "util/alloc.h"

/*
 * The SA forgets a port that a routed view lacks, so that port needs ClientReregister when it
 * returns.
 */
static void note_forgotten_hosts(struct survey *survey, const struct fabric *fabric)
{
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!fabric_is_end_port(fabric, port) || fabric_is_live_end_port(fabric, port))
			continue;
		survey->ports[port].writes.needs_reregister = true;
		survey->ports[port].writes.checked = false;
	}
}

/* Adds what the switches that lack the view's plan hold instead. That plan is the round's. */
static struct view *with_held_lfts(const struct program *program, struct view *view)
{
	if (!view->plan)
		return view;
	for (uint32_t sw = program_find_lagging(program, 0); sw != NO_INDEX;
	     sw = program_find_lagging(program, sw + 1)) {
		view->held = view->held ?: xcalloc(view->plan->switch_count, sizeof(*view->held));
		view->held[sw] = lft_shadow_held(&program->shadow, sw, view->plan->lft[sw]);
	}
	return view;
}

/* Takes `view` over, which nobody else may have seen yet. */
static void publish(struct sweep *sweep, struct view *view)
{
	if (view->plan)
		note_forgotten_hosts(&sweep->survey, view->fabric);
	view->pkey_tables = pkey_tables_get(pkeys_pkey_tables(&sweep->program.pkeys));
	view_put(sweep->view);
	sweep->view = view;
	sweep->context.published(sweep->context.listener, view);
}

/*
 * Whether an Active port is about to get another LID. It still answers to the old one, so the SA
 * must give out neither LID until the new one is written.
 */
static bool is_being_renumbered(const struct fabric *fabric, uint32_t index)
{
	const struct endpoint *endpoint = &fabric->endpoints[index];

	return endpoint->lid && endpoint->found_lid && endpoint->found_lid != endpoint->lid &&
	       fabric->ports[endpoint->port].state == PORT_ACTIVE;
}

void publish_survey(struct sweep *sweep, struct plan *plan)
{
	struct fabric *fabric =
		plan ? admission_snapshot(&sweep->survey) : fabric_copy(sweep->survey.fabric);

	for (uint32_t endpoint = 0; plan && endpoint < fabric->endpoint_count; endpoint++)
		if (is_being_renumbered(fabric, endpoint))
			fabric->endpoints[endpoint].lid = 0;
	publish(sweep, with_held_lfts(&sweep->program, view_create(fabric, plan)));
}

void publish_without_old_lids(struct sweep *sweep)
{
	const struct view *view = sweep->view;
	struct fabric *fabric = NULL;

	for (uint32_t index = 0; view->plan && index < view->fabric->endpoint_count; index++) {
		if (!view->fabric->endpoints[index].lid ||
		    !is_being_renumbered(sweep->survey.fabric, index))
			continue;
		fabric = fabric ?: fabric_copy(view->fabric);
		fabric->endpoints[index].lid = 0;
	}
	if (fabric)
		publish(sweep, view_with_fabric(view, fabric));
}

void publish_target(struct sweep *sweep)
{
	struct view *target = sweep->program.target;
	bool renumbers = false;

	for (size_t i = 0; i < sweep->program.ports.unfinished.count; i++) {
		const struct fabric *fabric = sweep->survey.fabric;
		uint32_t endpoint = fabric->ports[sweep->program.ports.unfinished.at[i]].endpoint;

		renumbers |= endpoint != NO_INDEX && is_being_renumbered(fabric, endpoint);
	}
	/* A view that has P_Key tables has been published before, and must not be changed. */
	if (!target->pkey_tables && !renumbers)
		publish(sweep, with_held_lfts(&sweep->program, view_get(target)));
	else if (renumbers || sweep->program.pkeys.has_changed)
		publish_survey(sweep, target->plan);
}

void publish_keys(struct sweep *sweep)
{
	struct fabric *fabric = fabric_copy(sweep->view->fabric);

	/* A reload always calls this, and may have changed the node-name-map. */
	fabric_set_names(fabric, fabric_names(sweep->survey.fabric));
	publish(sweep, view_with_fabric(sweep->view, fabric));
}
