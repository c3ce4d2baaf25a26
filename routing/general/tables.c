#include "routing/general/tables.h"

#include <stdlib.h>

#include "routing/engine.h"
#include "routing/lft_transpose.h"
#include "util/alloc.h"

/* Threads pay off sooner here, since tracing an entry takes several times as long as reading it. */
enum { THREADED_ENTRIES = ENGINE_THREADED_ENTRIES / 8 };

enum verdict { UNJUDGED, STAYS, NEEDS_SEARCH };

struct updater {
	const struct general_tables *tables;
	const struct stable_graph *stable;
	enum general_update update;
	bool has_returned_links, has_new_links;
	struct search search;
	uint32_t *keep, *other; /* Two columns of links, by vertex. */
	/* From the vertices of `graph` to those of `stable`, and back. */
	uint32_t *vertex_of, *place_of;
	uint8_t *verdicts; /* By LID; borrowed. */

	/* The current LIDs, with their entries in the plan and, where needed, in the baseline. */
	const struct destination *batch[LFT_TRANSPOSE_WIDTH];
	struct lft_transpose now, baseline;
	bool is_changed;
};

static uint32_t switch_of(const struct general_tables *t, const struct destination *destination)
{
	return t->graph->vertices[destination->vertex].sw;
}

static bool has_baseline(const struct general_tables *t, const struct destination *destination)
{
	return t->baseline && t->baseline_targets[destination->lid] == switch_of(t, destination);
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
	const struct stable_graph *stable = tables->turns->stable;
	uint32_t *handed = xcalloc(stable->count, sizeof(*handed));
	const uint8_t **columns = xcalloc(tables->plan->lid_count, sizeof(*columns));
	const struct destination **by_exit =
		xcalloc(tables->graph->fabric->port_count, sizeof(void *));

	for (uint32_t i = 0; i < tables->destination_count; i++)
		if (!tables->destinations[i].offset)
			by_exit[tables->destinations[i].exit_port] = &tables->destinations[i];
	/*
	 * Hosts get columns by port and not by name, so that renaming a host changes no solution.
	 */
	for (uint32_t port = 0; port < tables->graph->fabric->port_count; port++) {
		const struct destination *destination = by_exit[port];

		if (!destination)
			continue;

		uint32_t v = destination->vertex, first = solution->first[v];
		uint32_t share = first + handed[v] % (solution->first[v + 1] - first);

		handed[v] += destination->weighs;
		columns[destination->lid] = solution->ports + (size_t)share * stable->count;
		tables->targets[destination->lid] = stable->vertices[v].sw;
	}
#pragma omp parallel for if (is_worth_threads(tables))
	for (uint32_t v = 0; v < stable->count; v++)
		for (uint32_t lid = 0; lid < tables->plan->lid_count; lid++)
			engine_set_port(tables->plan, stable->vertices[v].sw, lid,
					columns[lid] ? columns[lid][v] : NO_ROUTE);
	free(by_exit);
	free(columns);
	free(handed);
}

static void read_column(const struct stable_graph *stable, const struct plan *plan, uint32_t lid,
			uint32_t *via)
{
	for (uint32_t v = 0; v < stable->count; v++)
		via[v] = stable_link_at(stable, v, plan_port(plan, stable->vertices[v].sw, lid));
}

static void write_baseline(const struct updater *u, uint32_t lid)
{
	for (uint32_t i = 1; i < u->search.count; i++) {
		uint32_t v = u->search.order[i];

		engine_set_port(u->tables->baseline, u->stable->vertices[v].sw, lid,
				u->stable->links[u->search.via[v]].port);
	}
}

static void read_transposed(const struct updater *u, const struct lft_transpose *transposed,
			    uint32_t index, uint32_t *via)
{
	const uint8_t *ports = lft_transpose_column(transposed, index);

	memset(via, 0xff, u->stable->count * sizeof(*via));
	for (uint32_t place = 0, count = transposed->graph->count; place < count; place++)
		via[u->vertex_of[place]] =
			stable_link_at(u->stable, u->vertex_of[place], ports[place]);
}

/* Writes the current column, except the `first` vertices of its order, which are right already. */
static void write_transposed(struct updater *u, uint32_t index, uint32_t first)
{
	uint8_t *ports = lft_transpose_column(&u->now, index);

	for (uint32_t i = MAX(first, 1); i < u->search.count; i++) {
		uint32_t v = u->search.order[i];

		ports[u->place_of[v]] = u->stable->links[u->search.via[v]].port;
	}
	u->is_changed = true;
}

