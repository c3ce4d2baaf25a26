/*
 * One LID at a time. A first plan and a repair take the same steps: each switch goes back to its
 * home port if that is allowed, stays where it is if that is, and otherwise chooses by load.
 */
#include "routing/tables.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "routing/balance.h"
#include "routing/destinations.h"
#include "util/alloc.h"
#include "util/rng.h"

/*
 * Early hosts chose without knowing the later ones, so a first plan is gone over again, until so
 * many hosts in a row are content. The limit is in steps, to keep the result free of the clock.
 */
enum { MAX_ROUNDS = 8, MAX_STEPS = 300 * 1000 * 1000, CONTENT_HOSTS = 256 };

struct filler {
	const struct graph *graph;
	struct plan *plan;
	const struct plan *previous; /* NULL for a first plan. */
	const struct history *past; /* Its history. */
	struct history *history;
	bool has_new_links;

	struct destination *work; /* The LIDs to route. */
	uint32_t work_count;
	uint32_t *targets, target_count; /* Their vertices, once each. */
	struct paths paths;
	struct balance balance;
	uint8_t *home; /* By vertex, for the LID in hand; NO_ROUTE if there is none. */
};

static uint8_t port_of(const struct filler *f, uint32_t v, uint32_t lid)
{
	return f->plan->lft[f->graph->vertices[v].sw]->port[lid];
}

/* Reads a column from the tables, with holes where its link is younger than `age`. */
static void read_column(const struct filler *f, uint32_t lid, enum link_age age, uint32_t *via)
{
	for (uint32_t v = 0; v < f->graph->count; v++) {
		uint32_t l = graph_link_at(f->graph, v, port_of(f, v, lid));

		via[v] = l != NO_INDEX && f->graph->links[l].age >= age ? l : NO_INDEX;
	}
}

static void write_column(struct filler *f, const struct destination *to)
{
	const struct graph *graph = f->graph;

	for (uint32_t v = 0; v < graph->count; v++)
		engine_set_port(f->plan, graph->vertices[v].sw, to->lid,
				v == to->vertex ? graph->fabric->ports[to->exit_port].number
						: graph->links[f->balance.via[v]].port);
}

/* Fills `home` in, and hands the homes of absent switches on to the next plan. */
static void recall_homes(struct filler *f, uint32_t lid)
{
	struct lid_history past = history_of_lid(f->past, lid);

	for (uint32_t v = 0; v < f->graph->count; v++)
		f->home[v] = port_of(f, v, lid);
	for (uint32_t i = 0; i < past.home_count; i++) {
		struct home home = f->past->homes[past.first_home + i];

		if (f->graph->vertex_of[home.sw] == NO_INDEX)
			history_add_home(f->history, lid, home);
		else
			f->home[f->graph->vertex_of[home.sw]] = home.port;
	}
}

static void remember_homes(struct filler *f, uint32_t lid)
{
	for (uint32_t v = 0; v < f->graph->count; v++)
		if (f->home[v] != NO_ROUTE && f->home[v] != port_of(f, v, lid))
			history_add_home(f->history, lid,
					 (struct home){ f->graph->vertices[v].sw, f->home[v] });
}

static void copy_homes(struct filler *f, uint32_t lid)
{
	struct lid_history past = history_of_lid(f->past, lid);

	for (uint32_t i = 0; i < past.home_count; i++)
		history_add_home(f->history, lid, f->past->homes[past.first_home + i]);
}

static uint32_t allowed_link(const struct filler *f, uint32_t v, uint8_t port)
{
	uint32_t l = graph_link_at(f->graph, v, port);

	return l != NO_INDEX && paths_allow(&f->paths, v, &f->graph->links[l]) ? l : NO_INDEX;
}

static void keep_allowed_links(struct filler *f, uint32_t lid)
{
	for (uint32_t v = 0; v < f->graph->count; v++) {
		uint32_t l = allowed_link(f, v, f->home[v]);

		f->balance.via[v] = l != NO_INDEX ? l : allowed_link(f, v, port_of(f, v, lid));
		f->balance.movable[v] = f->balance.via[v] == NO_INDEX;
	}
}

/*
 * A port's further LIDs take the choices that follow its base LID's, so they differ from it and
 * are as well balanced. A switch's own LIDs carry little, and are only scattered.
 */
static uint32_t choose_weightless(struct filler *f, const struct destination *to, uint32_t v)
{
	struct choices choices = paths_choices(&f->paths, v);
	uint32_t k = 0;

	assert(choices.count);
	if (!to->offset) {
		struct rng rng = { rng_mix(f->graph->fabric->ports[to->end_port].guid) + v };

		return choices.links[rng_below(&rng, choices.count)];
	}

	uint32_t base = graph_link_at(f->graph, v, port_of(f, v, to->lid - to->offset));

	while (k < choices.count && choices.links[k] != base)
		k++;
	return choices.links[(k + to->offset) % choices.count];
}

