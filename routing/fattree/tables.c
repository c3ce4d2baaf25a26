/*
 * LIDs are routed one at a time: compute hosts first, then storage, then the LIDs that carry no
 * load, so that no role disturbs the balance of the roles before it. In a repair, each entry
 * returns to its home port if that is legal, or else stays if its port is legal, or else is chosen
 * by load. LIDs that need only detours (detour.h) are spared this visit to every switch.
 */
#include "routing/fattree/tables.h"

#include <stdlib.h>
#include <sys/param.h>

#include "routing/destinations.h"
#include "routing/fattree/balance.h"
#include "routing/fattree/detour.h"
#include "routing/fattree/extra_lids.h"
#include "routing/fattree/likely_links.h"
#include "routing/fattree/link_loads.h"
#include "routing/fattree/stale_routes.h"
#include "routing/fattree/state.h"
#include "routing/fattree/switch_classes.h"
#include "routing/lft_transpose.h"
#include "util/alloc.h"

/*
 * The first hosts chose their routes without knowing the later hosts' load, so a first plan is
 * improved in rounds, until UNIMPROVED_HOSTS hosts in a row find nothing better. The work is
 * limited in steps and not in time, so that the result is the same on every machine.
 */
enum { MAX_ROUNDS = 8, MAX_STEPS = 300 * 1000 * 1000, UNIMPROVED_HOSTS = 256 };

struct filler {
	const struct routing_job *job;
	const struct graph *graph;
	const struct fattree_state *past; /* NULL for a first plan. */
	struct fattree_state *state;
	bool has_new_hosts, has_new_links, has_degraded_links;
	struct destination *all;
	uint32_t count;
	bool *stale; /* By LID. */

	/* For the current role. */
	enum role role;
	struct destination *work; /* The LIDs to route. */
	uint32_t work_count;
	struct destination *detoured; /* The LIDs that need only detours. */
	uint32_t detoured_count;
	uint32_t *targets, target_count; /* The vertices of `work`, once each. */
	struct updn_paths paths;
	struct balance balance;
	struct switch_classes *classes; /* For the hosts of a first plan. */
	uint32_t unimproved; /* Hosts in a row that found nothing to improve. */

	/*
	 * Used when there are new links. By LID: how many switches its flows pass. By vertex: the
	 * least such number among its hosts.
	 */
	uint32_t *breadth, *least_breadth;

	/* For the current LID, by vertex. */
	struct lft_transpose transposed;
	uint8_t *ports;
	uint8_t *home; /* NO_ROUTE if there is none. */
};

static void write_column(struct filler *f, const struct destination *to)
{
	const struct link *links = f->graph->links;
	const uint32_t *via = f->balance.via;
	uint8_t *ports = f->ports, exit = f->graph->fabric->ports[to->exit_port].number;

	for (uint32_t v = 0, count = f->graph->count; v < count; v++)
		ports[v] = via[v] == NO_INDEX ? exit : links[via[v]].port;
}

static uint32_t allowed_link(const struct filler *f, uint32_t v, uint8_t port)
{
	uint32_t l = graph_link_at(f->graph, v, port);

	return l != NO_INDEX && updn_paths_allow(&f->paths, v, &f->graph->links[l]) ? l : NO_INDEX;
}

static void keep_allowed_links(struct filler *f)
{
	for (uint32_t v = 0; v < f->graph->count; v++) {
		uint32_t l = allowed_link(f, v, f->home[v]);

		f->balance.via[v] = l != NO_INDEX ? l : allowed_link(f, v, f->ports[v]);
		f->balance.movable[v] = f->balance.via[v] == NO_INDEX;
	}
}

/*
 * Moves routes onto new links where that is cheaper. An entry that leaves its home port for
 * balance, and not because of a failure, forgets that home so that it does not move back.
 */
static void spread_onto_new_links(struct filler *f)
{
	const struct balance *balance = &f->balance;
	uint32_t *before = xmemdup(balance->via, f->graph->count, sizeof(*before));

	balance_spread(&f->balance, &f->paths, true);
	for (uint32_t v = 0; v < f->graph->count; v++)
		if (balance->via[v] != before[v] && !balance->movable[v] &&
		    f->graph->links[before[v]].port == f->home[v])
			f->home[v] = NO_ROUTE;
	free(before);
}

/* Whether a host's flows pass more switches than the flows to another host of its switch do. */
static bool is_split(const struct filler *f, const struct destination *to)
{
	return f->breadth[to->lid] > f->least_breadth[to->vertex];
}