static bool takes_returned_link(const struct stable_graph *stable, const uint32_t *via)
{
	for (uint32_t v = 0; v < stable->count; v++)
		if (via[v] != NO_INDEX && stable->links[via[v]].returned)
			return true;
	return false;
}

static bool is_routed(const struct general_tables *t, const struct destination *destination)
{
	return t->targets[destination->lid] == switch_of(t, destination);
}

static bool goes_to_baseline(const struct updater *u, const struct destination *destination)
{
	return u->update == UPDATE_TO_BASELINE || !is_routed(u->tables, destination);
}

static bool baseline_matters(const struct updater *u, const struct destination *destination)
{
	return has_baseline(u->tables, destination) &&
	       (goes_to_baseline(u, destination) || u->has_returned_links);
}

/*
 * Fills in `keep` with the links that a LID should keep. Returns false if the plan has other links.
 */
static bool choose_keep(const struct updater *u, uint32_t index)
{
	const struct destination *destination = u->batch[index];

	if (is_routed(u->tables, destination))
		read_transposed(u, &u->now, index, u->keep);
	else
		memset(u->keep, 0xff, u->stable->count * sizeof(*u->keep));
	if (!baseline_matters(u, destination))
		return is_routed(u->tables, destination);
	read_transposed(u, &u->baseline, index, u->other);
	if (!goes_to_baseline(u, destination) && !takes_returned_link(u->stable, u->other))
		return true;
	for (uint32_t v = 0; v < u->stable->count; v++)
		if (u->other[v] != NO_INDEX && u->stable->links[u->other[v]].up)
			u->keep[v] = u->other[v];
	return false;
}

/* Compares two columns, except at the target switch, where each LID has its own port. */
static bool columns_agree(const struct lft_transpose *transposed, uint32_t a, uint32_t b,
			  uint32_t target)
{
	const uint8_t *x = lft_transpose_column(transposed, a),
		      *y = lft_transpose_column(transposed, b);

	return !memcmp(x, y, target) &&
	       !memcmp(x + target + 1, y + target + 1, transposed->graph->count - target - 1);
}

/*
 * Whether choose_keep() is sure to give the same column for both LIDs. On a large fabric it often
 * is, since the hosts of a switch share columns.
 */
static bool are_equivalent(const struct updater *u, uint32_t a, uint32_t b)
{
	const struct destination *x = u->batch[a], *y = u->batch[b];

	return is_routed(u->tables, x) && is_routed(u->tables, y) &&
	       baseline_matters(u, x) == baseline_matters(u, y) &&
	       columns_agree(&u->now, a, b, x->vertex) &&
	       (!baseline_matters(u, x) || columns_agree(&u->baseline, a, b, x->vertex));
}

/* LIDs with equal columns, which are traced once for all, as indices into the batch. */
struct lid_group {
	uint32_t count, index[LFT_TRANSPOSE_WIDTH];
	uint32_t target;
	bool is_written; /* The plan already has the links to keep. */
};

/* Decides whether the group's LIDs need a search, and counts the load of the part that stays. */
static void judge(struct updater *u, const struct lid_group *group)
{
	bool stays = u->search.count == u->stable->present_count && !u->has_new_links;
	int hosts = 0;

	for (const uint32_t *index = group->index; index < group->index + group->count; index++) {
		hosts += u->batch[*index]->weighs;
		u->verdicts[u->batch[*index]->lid] = stays ? STAYS : NEEDS_SEARCH;
		if (stays && !group->is_written)
			write_transposed(u, *index, 0);
	}
	search_weigh(&u->search, hosts);
}

/*
 * Counts the load of LIDs whose entries and turns need no change, and leaves the other LIDs
 * unjudged. It writes no turn and no table, so many threads may run it.
 */
static void count_unchanged(struct updater *u, const struct lid_group *group)
{
	if (group->is_written && search_trace_admitted(&u->search, group->target, u->keep))
		judge(u, group);
}

static void retain(struct updater *u, const struct lid_group *group)
{
	search_trace(&u->search, group->target, u->keep);
	judge(u, group);
}

static struct preferences preferences_for(const struct updater *u, uint32_t index)
{
	const struct destination *destination = u->batch[index];

	if (is_routed(u->tables, destination) || has_baseline(u->tables, destination))
		return (struct preferences){ .keep = u->keep };
	if (!destination->offset)
		return (struct preferences){ 0 };
	if (index && u->now.lids[index - 1] == destination->lid - 1)
		read_transposed(u, &u->now, index - 1, u->other);
	else
		read_column(u->stable, u->tables->plan, destination->lid - 1, u->other);
	return (struct preferences){ .avoid = u->other };
}