/* A route that moves to a new link by choice has no home to go back to. */
static void spread_onto_new_links(struct filler *f)
{
	const struct balance *balance = &f->balance;
	uint32_t *before = xmemdup(balance->via, f->graph->count, sizeof(*before));

	balance_spread(&f->balance, &f->paths, true);
	for (uint32_t v = 0; v < f->graph->count; v++)
		if (balance->via[v] != before[v] && f->graph->links[before[v]].port == f->home[v])
			f->home[v] = NO_ROUTE;
	free(before);
}

static void complete_column(struct filler *f, const struct destination *to, bool spread)
{
	struct balance *balance = &f->balance;

	if (!to->weighs) {
		for (uint32_t v = 0; v < f->graph->count; v++)
			if (balance->movable[v] && v != to->vertex)
				balance->via[v] = choose_weightless(f, to, v);
		return;
	}
	balance_choose(balance, &f->paths);
	if (spread && f->has_new_links)
		spread_onto_new_links(f);
	else if (spread)
		balance_spread(balance, &f->paths, false);
	balance_add(balance);
}

static void route_afresh(struct filler *f, const struct destination *to)
{
	for (uint32_t v = 0; v < f->graph->count; v++) {
		f->balance.via[v] = NO_INDEX;
		f->balance.movable[v] = true;
	}
	complete_column(f, to, false);
	write_column(f, to);
}

static bool is_known(const struct filler *f, const struct destination *to)
{
	return history_of_lid(f->past, to->lid).exit_port == to->exit_port;
}

static void repair(struct filler *f, const struct destination *to)
{
	if (!is_known(f, to)) {
		f->history->lids[to->lid].late = true;
		route_afresh(f, to);
		return;
	}
	if (to->weighs) {
		read_column(f, to->lid, LINK_KEPT, f->balance.via);
		balance_remove(&f->balance);
	}
	recall_homes(f, to->lid);
	keep_allowed_links(f, to->lid);
	complete_column(f, to, true);
	write_column(f, to);
	remember_homes(f, to->lid);
}

/* Returns whether any flow moved. */
static bool improve(struct filler *f, const struct destination *to)
{
	struct balance *balance = &f->balance;

	read_column(f, to->lid, LINK_NEW, balance->via);
	balance_remove(balance);

	bool moved = balance_spread(balance, &f->paths, false);

	balance_add(balance);
	write_column(f, to);
	return moved;
}

/* Selects the paths for work[i], when going through the work in order. */
static const struct destination *visit(struct filler *f, uint32_t i, uint32_t *next_target)
{
	if (!i || f->work[i].vertex != f->work[i - 1].vertex)
		paths_select(&f->paths, (*next_target)++);
	return &f->work[i];
}

static void improve_all(struct filler *f)
{
	uint32_t enough = MIN(f->balance.host_count, CONTENT_HOSTS), content = 0;

	for (unsigned round = 0; round < MAX_ROUNDS; round++) {
		for (uint32_t i = 0, target = 0; i < f->work_count; i++) {
			if (content >= enough || f->balance.steps > MAX_STEPS)
				return;
			if (!f->graph->vertices[f->work[i].vertex].hosts)
				break; /* Switches with hosts come first. */
			if (visit(f, i, &target)->weighs)
				content = improve(f, &f->work[i]) ? 0 : content + 1;
		}
	}
}

static void fill_afresh(struct filler *f)
{
	for (uint32_t i = 0, target = 0; i < f->work_count; i++)
		if (visit(f, i, &target)->weighs)
			route_afresh(f, &f->work[i]);
	improve_all(f);
	for (uint32_t i = 0, target = 0; i < f->work_count; i++)
		if (!visit(f, i, &target)->weighs)
			route_afresh(f, &f->work[i]);
}

static void measure_load(struct filler *f, const struct destination *all, uint32_t count)
{
#pragma omp parallel if ((uint64_t)count * f->graph->count > ENGINE_THREADED_ENTRIES)
	{
		struct balance part;

		balance_init(&part, f->graph);
#pragma omp for schedule(static) nowait
		for (uint32_t i = 0; i < count; i++) {
			if (all[i].weighs && is_known(f, &all[i])) {
				read_column(f, all[i].lid, LINK_KEPT, part.via);
				balance_add(&part);
			}
		}
#pragma omp critical
		for (uint32_t l = 0; l < f->graph->link_count; l++)
			f->balance.load[l] += part.load[l];
		balance_release(&part);
	}
}

/* Marks the LIDs that a switch sends over a link that it has lost. */
static void mark_broken(const struct filler *f, uint32_t v, bool *stale)
{
	const struct vertex *vertex = &f->graph->vertices[v];
	unsigned port_count = fabric_switch_node(f->graph->fabric, vertex->sw)->port_count;
	bool lost[NO_ROUTE + 1] = { false }, any = false;

	for (unsigned port = 1; port <= port_count; port++) {
		uint32_t index = vertex->first_port + port, l = graph_link_at(f->graph, v, port);

		lost[port] = index < f->past->port_count && f->past->ports[index].use != USE_NONE &&
			     (l == NO_INDEX || f->graph->links[l].age != LINK_KEPT);
		any |= lost[port];
	}
	for (uint32_t lid = 0; any && lid < f->plan->lid_count; lid++)
		stale[lid] |= lost[port_of(f, v, lid)];
}