static void route_afresh(struct filler *f, const struct destination *to)
{
	if (!f->classes)
		memset(f->balance.via, 0xff, f->graph->count * sizeof(*f->balance.via));
	if (f->role == ROLE_EXTRA_LIDS)
		extra_lids_choose(&f->paths, f->job->plan, to, f->balance.via);
	else if (f->classes)
		switch_classes_choose(f->classes, &f->paths);
	else
		balance_choose(&f->balance, &f->paths);
	if (f->role != ROLE_EXTRA_LIDS)
		balance_add(&f->balance);
	write_column(f, to);
}

static void rebalance(struct filler *f, const struct destination *to)
{
	struct balance *balance = &f->balance;

	balance_read(balance, f->ports, LINK_KEPT);
	balance_remove(balance);
	keep_allowed_links(f);
	balance_choose(balance, &f->paths);
	if (f->has_degraded_links)
		balance_free_degraded(balance, &f->paths);
	if (f->has_new_links && is_split(f, to))
		spread_onto_new_links(f);
	else
		balance_spread(balance, &f->paths, false);
	balance_add(balance);
}

static bool is_known(const struct filler *f, const struct destination *to)
{
	return fattree_state_of_lid(f->past, to->lid).exit_port == to->exit_port;
}

static void repair(struct filler *f, const struct destination *to)
{
	if (!is_known(f, to)) {
		route_afresh(f, to);
		return;
	}
	fattree_state_recall_homes(f->state, f->past, to->lid, f->ports, f->home);
	if (f->role == ROLE_EXTRA_LIDS) {
		keep_allowed_links(f);
		extra_lids_choose(&f->paths, f->job->plan, to, f->balance.via);
	} else {
		rebalance(f, to);
	}
	write_column(f, to);
	fattree_state_remember_homes(f->state, to->lid, f->ports, f->home);
}

/* Another SM's column may have longer paths, and new entries could then break the order. */
static void free_doubtful_entries(struct filler *f, const struct destination *to)
{
	for (uint32_t v = 0; v < f->graph->count; v++) {
		if (v != to->vertex && allowed_link(f, v, f->ports[v]) == NO_INDEX) {
			memset(f->balance.movable, false, f->graph->count);
			return;
		}
		f->balance.movable[v] =
			plan_port(f->job->trusted, f->graph->vertices[v].sw, to->lid) == NO_ROUTE;
	}
}

static void infer(struct filler *f, const struct destination *to)
{
	struct balance *balance = &f->balance;

	free_doubtful_entries(f, to);
	if (!memchr(balance->movable, true, f->graph->count))
		return;
	balance_read(balance, f->ports, LINK_NEW);
	balance_remove(balance);
	likely_links_choose(balance, &f->paths);
	balance_add(balance);
	write_column(f, to);
}

static void improve(struct filler *f, const struct destination *to)
{
	struct balance *balance = &f->balance;

	if (f->job->trusted)
		free_doubtful_entries(f, to);
	else
		memset(balance->movable, true, f->graph->count);
	balance_read(balance, f->ports, LINK_NEW);
	balance_remove(balance);
	f->unimproved = balance_spread(balance, &f->paths, false) ? 0 : f->unimproved + 1;
	balance_add(balance);
	write_column(f, to);
}

static void measure_breadth(struct filler *f, const struct destination *to)
{
	if (!is_known(f, to))
		return;
	balance_read(&f->balance, f->ports, LINK_KEPT);
	f->breadth[to->lid] = balance_count_passed(&f->balance);
	f->least_breadth[to->vertex] = MIN(f->least_breadth[to->vertex], f->breadth[to->lid]);
}

static void offer_new_links(struct filler *f, const struct destination *to)
{
	struct balance *balance = &f->balance;

	if (!is_known(f, to) || is_split(f, to))
		return;
	memset(balance->movable, false, f->graph->count);
	balance_read(balance, f->ports, LINK_NEW);
	balance_remove(balance);
	balance_spread(balance, &f->paths, true);
	balance_add(balance);
	write_column(f, to);
}

static bool is_finished(const struct filler *f)
{
	return f->unimproved >= MIN(f->work_count, UNIMPROVED_HOSTS) ||
	       f->balance.steps > MAX_STEPS;
}

/*
 * With LMC, a later LID reads the port's earlier LIDs from the plan, so it must start a new batch.
 */
