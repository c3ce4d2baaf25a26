#include "routing/general_tables.h"

#include <stdlib.h>

#include "routing/engine.h"
#include "util/alloc.h"

struct updater {
	const struct general_tables *tables;
	const struct net *net;
	enum general_upkeep upkeep;
	bool has_returned_links, has_new_links;
	struct search search;
	int pending_hosts; /* Of the column in hand, and not yet in the load. */
	uint32_t *keep, *other; /* Columns. */
};

static uint32_t switch_of(const struct general_tables *t, const struct destination *destination)
{
	return t->graph->vertices[destination->vertex].sw;
}

static bool has_home(const struct general_tables *t, const struct destination *destination)
{
	return t->home && t->home_targets[destination->lid] == switch_of(t, destination);
}

static void set_exit(const struct general_tables *t, const struct destination *destination)
{
	engine_set_port(t->plan, switch_of(t, destination), destination->lid,
			t->graph->fabric->ports[destination->exit_port].number);
}

void general_tables_fill(const struct general_tables *tables, const struct solution *solution)
{
	const struct net *net = tables->turns->net;
	uint32_t *handed = xcalloc(net->count, sizeof(*handed));
	const uint8_t **columns = xcalloc(tables->plan->lid_count, sizeof(*columns));
	const struct destination **by_exit =
		xcalloc(tables->graph->fabric->port_count, sizeof(void *));

	for (uint32_t i = 0; i < tables->destination_count; i++)
		if (!tables->destinations[i].offset)
			by_exit[tables->destinations[i].exit_port] = &tables->destinations[i];
	/* By port and not by name, so that renaming a host changes no later solution either. */
	for (uint32_t port = 0; port < tables->graph->fabric->port_count; port++) {
		const struct destination *destination = by_exit[port];

		if (!destination)
			continue;

		uint32_t v = destination->vertex, first = solution->first[v];
		uint32_t share = first + handed[v] % (solution->first[v + 1] - first);

		handed[v] += destination->weighs;
		columns[destination->lid] = solution->ports + (size_t)share * net->count;
		tables->targets[destination->lid] = net->vertices[v].sw;
	}
	for (uint32_t v = 0; v < net->count; v++)
		for (uint32_t lid = 0; lid < tables->plan->lid_count; lid++)
			engine_set_port(tables->plan, net->vertices[v].sw, lid,
					columns[lid] ? columns[lid][v] : NO_ROUTE);
	free(by_exit);
	free(columns);
	free(handed);
}

static void read_column(const struct net *net, const struct plan *plan, uint32_t lid, uint32_t *via)
{
	for (uint32_t v = 0; v < net->count; v++)
		via[v] = net_link_at(net, v, plan_port(plan, net->vertices[v].sw, lid));
}

static void write_column(const struct updater *u, struct plan *plan, uint32_t lid)
{
	for (uint32_t i = 1; i < u->search.count; i++) {
		uint32_t v = u->search.order[i];

		engine_set_port(plan, u->net->vertices[v].sw, lid,
				u->net->links[u->search.via[v]].port);
	}
}

static bool takes_returned_link(const struct net *net, const uint32_t *via)
{
	for (uint32_t v = 0; v < net->count; v++)
		if (via[v] != NO_INDEX && net->links[via[v]].returned)
			return true;
	return false;
}

/* Fills in `keep`. Returns false if that differs from what the plan holds. */
static bool choose_keep(const struct updater *u, const struct destination *destination)
{
	const struct general_tables *t = u->tables;
	uint32_t lid = destination->lid, sw = switch_of(t, destination);
	bool is_routed = t->targets[lid] == sw,
	     goes_home = u->upkeep == UPKEEP_GO_HOME || !is_routed;

	if (is_routed)
		read_column(u->net, t->plan, lid, u->keep);
	else
		memset(u->keep, 0xff, u->net->count * sizeof(*u->keep));
	if (!has_home(t, destination) || !(goes_home || u->has_returned_links))
		return is_routed;
	read_column(u->net, t->home, lid, u->other);
	if (!goes_home && !takes_returned_link(u->net, u->other))
		return true;
	for (uint32_t v = 0; v < u->net->count; v++)
		if (u->other[v] != NO_INDEX && u->net->links[u->other[v]].up)
			u->keep[v] = u->other[v];
	return false;
}