/* Each LID of the group searches for its own detours, which spreads them over the links. */
static void reroute(struct updater *u, const struct lid_group *group)
{
	const struct general_tables *t = u->tables;
	struct search *search = &u->search;

	for (uint32_t i = 0; i < group->count; i++) {
		const struct destination *destination = u->batch[group->index[i]];
		struct preferences preferences = preferences_for(u, group->index[i]);

		if (!i || !search_rewind(search))
			search_trace(search, group->target, u->keep);
		search_weigh(search, -(int)destination->weighs);
		if (u->has_new_links)
			search_route(search, group->target, preferences);
		else
			search_complete(search, preferences);
		search_weigh(search, destination->weighs);
		write_transposed(u, group->index[i], group->is_written ? search->traced : 0);
		if (t->baseline && !has_baseline(t, destination)) {
			write_baseline(u, destination->lid);
			t->baseline_targets[destination->lid] = switch_of(t, destination);
		}
	}
}

typedef void group_fn(struct updater *u, const struct lid_group *group);

static void read_batch(struct updater *u)
{
	bool needs_baseline = false;

	for (uint32_t i = 0; i < u->now.width; i++) {
		u->now.lids[i] = u->baseline.lids[i] = u->batch[i]->lid;
		needs_baseline |= baseline_matters(u, u->batch[i]);
	}
	u->baseline.width = u->now.width;
	u->is_changed = false;
	lft_transpose_read(&u->now, u->tables->plan);
	if (needs_baseline)
		lft_transpose_read(&u->baseline, u->tables->baseline);
}

static void visit_batch(struct updater *u, group_fn *visit)
{
	bool is_done[LFT_TRANSPOSE_WIDTH] = { false };

	read_batch(u);
	for (uint32_t i = 0; i < u->now.width; i++) {
		if (is_done[i])
			continue;

		uint32_t place = u->batch[i]->vertex;
		struct lid_group group = { 1, { i }, u->vertex_of[place], choose_keep(u, i) };

		for (uint32_t j = i + 1; j < u->now.width && u->batch[j]->vertex == place; j++) {
			if (!is_done[j] && are_equivalent(u, i, j)) {
				group.index[group.count++] = j;
				is_done[j] = true;
			}
		}
		visit(u, &group);
	}
	if (u->is_changed)
		lft_transpose_write(&u->now, u->tables->plan);
	u->now.width = 0;
}

static void visit_all(struct updater *u, enum verdict verdict, group_fn *visit)
{
	const struct general_tables *t = u->tables;

	for (uint32_t i = 0; i < t->destination_count && !engine_is_cancelled(t->cancelled); i++) {
		if (u->verdicts[t->destinations[i].lid] == verdict)
			u->batch[u->now.width++] = &t->destinations[i];
		if (u->now.width == LFT_TRANSPOSE_WIDTH)
			visit_batch(u, visit);
	}
	if (u->now.width)
		visit_batch(u, visit);
}

static void updater_init(struct updater *u, const struct general_tables *tables,
			 enum general_update update, uint8_t *verdicts)
{
	const struct stable_graph *stable = tables->turns->stable;
	const struct graph *graph = tables->graph;

	*u = (struct updater){
		.tables = tables,
		.stable = stable,
		.update = update,
		.keep = xcalloc(stable->count, sizeof(*u->keep)),
		.other = xcalloc(stable->count, sizeof(*u->other)),
		.vertex_of = xcalloc(graph->count, sizeof(*u->vertex_of)),
		.place_of = xcalloc(stable->count, sizeof(*u->place_of)),
	};
	u->verdicts = verdicts;
	for (uint32_t place = 0; place < graph->count; place++) {
		u->vertex_of[place] = stable_vertex_of(stable, graph->vertices[place].sw);
		u->place_of[u->vertex_of[place]] = place;
	}
	for (uint32_t link = 0; link < stable->link_count; link++) {
		u->has_returned_links |= stable->links[link].returned;
		u->has_new_links |= stable->links[link].is_new;
	}
	search_init(&u->search, tables->turns, tables->tree);
	lft_transpose_init(&u->now, graph);
	lft_transpose_init(&u->baseline, graph);
}

static void updater_release(struct updater *u)
{
	lft_transpose_release(&u->baseline);
	lft_transpose_release(&u->now);
	search_release(&u->search);
	free(u->place_of);
	free(u->vertex_of);
	free(u->other);
	free(u->keep);
}

