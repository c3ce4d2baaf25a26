/*
 * Dijkstra's search, backwards from the target. The turn of a vertex's best offer is admitted only
 * when the vertex is about to settle, so few dependencies are admitted that no route uses.
 *
 * The cost of a path is the flows that it meets. Flows to the same LID do not count, since one host
 * cannot take more than its own link carries. A flow that shares several links in a row with the
 * path counts less after the first, since a flow is limited only by its narrowest share.
 */
#include "routing/general/path_search.h"

#include <stdlib.h>
#include <string.h>

#include "routing/general/spanning_tree.h"
#include "util/alloc.h"

enum state { UNSEEN, OFFERED, SETTLED, LOST };
enum { SHARED_DETOUR_HOPS = 12 };

#define NO_OFFER UINT64_MAX
#define MOVE_COST (UINT64_C(1) << 46) /* More than any path costs. */

static struct arrival *list_arrivals(const struct stable_graph *stable)
{
	struct arrival *arrivals = xcalloc(stable->link_count, sizeof(*arrivals));

	for (uint32_t side = 0; side < stable->link_count; side++) {
		const struct stable_link *in = &stable->links[stable->links[side].back];

		arrivals[side] = (struct arrival){
			.from = stable->links[side].to,
			.link = stable->links[side].back,
			.slowness = in->slowness,
			.axis = in->axis,
			.up = in->up,
		};
	}
	return arrivals;
}

void search_init(struct search *search, struct turns *turns, const bool *tree)
{
	const struct stable_graph *stable = turns->stable;

	*search = (struct search){
		.turns = turns,
		.stable = stable,
		.tree = tree,
		.arrivals = list_arrivals(stable),
		.turn_load = xcalloc(turns->count, sizeof(*search->turn_load)),
		.via = xcalloc(stable->count, sizeof(*search->via)),
		.order = xcalloc(stable->count, sizeof(*search->order)),
		.flow = xcalloc(stable->count, sizeof(*search->flow)),
		.toward = xcalloc(stable->count, sizeof(*search->toward)),
		.hops = xcalloc(stable->count, sizeof(*search->hops)),
		.path = xcalloc(stable->count + 1, sizeof(*search->path)),
		.feeders = xcalloc(stable->count, sizeof(*search->feeders)),
		.heap.entries = xcalloc(stable->count, sizeof(*search->heap.entries)),
		.heap.place = xcalloc(stable->count, sizeof(*search->heap.place)),
		.to_beat = xcalloc(stable->count, sizeof(*search->to_beat)),
		.cost = xcalloc(stable->count, sizeof(*search->cost)),
		.meets_new = xcalloc(stable->count, sizeof(*search->meets_new)),
		.state = xcalloc(stable->count, sizeof(*search->state)),
	};
	for (uint32_t v = 0; v < stable->count; v++)
		search->host_count += stable->vertices[v].hosts;
	/* What a link would cost if every path had one hop. */
	search->hop_cost = FULL_SPEED *
			   (1 + search->host_count * search->host_count / (stable->link_count + 1));
}

void search_release(struct search *search)
{
	free(search->arrivals);
	free(search->turn_load);
	free(search->via);
	free(search->order);
	free(search->flow);
	free(search->toward);
	free(search->rooted);
	free(search->hops);
	free(search->path);
	free(search->feeders);
	free(search->heap.entries);
	free(search->heap.place);
	free(search->to_beat);
	free(search->cost);
	free(search->meets_new);
	free(search->state);
}

/* Prices */

/* `link` must lead to a settled vertex. */
static bool leads_over_new_link(const struct search *s, uint32_t link)
{
	return s->stable->links[link].is_new || s->meets_new[s->stable->links[link].to];
}

static bool moves(const struct search *s, const struct preferences *preferences, uint32_t v,
		  uint32_t link)
{
	return preferences->keep && preferences->keep[v] != link && !leads_over_new_link(s, link);
}

/* What all paths through a settled vertex have in common. */
struct junction {
	uint64_t cost; /* The vertex's own cost, plus one hop. */
	/* Adding a link of the vertex gives the turn for packets that arrive by that cable. */
	uint32_t first_turn;
	struct turn onward; /* The turn that packets take after the next hop. */
	uint8_t axis;
	bool is_target;
};