static uint32_t target_of(const struct updater *u, const struct destination *destination)
{
	return net_vertex_of(u->net, switch_of(u->tables, destination));
}

static void weigh_pending(struct updater *u)
{
	search_weigh(&u->search, u->pending_hosts);
	u->pending_hosts = 0;
}

/* Counts the load of what can stay, and admits its turns. Returns whether all of it can. */
static bool retain(struct updater *u, const struct destination *destination)
{
	uint32_t target = target_of(u, destination);
	bool is_written = choose_keep(u, destination);
	struct search *search = &u->search;

	/* On a large fabric, LIDs of one switch mostly have the same column. */
	u->keep[target] = NO_INDEX;
	if (!search->count || search->target != target ||
	    memcmp(u->keep, search->via, u->net->count * sizeof(*u->keep)) != 0) {
		weigh_pending(u);
		search_trace(search, target, u->keep);
	}
	u->pending_hosts += destination->weighs;
	if (search->count < u->net->present_count || u->has_new_links)
		return false;
	if (!is_written)
		write_column(u, u->tables->plan, destination->lid);
	return true;
}

static void reroute(struct updater *u, const struct destination *destination)
{
	const struct general_tables *t = u->tables;
	uint32_t lid = destination->lid, sw = switch_of(t, destination);
	struct wishes wishes = { 0 };

	choose_keep(u, destination);
	search_trace(&u->search, target_of(u, destination), u->keep);
	search_weigh(&u->search, -(int)destination->weighs);
	if (t->targets[lid] == sw || has_home(t, destination)) {
		wishes.keep = u->keep;
	} else if (destination->offset) {
		read_column(u->net, t->plan, lid - 1, u->other);
		wishes.avoid = u->other;
	}
	if (u->has_new_links)
		search_route(&u->search, target_of(u, destination), wishes);
	else
		search_complete(&u->search, wishes);
	search_weigh(&u->search, destination->weighs);
	write_column(u, t->plan, lid);
	if (t->home && !has_home(t, destination)) {
		write_column(u, t->home, lid);
		t->home_targets[lid] = sw;
	}
}

static void route_all(const struct general_tables *tables, enum general_upkeep upkeep)
{
	const struct net *net = tables->turns->net;
	bool *stays = xcalloc(tables->destination_count, sizeof(*stays));
	struct updater u = {
		.tables = tables,
		.net = net,
		.upkeep = upkeep,
		.keep = xcalloc(net->count, sizeof(*u.keep)),
		.other = xcalloc(net->count, sizeof(*u.other)),
	};

	for (uint32_t link = 0; link < net->link_count; link++) {
		u.has_returned_links |= net->links[link].returned;
		u.has_new_links |= net->links[link].is_new;
	}
	search_init(&u.search, tables->turns, tables->tree);
	for (uint32_t i = 0; i < tables->destination_count; i++)
		stays[i] = retain(&u, &tables->destinations[i]);
	weigh_pending(&u);
	for (uint32_t i = 0; i < tables->destination_count; i++)
		if (!stays[i])
			reroute(&u, &tables->destinations[i]);
	search_release(&u.search);
	free(u.other);
	free(u.keep);
	free(stays);
}

static void withdraw(const struct general_tables *tables, uint32_t lid)
{
	for (uint32_t v = 0; v < tables->graph->count; v++)
		engine_set_port(tables->plan, tables->graph->vertices[v].sw, lid, NO_ROUTE);
}