/* Runs on each thread of an OpenMP team, which divides the LIDs among them. */
static void count_unchanged_part(struct updater *whole)
{
	const struct general_tables *t = whole->tables;
	struct updater u;

	updater_init(&u, t, whole->update, whole->verdicts);
#pragma omp for schedule(dynamic) nowait
	for (uint32_t first = 0; first < t->destination_count; first += LFT_TRANSPOSE_WIDTH) {
		u.now.width = MIN(LFT_TRANSPOSE_WIDTH, t->destination_count - first);
		for (uint32_t i = 0; i < u.now.width; i++)
			u.batch[i] = &t->destinations[first + i];
		visit_batch(&u, count_unchanged);
	}
#pragma omp critical(general_load)
	search_add_load(&whole->search, &u.search);
	updater_release(&u);
}

static void route_all(const struct general_tables *tables, enum general_update update)
{
	uint8_t *verdicts = xcalloc(tables->plan->lid_count, sizeof(*verdicts));
	struct updater u;

	updater_init(&u, tables, update, verdicts);
#pragma omp parallel if (is_worth_threads(tables))
	count_unchanged_part(&u);
	visit_all(&u, UNJUDGED, retain);
	visit_all(&u, NEEDS_SEARCH, reroute);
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
	const struct stable_graph *stable = tables->turns->stable;

	for (uint32_t i = 0; i < tables->destination_count; i++) {
		const struct destination *to = &tables->destinations[i];

		for (uint32_t v = 0; v < stable->count && tables->targets[to->lid] == NO_INDEX; v++)
			if (plan_port(tables->plan, stable->vertices[v].sw, to->lid) != NO_ROUTE)
				tables->targets[to->lid] = switch_of(tables, to);
	}
}

void general_tables_admit(const struct general_tables *tables)
{
	const struct stable_graph *stable = tables->turns->stable;
	uint32_t *via = xcalloc(stable->count, sizeof(*via));
	struct search search;

	search_init(&search, tables->turns, NULL);
	for (uint32_t i = 0; i < tables->destination_count; i++) {
		const struct destination *to = &tables->destinations[i];

		read_column(stable, tables->plan, to->lid, via);
		search_trace(&search, stable_vertex_of(stable, switch_of(tables, to)), via);
	}
	search_release(&search);
	free(via);
}

/* The switch that sends a LID to a port without a cable, or NO_INDEX. */
static uint32_t find_dead_end(const struct general_tables *t, uint32_t lid)
{
	const struct fabric *fabric = t->graph->fabric;
	const struct stable_graph *stable = t->turns->stable;

	for (uint32_t v = 0; v < t->graph->count; v++) {
		uint32_t sw = t->graph->vertices[v].sw;
		const struct node *node = fabric_switch_node(fabric, sw);
		uint8_t number = plan_port(t->plan, sw, lid);

		if (number && number <= node->port_count &&
		    fabric->ports[node->first_port + number].peer == NO_INDEX &&
		    !fabric->ports[node->first_port + number].sidelined &&
		    stable_link_at(stable, stable_vertex_of(stable, sw), number) == NO_INDEX)
			return sw;
	}
	return NO_INDEX;
}

/*
 * Adopted entries for a LID that no port has stay while they lead safely to an uncabled port, since
 * a host that is off may return there.
 */
static void prune_ownerless(const struct general_tables *t, uint32_t lid, struct search *search)
{
	const struct stable_graph *stable = t->turns->stable;
	uint32_t end = find_dead_end(t, lid);

	if (end == NO_INDEX) {
		withdraw(t, lid);
		return;
	}

	uint32_t *via = xcalloc(stable->count, sizeof(*via));

	if (!search->stable)
		search_init(search, t->turns, t->tree);
	read_column(stable, t->plan, lid, via);
	search_trace(search, stable_vertex_of(stable, end), via);
	for (uint32_t v = 0; v < stable->count; v++)
		if (stable->vertices[v].present && v != search->target &&
		    search->via[v] == NO_INDEX)
			engine_set_port(t->plan, stable->vertices[v].sw, lid, NO_ROUTE);
	free(via);
}

void general_tables_update(const struct general_tables *tables, enum general_update update)
{
	bool *is_wanted = xcalloc(tables->plan->lid_count, sizeof(*is_wanted));
	const struct destination *end = tables->destinations + tables->destination_count;
	bool has_work = update != UPDATE_NEW_LIDS;
	struct search search = { 0 };

	for (const struct destination *each = tables->destinations; each < end; each++)
		has_work |= tables->targets[each->lid] != switch_of(tables, each);
	if (has_work)
		route_all(tables, update);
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
			prune_ownerless(tables, lid, &search);
		}
	}
	search_release(&search);
	free(is_wanted);
}