static inline struct junction junction_at(const struct search *s, uint32_t v)
{
	struct junction at = {
		.cost = s->cost[v] + s->hop_cost,
		.onward.admitted = UINT8_MAX,
		.is_target = v == s->target,
	};

	if (at.is_target)
		return at;
	at.first_turn = s->turns->first[s->via[v]];
	at.axis = s->arrivals[s->hops[v].side].axis;
	if (s->hops[v].turn != NO_INDEX)
		at.onward = s->turns->all[s->hops[v].turn];
	return at;
}

/*
 * The cost of reaching the target for a packet that arrives at the junction by the cable of `side`.
 */
static inline __attribute__((always_inline)) uint64_t price(const struct search *s,
							    const struct preferences *preferences,
							    const struct junction *at,
							    uint32_t side)
{
	const struct arrival *in = &s->arrivals[side];
	uint64_t met = in->load, cost = at->cost;
	bool is_barred = !in->up;

	if (!at->is_target) {
		uint32_t index = at->first_turn + side;
		struct turn turn = s->turns->all[index];
		bool is_known = (turn.admitted != 0) & at->onward.admitted >> turn.lane;

		is_barred |= (turn.barred | at->onward.refused) == UINT8_MAX;
		/* Every further dependency may bar a turn that a later route needs. */
		cost += !is_known * (s->hop_cost / 16);
		cost += (in->axis > at->axis) * s->hop_cost;
		met -= s->turn_load[index] / 2;
	}
	if (moves(s, preferences, in->from, in->link))
		cost += MOVE_COST;
	if (preferences->avoid && preferences->avoid[in->from] == in->link)
		cost += s->hop_cost;
	/* A slow link holds back even a flow that has it to itself. */
	cost += met * in->slowness + s->host_count * (in->slowness - FULL_SPEED);
	return cost | is_barred * NO_OFFER;
}

/* The cost of reaching the target by `link`, which must lead to a settled vertex. */
static uint64_t price_link(const struct search *s, const struct preferences *preferences,
			   uint32_t link)
{
	struct junction at = junction_at(s, s->stable->links[link].to);

	return price(s, preferences, &at, s->stable->links[link].back);
}

/*
 * Works out the cost of `v`, and of the vertices on its path. search_trace() leaves costs unknown,
 * since only the few vertices that a detour may lead to need one.
 */
static void find_cost(struct search *s, const struct preferences *preferences, uint32_t v)
{
	uint32_t length = 0;

	for (; s->cost[v] == NO_OFFER; v = s->hops[v].next)
		s->path[length++] = v;
	while (length--)
		s->cost[s->path[length]] = price_link(s, preferences, s->via[s->path[length]]);
}

/* The search */

static inline void offer(struct search *s, uint32_t v, uint32_t link, uint64_t cost)
{
	if (s->state[v] == OFFERED)
		heap_lower(&s->heap, v, cost);
	else
		heap_add(&s->heap, v, cost);
	s->state[v] = OFFERED;
	s->via[v] = link;
	s->to_beat[v] = cost;
}

static inline void put_in_order(struct search *s, uint32_t v, uint32_t link)
{
	s->via[v] = link;
	s->state[v] = SETTLED;
	s->to_beat[v] = 0;
	s->order[s->count++] = v;
}

/* Settles `v` on a link to a settled vertex, if the turn there can be admitted. */
static inline bool settle(struct search *s, uint32_t v, uint32_t link)
{
	struct hop hop = { s->stable->links[link].to, s->stable->links[link].back, NO_INDEX };

	if (hop.next != s->target) {
		uint32_t out = s->via[hop.next];
		const struct hop *onward = &s->hops[hop.next];

		hop.turn = s->turns->first[out] + hop.side;
		if (!turns_are_admitted(s->turns, hop.turn, onward->turn) &&
		    !turns_admit(s->turns, link, out, s->via[onward->next]))
			return false;
	}
	s->hops[v] = hop;
	s->meets_new[v] = leads_over_new_link(s, link);
	put_in_order(s, v, link);
	return true;
}

static void make_offers(struct search *s, const struct preferences *preferences, uint32_t v)
{
	struct junction at = junction_at(s, v);
	uint32_t *sides = s->sides, count = 0;

	/*
	 * Most links lose even at their lowest possible cost. They are filtered out without a
	 * branch, which the processor would mispredict.
	 */
	STABLE_FOREACH_LINK (side, s->stable, v) {
		const struct arrival *in = &s->arrivals[side];

		sides[count] = side;
		count += at.cost + (uint64_t)(in->load / 2) * in->slowness < s->to_beat[in->from];
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct arrival *in = &s->arrivals[sides[i]];
		uint64_t cost = price(s, preferences, &at, sides[i]);

		if (cost < s->to_beat[in->from])
			offer(s, in->from, in->link, cost);
	}
}