void general_tables_claim(const struct general_tables *tables)
{
	const struct net *net = tables->turns->net;

	for (uint32_t i = 0; i < tables->destination_count; i++) {
		const struct destination *to = &tables->destinations[i];

		for (uint32_t v = 0; v < net->count && tables->targets[to->lid] == NO_INDEX; v++)
			if (plan_port(tables->plan, net->vertices[v].sw, to->lid) != NO_ROUTE)
				tables->targets[to->lid] = switch_of(tables, to);
	}
}

void general_tables_admit(const struct general_tables *tables)
{
	const struct net *net = tables->turns->net;
	uint32_t *via = xcalloc(net->count, sizeof(*via));
	struct search search;

	search_init(&search, tables->turns, NULL);
	for (uint32_t i = 0; i < tables->destination_count; i++) {
		const struct destination *to = &tables->destinations[i];

		read_column(net, tables->plan, to->lid, via);
		search_trace(&search, net_vertex_of(net, switch_of(tables, to)), via);
	}
	search_release(&search);
	free(via);
}

/* The switch that sends a LID to a port without a cable, or NO_INDEX. */
static uint32_t find_dead_end(const struct general_tables *t, uint32_t lid)
{
	const struct fabric *fabric = t->graph->fabric;
	const struct net *net = t->turns->net;

	for (uint32_t v = 0; v < t->graph->count; v++) {
		uint32_t sw = t->graph->vertices[v].sw;
		const struct node *node = fabric_switch_node(fabric, sw);
		uint8_t number = plan_port(t->plan, sw, lid);

		if (number && number <= node->port_count &&
		    fabric->ports[node->first_port + number].peer == NO_INDEX &&
		    !fabric->ports[node->first_port + number].sidelined &&
		    net_link_at(net, net_vertex_of(net, sw), number) == NO_INDEX)
			return sw;
	}
	return NO_INDEX;
}

/* Adopted entries for a LID that no port has stay while they lead safely to an empty port. */
static void tend_orphan(const struct general_tables *t, uint32_t lid, struct search *search)
{
	const struct net *net = t->turns->net;
	uint32_t end = find_dead_end(t, lid);

	if (end == NO_INDEX) {
		withdraw(t, lid);
		return;
	}

	uint32_t *via = xcalloc(net->count, sizeof(*via));

	if (!search->net)
		search_init(search, t->turns, t->tree);
	read_column(net, t->plan, lid, via);
	search_trace(search, net_vertex_of(net, end), via);
	for (uint32_t v = 0; v < net->count; v++)
		if (net->vertices[v].present && v != search->target && search->via[v] == NO_INDEX)
			engine_set_port(t->plan, net->vertices[v].sw, lid, NO_ROUTE);
	free(via);
}

void general_tables_update(const struct general_tables *tables, enum general_upkeep upkeep)
{
	bool *is_wanted = xcalloc(tables->plan->lid_count, sizeof(*is_wanted));
	const struct destination *end = tables->destinations + tables->destination_count;
	bool has_work = upkeep != UPKEEP_NEW_LIDS;
	struct search search = { 0 };

	for (const struct destination *each = tables->destinations; each < end; each++)
		has_work |= tables->targets[each->lid] != switch_of(tables, each);
	if (has_work)
		route_all(tables, upkeep);
	for (const struct destination *each = tables->destinations; each < end; each++) {
		set_exit(tables, each);
		tables->targets[each->lid] = switch_of(tables, each);
		is_wanted[each->lid] = true;
	}
	for (uint32_t lid = 0; lid < tables->plan->lid_count; lid++) {
		if (!is_wanted[lid] && tables->targets[lid] != NO_INDEX) {
			withdraw(tables, lid);
			tables->targets[lid] = NO_INDEX;
		} else if (!is_wanted[lid]) {
			tend_orphan(tables, lid, &search);
		}
	}
	search_release(&search);
	free(is_wanted);
}