static void start_batch(struct filler *f, uint32_t first)
{
	struct lft_transpose *transposed = &f->transposed;

	transposed->width = 0;
	do
		transposed->lids[transposed->width++] = f->work[first++].lid;
	while (first < f->work_count && transposed->width < LFT_TRANSPOSE_WIDTH &&
	       !f->work[first].offset);
}

static void go_through_work(struct filler *f,
			    void (*step)(struct filler *, const struct destination *))
{
	for (uint32_t i = 0, target = 0; i < f->work_count;) {
		if (engine_is_cancelled(f->job->cancelled) || (step == improve && is_finished(f)))
			return;
		start_batch(f, i);
		if (f->past || step == improve)
			lft_transpose_read(&f->transposed, f->job->plan);
		for (uint32_t k = 0; k < f->transposed.width; k++, i++) {
			const struct destination *to = &f->work[i];

			if (!i || to->vertex != to[-1].vertex)
				updn_paths_select(&f->paths, target++);
			f->ports = lft_transpose_column(&f->transposed, k);
			balance_set_destination(&f->balance, to->vertex, to->exit_port);
			step(f, to);
		}
		lft_transpose_write(&f->transposed, f->job->plan);
	}
}

/*
 * Hosts whose flows are split get the first choice of new links. They are most likely the hosts
 * that lost those links before a restart, and then the tables become what they were before the
 * failure.
 */
static void repair_with_new_links(struct filler *f)
{
	f->breadth = xcalloc(f->job->plan->lid_count, sizeof(*f->breadth));
	f->least_breadth = xcalloc(f->graph->count, sizeof(*f->least_breadth));
	memset(f->least_breadth, 0xff, f->graph->count * sizeof(*f->least_breadth));
	go_through_work(f, measure_breadth);
	go_through_work(f, repair);
	go_through_work(f, offer_new_links);
	free(f->breadth);
	free(f->least_breadth);
}

static bool can_detour(const struct filler *f, const struct detours *detours,
		       const struct destination *to)
{
	struct fattree_lid then = fattree_state_of_lid(f->past, to->lid);

	return detours && !to->offset && then.routed && then.role == f->role && is_known(f, to) &&
	       detours_exist(detours, to);
}

static void list_work(struct filler *f, const struct detours *detours)
{
	f->work_count = f->detoured_count = f->target_count = f->unimproved = 0;
	for (const struct destination *to = f->all; to < f->all + f->count; to++) {
		if (f->state->lids[to->lid].role != f->role)
			continue;
		if (!f->stale[to->lid]) {
			fattree_state_copy_homes(f->state, f->past, to->lid);
		} else if (can_detour(f, detours, to)) {
			f->detoured[f->detoured_count++] = *to;
			f->stale[to->lid] = false;
		} else {
			if (!f->target_count || f->targets[f->target_count - 1] != to->vertex)
				f->targets[f->target_count++] = to->vertex;
			f->work[f->work_count++] = *to;
		}
	}
}

/*
 * Counts the senders at each vertex. Every host sends to storage, but only compute hosts count as
 * sending to compute hosts.
 */
static uint32_t *count_sources(const struct filler *f)
{
	uint32_t *sources = xcalloc(f->graph->count, sizeof(*sources));

	for (const struct destination *to = f->all; to < f->all + f->count; to++)
		sources[to->vertex] += f->state->lids[to->lid].role <= f->role && to->weighs;
	return sources;
}

/* While storage is routed, the compute hosts' load is added so that storage avoids it. */
static void add_compute_load(struct filler *f, int sign)
{
	for (uint32_t l = 0; f->role == ROLE_STORAGE && l < f->graph->link_count; l++)
		f->balance.load[l] += sign * f->state->traffic[ROLE_COMPUTE].load[l];
}

static void fill_role(struct filler *f, enum role role)
{
	if (engine_is_cancelled(f->job->cancelled))
		return;

	struct traffic *traffic = &f->state->traffic[role];
	struct detours *detours = f->job->trusted ? NULL : detours_create(f->job);
	bool weighs = role != ROLE_EXTRA_LIDS, carried = false;

	f->role = role;
	list_work(f, detours);
	traffic->sources = count_sources(f);
	updn_paths_init(&f->paths, f->graph, f->targets, f->target_count);
	balance_init(&f->balance, f->graph, traffic->sources);
	if (weighs && f->past)
		carried = link_loads_recall(&f->balance, f->job, role, f->stale);
	f->classes = weighs && !f->past ? switch_classes_create(&f->balance) : NULL;
	add_compute_load(f, 1);
	if (f->detoured_count)
		detours_take(detours, f->detoured, f->detoured_count, weighs ? &f->balance : NULL,
			     carried);
	detours_destroy(detours);
	if (weighs && f->job->trusted)
		go_through_work(f, infer);
	else if (weighs && f->past && f->has_new_links)
		repair_with_new_links(f);
	else
		go_through_work(f, repair);
	for (unsigned round = 0; weighs && (!f->past || f->job->trusted) && round < MAX_ROUNDS;
	     round++)
		go_through_work(f, improve);
	add_compute_load(f, -1);
	if (weighs)
		traffic->load = xmemdup(f->balance.load, f->graph->link_count, sizeof(uint32_t));
	switch_classes_destroy(f->classes);
	balance_release(&f->balance);
	updn_paths_release(&f->paths);
}