static void seek_offer(struct search *s, const struct preferences *preferences, uint32_t v)
{
	s->state[v] = UNSEEN;
	s->via[v] = NO_INDEX;
	s->to_beat[v] = NO_OFFER;
	STABLE_FOREACH_LINK (link, s->stable, v) {
		if (s->state[s->stable->links[link].to] != SETTLED)
			continue;

		find_cost(s, preferences, s->stable->links[link].to);

		uint64_t cost = price_link(s, preferences, link);

		if (cost < s->to_beat[v])
			offer(s, v, link, cost);
	}
}

static void grow(struct search *s, const struct preferences *preferences)
{
	while (s->heap.size) {
		uint32_t v = heap_take(&s->heap);

		s->cost[v] = s->to_beat[v];
		if (settle(s, v, s->via[v])) {
			/*
			 * A discount makes vertices further back share this detour, so that fewer
			 * entries change.
			 */
			if (moves(s, preferences, v, s->via[v]))
				s->cost[v] -= SHARED_DETOUR_HOPS * s->hop_cost;
			make_offers(s, preferences, v);
		} else {
			seek_offer(s, preferences, v);
		}
	}
}

static void start(struct search *s, uint32_t target)
{
	memset(s->via, 0xff, s->stable->count * sizeof(*s->via));
	memset(s->to_beat, 0xff, s->stable->count * sizeof(*s->to_beat));
	memset(s->state, UNSEEN, s->stable->count);
	memset(s->meets_new, false, s->stable->count * sizeof(*s->meets_new));
	s->target = target;
	s->cost[target] = 0;
	s->count = s->traced = 0;
	put_in_order(s, target, NO_INDEX);
}

/*
 * Fills in `hops`, except for the turns, and lists each vertex in `path` before its next hop.
 * Vertices on a loop or with no next hop are left out. A topological sort is faster here than
 * walking each path, whose end the processor would mispredict.
 */
static uint32_t sort_column(struct search *s, const uint32_t *via)
{
	const struct stable_link *links = s->stable->links;
	uint32_t *feeders = s->feeders, *path = s->path, count = 0, all = s->stable->count;
	struct hop *hops = s->hops;

	memset(feeders, 0, all * sizeof(*feeders));
	for (uint32_t v = 0; v < all; v++) {
		if (v == s->target || via[v] == NO_INDEX || !links[via[v]].up)
			hops[v] = (struct hop){ v, NO_INDEX, NO_INDEX };
		else
			hops[v] = (struct hop){ links[via[v]].to, links[via[v]].back, NO_INDEX };
		feeders[hops[v].next]++;
	}
	for (uint32_t v = 0; v < all; v++) {
		path[count] = v;
		count += !feeders[v];
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t next = path[count] = hops[path[i]].next;

		count += !--feeders[next];
	}
	return count;
}

bool search_trace_admitted(struct search *search, uint32_t target, const uint32_t *via)
{
	struct hop *hops = search->hops;
	bool is_final = true;

	start(search, target);
	for (uint32_t i = sort_column(search, via); i--;) {
		uint32_t v = search->path[i], next = hops[v].next;

		if (search->state[next] != SETTLED)
			continue;
		if (next != target)
			hops[v].turn = search->turns->first[via[next]] + hops[v].side;
		if (next == target ||
		    turns_are_admitted(search->turns, hops[v].turn, hops[next].turn))
			put_in_order(search, v, via[v]);
		else
			is_final = false;
	}
	search->traced = search->count;
	return is_final;
}

/* Settles every other vertex that reaches a settled vertex by `via`, admitting its turns. */
static void follow(struct search *s, const uint32_t *via)
{
	const struct stable_link *links = s->stable->links;
	uint32_t *path = s->path;

	for (uint32_t first = 0; first < s->stable->count; first++) {
		uint32_t length = 0;

		for (uint32_t v = first; s->state[v] == UNSEEN; v = links[via[v]].to) {
			s->state[v] = LOST;
			if (via[v] == NO_INDEX || !links[via[v]].up)
				break;
			path[length++] = v;
		}
		while (length--) {
			uint32_t v = path[length];

			if (s->state[links[via[v]].to] != SETTLED || !settle(s, v, via[v]))
				break;
		}
	}
}

bool search_trace(struct search *search, uint32_t target, const uint32_t *via)
{
	if (!search_trace_admitted(search, target, via))
		follow(search, via);
	search->traced = search->count;
	return search->count == search->stable->present_count;
}

