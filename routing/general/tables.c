#include "routing/general/tables.h"

#include <stdlib.h>

#include "routing/engine.h"
#include "routing/lft_transpose.h"
#include "util/alloc.h"

/* Fewer than elsewhere, since tracing an entry takes several times as long as reading it. */
enum { THREADED_ENTRIES = ENGINE_THREADED_ENTRIES / 8 };

enum verdict { UNJUDGED, STAYS, NEEDS_SEARCH };

struct updater {
	const struct general_tables *tables;
	const struct net *net;
	enum general_upkeep upkeep;
	bool has_returned_links, has_new_links;
	struct search search;
	uint32_t *keep, *other; /* Columns. */
	uint32_t *vertex_of, *place_of; /* From the graph's vertices to the net's, and back. */
	uint8_t *verdicts; /* By LID; borrowed. */

	/* The LIDs in hand, with their entries in the plan and, where they matter, at home. */
	const struct destination *batch[LFT_TRANSPOSE_WIDTH];
	struct lft_transpose now, home;
	bool is_changed;
};

static uint32_t switch_of(const struct general_tables *t, const struct destination *destination)
{
	return t->graph->vertices[destination->vertex].sw;
}

static bool has_home(const struct general_tables *t, const struct destination *destination)
{
	return t->home && t->home_targets[destination->lid] == switch_of(t, destination);
}