/* By LID: the routes that a lost link breaks, and those that another link may improve. */
static bool *find_stale(struct filler *f)
{
	const struct graph *graph = f->graph;
	bool *stale = xcalloc(f->plan->lid_count, sizeof(*stale));
	bool any_returned = false, all = !f->past;

	for (uint32_t l = 0; l < graph->link_count; l++) {
		any_returned |= graph->links[l].age == LINK_RETURNED;
		f->has_new_links |= graph->links[l].age == LINK_NEW;
	}
	all |= f->has_new_links;
	for (uint32_t v = 0; !all && v < graph->count; v++)
		all = graph->vertices[v].sw >= f->past->switch_count ||
		      !f->previous->lft[graph->vertices[v].sw];
	for (uint32_t lid = 0; lid < f->plan->lid_count; lid++) {
		struct lid_history past = history_of_lid(f->past, lid);

		stale[lid] =
			all || !past.routed || (any_returned && (past.home_count || past.late));
	}
	for (uint32_t v = 0; !all && v < graph->count; v++)
		mark_broken(f, v, stale);
	return stale;
}

static void list_work(struct filler *f, const struct destination *all, uint32_t count)
{
	bool *stale = find_stale(f);

	for (const struct destination *to = all; to < all + count; to++) {
		f->history->lids[to->lid].exit_port = to->exit_port;
		f->history->lids[to->lid].routed = true;
		if (!stale[to->lid] && is_known(f, to)) {
			copy_homes(f, to->lid);
			continue;
		}
		if (!f->target_count || f->targets[f->target_count - 1] != to->vertex)
			f->targets[f->target_count++] = to->vertex;
		f->work[f->work_count++] = *to;
	}
	free(stale);
}

static bool is_harmless(const struct filler *f, uint32_t v, uint8_t port)
{
	uint32_t l = graph_link_at(f->graph, v, port);

	if (l != NO_INDEX)
		return f->graph->links[l].age == LINK_KEPT;
	return port == NO_ROUTE ||
	       (port &&
		f->graph->fabric->ports[f->graph->vertices[v].first_port + port].peer == NO_INDEX);
}

/*
 * Routes to a LID whose switch is away stay while they lead along unchanged links to a dead end,
 * so that a switch that reboots costs the others no writes.
 */
static void tend_unrouted(struct filler *f)
{
	const struct fabric *fabric = f->graph->fabric;
	bool *assigned = xcalloc(f->plan->lid_count, sizeof(*assigned));

	for (const struct port *port = fabric->ports; port < fabric->ports + fabric->port_count;
	     port++)
		if (port->lid && port->lid + (1U << port->lmc) <= f->plan->lid_count)
			memset(assigned + port->lid, true, 1U << port->lmc);
	for (uint32_t lid = 0; lid < f->plan->lid_count; lid++) {
		if (f->history->lids[lid].routed || f->history->lids[lid].exit_port == NO_INDEX)
			continue;
		if (assigned[lid])
			recall_homes(f, lid);
		for (uint32_t v = 0; v < f->graph->count; v++)
			if (!assigned[lid] || !is_harmless(f, v, port_of(f, v, lid)))
				engine_set_port(f->plan, f->graph->vertices[v].sw, lid, NO_ROUTE);
		if (assigned[lid])
			remember_homes(f, lid);
		else
			f->history->lids[lid].exit_port = NO_INDEX;
	}
	free(assigned);
}

void tables_fill(const struct routing_job *job, const struct graph *graph, struct history *history)
{
	uint32_t count;
	struct destination *all = destinations_list(graph, job->plan->lid_count, &count);
	struct filler f = {
		.graph = graph,
		.plan = job->plan,
		.previous = job->previous,
		.past = job->previous ? job->previous->memory : NULL,
		.history = history,
		.work = xcalloc(count, sizeof(*f.work)),
		.targets = xcalloc(graph->count, sizeof(*f.targets)),
		.home = xcalloc(graph->count, sizeof(*f.home)),
	};

	list_work(&f, all, count);
	paths_init(&f.paths, graph, f.targets, f.target_count);
	balance_init(&f.balance, graph);
	if (!f.past) {
		fill_afresh(&f);
	} else if (f.work_count) {
		measure_load(&f, all, count);
		for (uint32_t i = 0, target = 0; i < f.work_count; i++)
			repair(&f, visit(&f, i, &target));
	}
	tend_unrouted(&f);
	balance_release(&f.balance);
	paths_release(&f.paths);
	free(f.home);
	free(f.targets);
	free(f.work);
	free(all);
}