bool search_rewind(struct search *search)
{
	while (search->traced && search->count > search->traced) {
		uint32_t v = search->order[--search->count];

		search->state[v] = LOST;
		search->via[v] = NO_INDEX;
	}
	return search->traced;
}

/* Continues the search from the traced part of a column, as if the search had found that part. */
static void resume(struct search *s, const struct preferences *preferences)
{
	for (uint32_t i = 1; i < s->count; i++)
		s->cost[s->order[i]] = NO_OFFER;
	for (uint32_t v = 0; v < s->stable->count; v++)
		if (s->state[v] != SETTLED)
			seek_offer(s, preferences, v);
	grow(s, preferences);
}

/*
 * Routes each vertex that found no admissible turn along the spanning tree, whose turns are always
 * admitted. All vertices on its way take the tree too. The others keep their links where they can.
 */
static void escape(struct search *s)
{
	const struct stable_graph *stable = s->stable;
	uint32_t *via = xmemdup(s->via, stable->count, sizeof(*via));

	for (uint32_t first = 0; first < stable->count; first++) {
		if (s->state[first] == SETTLED || !stable->vertices[first].present)
			continue;
		for (uint32_t v = first; v != s->target; v = stable->links[via[v]].to)
			via[v] = s->toward[v];
	}
	search_trace(s, s->target, via);
	s->traced = 0;
	free(via);
}

/* Points the tree at the target. Only the links between the root and the target are reversed. */
static void orient_tree(struct search *s)
{
	const struct stable_graph *stable = s->stable;

	if (!s->rooted) {
		s->rooted = xcalloc(stable->count, sizeof(*s->rooted));
		tree_orient(stable, s->tree, s->target, s->rooted);
	}
	memcpy(s->toward, s->rooted, stable->count * sizeof(*s->toward));
	for (uint32_t link = s->rooted[s->target]; link != NO_INDEX;
	     link = s->rooted[stable->links[link].to])
		s->toward[stable->links[link].to] = stable->links[link].back;
}

static void rescue_stranded(struct search *s, const struct preferences *preferences)
{
	if (s->count < s->stable->present_count)
		orient_tree(s);
	/* This ends, because a vertex that has taken the tree stays on it. */
	while (s->count < s->stable->present_count) {
		escape(s);
		resume(s, preferences);
	}
}

void search_route(struct search *search, uint32_t target, struct preferences preferences)
{
	start(search, target);
	make_offers(search, &preferences, target);
	grow(search, &preferences);
	rescue_stranded(search, &preferences);
}

void search_complete(struct search *search, struct preferences preferences)
{
	resume(search, &preferences);
	rescue_stranded(search, &preferences);
}

void search_add_load(struct search *search, const struct search *other)
{
	for (uint32_t side = 0; side < search->stable->link_count; side++)
		search->arrivals[side].load += other->arrivals[side].load;
	for (uint32_t turn = 0; turn < search->turns->count; turn++)
		search->turn_load[turn] += other->turn_load[turn];
	search->own_pairs += other->own_pairs;
}

double search_crowding(const struct search *search)
{
	const struct stable_graph *stable = search->stable;
	double sum = -search->own_pairs;

	for (uint32_t out = 0; out < stable->link_count; out++) {
		double load = search->arrivals[stable->links[out].back].load, pairs = load * load;

		STABLE_FOREACH_LINK (side, stable, stable_link_tail(stable, out)) {
			double together = search->turn_load[search->turns->first[out] + side];

			pairs -= together * together / 2;
		}
		sum += pairs * stable->links[out].slowness;
	}
	return sum;
}

void search_weigh(struct search *search, int hosts)
{
	const struct stable_graph *stable = search->stable;
	double own_pairs = 0;

	if (!hosts)
		return;
	for (uint32_t v = 0; v < stable->count; v++)
		search->flow[v] = stable->vertices[v].hosts * hosts;
	for (uint32_t i = search->count; --i;) {
		uint32_t v = search->order[i], flow = search->flow[v];
		struct hop hop = search->hops[v];
		struct arrival *in = &search->arrivals[hop.side];
		double pairs = (double)(int32_t)flow * (int32_t)flow * in->slowness;

		search->flow[hop.next] += flow;
		in->load += flow;
		own_pairs += pairs;
		if (hop.turn == NO_INDEX)
			own_pairs += pairs;
		else
			search->turn_load[hop.turn] += flow;
	}
	search->own_pairs += own_pairs / 2 / hosts;
}