static bool is_worth_threads(const struct general_tables *t)
{
	return (uint64_t)t->graph->count * t->plan->lid_count > THREADED_ENTRIES;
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
#pragma omp parallel for if (is_worth_threads(tables))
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

static void write_home(const struct updater *u, uint32_t lid)
{
	for (uint32_t i = 1; i < u->search.count; i++) {
		uint32_t v = u->search.order[i];

		engine_set_port(u->tables->home, u->net->vertices[v].sw, lid,
				u->net->links[u->search.via[v]].port);
	}
}

static void read_lft_transpose(const struct updater *u, const struct lft_transpose *lft_transpose,
			       uint32_t index, uint32_t *via)
{
	const uint8_t *ports = lft_transpose_column(lft_transpose, index);

	memset(via, 0xff, u->net->count * sizeof(*via));
	for (uint32_t place = 0, count = lft_transpose->graph->count; place < count; place++)
		via[u->vertex_of[place]] = net_link_at(u->net, u->vertex_of[place], ports[place]);
}

/* The column in hand, but for the `first` vertices of its order, which the sheet has right. */
static void write_lft_transpose(struct updater *u, uint32_t index, uint32_t first)
{
	uint8_t *ports = lft_transpose_column(&u->now, index);

	for (uint32_t i = MAX(first, 1); i < u->search.count; i++) {
		uint32_t v = u->search.order[i];

		ports[u->place_of[v]] = u->net->links[u->search.via[v]].port;
	}
	u->is_changed = true;
}

static bool takes_returned_link(const struct net *net, const uint32_t *via)
{
	for (uint32_t v = 0; v < net->count; v++)
		if (via[v] != NO_INDEX && net->links[via[v]].returned)
			return true;
	return false;
}

static bool is_routed(const struct general_tables *t, const struct destination *destination)
{
	return t->targets[destination->lid] == switch_of(t, destination);
}

static bool goes_home(const struct updater *u, const struct destination *destination)
{
	return u->upkeep == UPKEEP_GO_HOME || !is_routed(u->tables, destination);
}

static bool home_matters(const struct updater *u, const struct destination *destination)
{
	return has_home(u->tables, destination) &&
	       (goes_home(u, destination) || u->has_returned_links);
}

/* Fills in `keep`. Returns false if that differs from what the plan holds. */
static bool choose_keep(const struct updater *u, uint32_t index)
{
	const struct destination *destination = u->batch[index];

	if (is_routed(u->tables, destination))
		read_lft_transpose(u, &u->now, index, u->keep);
	else
		memset(u->keep, 0xff, u->net->count * sizeof(*u->keep));
	if (!home_matters(u, destination))
		return is_routed(u->tables, destination);
	read_lft_transpose(u, &u->home, index, u->other);
	if (!goes_home(u, destination) && !takes_returned_link(u->net, u->other))
		return true;
	for (uint32_t v = 0; v < u->net->count; v++)
		if (u->other[v] != NO_INDEX && u->net->links[u->other[v]].up)
			u->keep[v] = u->other[v];
	return false;
}

/* Everywhere but at the target, where each LID has its own exit. */
static bool columns_agree(const struct lft_transpose *lft_transpose, uint32_t a, uint32_t b,
			  uint32_t target)
{
	const uint8_t *x = lft_transpose_column(lft_transpose, a),
		      *y = lft_transpose_column(lft_transpose, b);

	return !memcmp(x, y, target) &&
	       !memcmp(x + target + 1, y + target + 1, lft_transpose->graph->count - target - 1);
}

/* Whether choose_keep() is sure to make the same of both. On a large fabric it often does. */
static bool are_twins(const struct updater *u, uint32_t a, uint32_t b)
{
	const struct destination *x = u->batch[a], *y = u->batch[b];

	return is_routed(u->tables, x) && is_routed(u->tables, y) &&
	       home_matters(u, x) == home_matters(u, y) &&
	       columns_agree(&u->now, a, b, x->vertex) &&
	       (!home_matters(u, x) || columns_agree(&u->home, a, b, x->vertex));
}

/* Indices into the batch. */
struct twins {
	uint32_t count, index[LFT_TRANSPOSE_WIDTH];
	uint32_t target;
	bool is_written; /* As choose_keep() says. */
};

/* Counts the load of the traced column, which is what can stay. */
static void judge(struct updater *u, const struct twins *twins)
{
	bool stays = u->search.count == u->net->present_count && !u->has_new_links;
	int hosts = 0;

	for (const uint32_t *index = twins->index; index < twins->index + twins->count; index++) {
		hosts += u->batch[*index]->weighs;
		u->verdicts[u->batch[*index]->lid] = stays ? STAYS : NEEDS_SEARCH;
		if (stays && !twins->is_written)
			write_lft_transpose(u, *index, 0);
	}
	search_weigh(&u->search, hosts);
}

/* Changes neither turns nor tables, and passes over the LIDs that would. */
static void survey(struct updater *u, const struct twins *twins)
{
	if (twins->is_written && search_trace_admitted(&u->search, twins->target, u->keep))
		judge(u, twins);
}

static void retain(struct updater *u, const struct twins *twins)
{
	search_trace(&u->search, twins->target, u->keep);
	judge(u, twins);
}

static struct wishes wishes_for(const struct updater *u, uint32_t index)
{
	const struct destination *destination = u->batch[index];

	if (is_routed(u->tables, destination) || has_home(u->tables, destination))
		return (struct wishes){ .keep = u->keep };
	if (!destination->offset)
		return (struct wishes){ 0 };
	if (index && u->now.lids[index - 1] == destination->lid - 1)
		read_lft_transpose(u, &u->now, index - 1, u->other);
	else
		read_column(u->net, u->tables->plan, destination->lid - 1, u->other);
	return (struct wishes){ .avoid = u->other };
}

/* Each twin finds its own detours, which spreads them. */
static void reroute(struct updater *u, const struct twins *twins)
{
	const struct general_tables *t = u->tables;
	struct search *search = &u->search;

	for (uint32_t i = 0; i < twins->count; i++) {
		const struct destination *destination = u->batch[twins->index[i]];
		struct wishes wishes = wishes_for(u, twins->index[i]);

		if (!i || !search_rewind(search))
			search_trace(search, twins->target, u->keep);
		search_weigh(search, -(int)destination->weighs);
		if (u->has_new_links)
			search_route(search, twins->target, wishes);
		else
			search_complete(search, wishes);
		search_weigh(search, destination->weighs);
		write_lft_transpose(u, twins->index[i], twins->is_written ? search->traced : 0);
		if (t->home && !has_home(t, destination)) {
			write_home(u, destination->lid);
			t->home_targets[destination->lid] = switch_of(t, destination);
		}
	}
}

typedef void treatment(struct updater *u, const struct twins *twins);

static void read_batch(struct updater *u)
{
	bool needs_home = false;

	for (uint32_t i = 0; i < u->now.width; i++) {
		u->now.lids[i] = u->home.lids[i] = u->batch[i]->lid;
		needs_home |= home_matters(u, u->batch[i]);
	}
	u->home.width = u->now.width;
	u->is_changed = false;
	lft_transpose_read(&u->now, u->tables->plan);
	if (needs_home)
		lft_transpose_read(&u->home, u->tables->home);
}

static void treat_batch(struct updater *u, treatment *treat)
{
	bool is_done[LFT_TRANSPOSE_WIDTH] = { false };

	read_batch(u);
	for (uint32_t i = 0; i < u->now.width; i++) {
		if (is_done[i])
			continue;

		uint32_t place = u->batch[i]->vertex;
		struct twins twins = { 1, { i }, u->vertex_of[place], choose_keep(u, i) };

		for (uint32_t j = i + 1; j < u->now.width && u->batch[j]->vertex == place; j++) {
			if (!is_done[j] && are_twins(u, i, j)) {
				twins.index[twins.count++] = j;
				is_done[j] = true;
			}
		}
		treat(u, &twins);
	}
	if (u->is_changed)
		lft_transpose_write(&u->now, u->tables->plan);
	u->now.width = 0;
}

static void treat_all(struct updater *u, enum verdict verdict, treatment *treat)
{
	const struct general_tables *t = u->tables;

	for (uint32_t i = 0; i < t->destination_count && !engine_is_cancelled(t->cancelled); i++) {
		if (u->verdicts[t->destinations[i].lid] == verdict)
			u->batch[u->now.width++] = &t->destinations[i];
		if (u->now.width == LFT_TRANSPOSE_WIDTH)
			treat_batch(u, treat);
	}
	if (u->now.width)
		treat_batch(u, treat);
}

static void updater_init(struct updater *u, const struct general_tables *tables,
			 enum general_upkeep upkeep, uint8_t *verdicts)
{
	const struct net *net = tables->turns->net;
	const struct graph *graph = tables->graph;

	*u = (struct updater){
		.tables = tables,
		.net = net,
		.upkeep = upkeep,
		.keep = xcalloc(net->count, sizeof(*u->keep)),
		.other = xcalloc(net->count, sizeof(*u->other)),
		.vertex_of = xcalloc(graph->count, sizeof(*u->vertex_of)),
		.place_of = xcalloc(net->count, sizeof(*u->place_of)),
	};
	u->verdicts = verdicts;
	for (uint32_t place = 0; place < graph->count; place++) {
		u->vertex_of[place] = net_vertex_of(net, graph->vertices[place].sw);
		u->place_of[u->vertex_of[place]] = place;
	}
	for (uint32_t link = 0; link < net->link_count; link++) {
		u->has_returned_links |= net->links[link].returned;
		u->has_new_links |= net->links[link].is_new;
	}
	search_init(&u->search, tables->turns, tables->tree);
	lft_transpose_init(&u->now, graph);
	lft_transpose_init(&u->home, graph);
}

static void updater_release(struct updater *u)
{
	lft_transpose_release(&u->home);
	lft_transpose_release(&u->now);
	search_release(&u->search);
	free(u->place_of);
	free(u->vertex_of);
	free(u->other);
	free(u->keep);
}

/* Each thread of a team takes some of the LIDs. */
static void survey_share(struct updater *whole)
{
	const struct general_tables *t = whole->tables;
	struct updater u;

	updater_init(&u, t, whole->upkeep, whole->verdicts);
#pragma omp for schedule(dynamic) nowait
	for (uint32_t first = 0; first < t->destination_count; first += LFT_TRANSPOSE_WIDTH) {
		u.now.width = MIN(LFT_TRANSPOSE_WIDTH, t->destination_count - first);
		for (uint32_t i = 0; i < u.now.width; i++)
			u.batch[i] = &t->destinations[first + i];
		treat_batch(&u, survey);
	}
#pragma omp critical(general_load)
	search_add_load(&whole->search, &u.search);
	updater_release(&u);
}

static void route_all(const struct general_tables *tables, enum general_upkeep upkeep)
{
	uint8_t *verdicts = xcalloc(tables->plan->lid_count, sizeof(*verdicts));
	struct updater u;

	updater_init(&u, tables, upkeep, verdicts);
#pragma omp parallel if (is_worth_threads(tables))
	survey_share(&u);
	treat_all(&u, UNJUDGED, retain);
	treat_all(&u, NEEDS_SEARCH, reroute);
	updater_release(&u);
	free(verdicts);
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