/* Roles are reassigned only when a host joins, so that a changed description moves no route. */
static void register_lid(struct filler *f, const struct destination *to)
{
	struct fattree_lid *lid = &f->state->lids[to->lid];
	bool known = is_known(f, to), was_late = known && lid->late;

	if (!to->weighs)
		lid->role = ROLE_EXTRA_LIDS;
	else if (f->has_new_hosts || lid->role == ROLE_EXTRA_LIDS)
		lid->role = to->storage ? ROLE_STORAGE : ROLE_COMPUTE;
	lid->exit_port = to->exit_port;
	lid->routed = true;
	lid->ownerless = false;
	lid->late = (!known || was_late) && f->state->damaged;
	/* A port's further LIDs follow its base LID, unless that only loses the routes of a job. */
	f->stale[to->lid] |= !known || (to->offset && f->stale[to->lid - 1] && !f->job->trusted);
	f->state->arrivals += lid->role == ROLE_COMPUTE && (!known || (was_late && !lid->late));
}

static void fill_roles(const struct filler *shared, enum role first, enum role last)
{
	struct filler f = *shared;

	f.targets = xcalloc(f.graph->count, sizeof(*f.targets));
	f.home = xcalloc(f.graph->count, sizeof(*f.home));
	f.work = xcalloc(f.count, sizeof(*f.work));
	f.detoured = xcalloc(f.count, sizeof(*f.detoured));
	lft_transpose_init(&f.transposed, f.graph);
	for (enum role role = first; role <= last; role++)
		fill_role(&f, role);
	lft_transpose_release(&f.transposed);
	free(f.detoured);
	free(f.work);
	free(f.home);
	free(f.targets);
}

/*
 * In a large first plan, the hosts and the extra LIDs can be routed on two threads. With LMC they
 * cannot, because a port's later LIDs depend on the routes of its base LID.
 */
static bool may_fill_side_by_side(const struct filler *f)
{
	for (uint32_t i = 0; i < f->count; i++)
		if (f->all[i].offset)
			return false;
	return !f->past && (uint64_t)f->count * f->graph->count > ENGINE_THREADED_ENTRIES;
}

static void fill_side_by_side(const struct filler *f)
{
	for (uint32_t v = 0; v < f->graph->count; v++)
		engine_own_row(f->job->plan, f->graph->vertices[v].sw);
#pragma omp parallel sections
	{
#pragma omp section
		fill_roles(f, ROLE_COMPUTE, ROLE_STORAGE);
#pragma omp section
		fill_roles(f, ROLE_EXTRA_LIDS, ROLE_EXTRA_LIDS);
	}
}

void fattree_tables_fill(const struct routing_job *job)
{
	struct fattree_state *state = job->plan->engine_state;
	const struct graph *graph = &state->graph;
	struct filler f = {
		.job = job,
		.graph = graph,
		.past = job->previous ? job->previous->engine_state : NULL,
		.state = state,
		.stale = stale_routes_find(job, graph),
	};

	f.all = destinations_list(graph, job->plan->lid_count, &f.count);
	for (uint32_t l = 0; l < graph->link_count; l++) {
		f.has_new_links |= graph->links[l].gained;
		f.has_degraded_links |= graph->links[l].degraded;
	}
	for (uint32_t i = 0; i < f.count; i++)
		f.has_new_hosts |= f.all[i].weighs && !is_known(&f, &f.all[i]);
	for (uint32_t i = 0; i < f.count; i++)
		register_lid(&f, &f.all[i]);
	if (may_fill_side_by_side(&f))
		fill_side_by_side(&f);
	else
		fill_roles(&f, ROLE_COMPUTE, ROLE_EXTRA_LIDS);
	if (f.past)
		stale_routes_prune_unrouted(job, graph);
	free(f.stale);
	free(f.all);
}
