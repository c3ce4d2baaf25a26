/*
 * Dijkstra's search, backwards from the target. A vertex's best offer is put to the turns only when
 * the vertex is about to settle, so few dependencies are admitted that no route uses.
 *
 * A path costs the flows that it meets. Those to the same LID do not count, since one host cannot
 * take more than its own link carries; and those that it travels with count less after the first
 * link, since only the narrowest share on a path limits a flow.
 */
#include "routing/general_search.h"

#include <stdlib.h>
#include <string.h>

#include "routing/general_tree.h"
#include "util/alloc.h"

enum state { UNSEEN, OFFERED, SETTLED, LOST };
enum { SHARED_DETOUR_HOPS = 12 };

#define NO_OFFER UINT64_MAX
#define MOVE_COST (UINT64_C(1) << 46) /* More than any path. */

void search_init(struct search *search, struct turns *turns, const bool *tree)
{
	const struct net *net = turns->net;

	*search = (struct search){
		.turns = turns,
		.net = net,
		.tree = tree,
		.load = xcalloc(net->link_count, sizeof(*search->load)),
		.turn_load = xcalloc(turns->count, sizeof(*search->turn_load)),
		.via = xcalloc(net->count, sizeof(*search->via)),
		.order = xcalloc(net->count, sizeof(*search->order)),
		.flow = xcalloc(net->count, sizeof(*search->flow)),
		.toward = xcalloc(net->count, sizeof(*search->toward)),
		.heap = xcalloc(net->count, sizeof(*search->heap)),
		.place = xcalloc(net->count, sizeof(*search->place)),
		.cost = xcalloc(net->count, sizeof(*search->cost)),
		.state = xcalloc(net->count, sizeof(*search->state)),
	};
	for (uint32_t v = 0; v < net->count; v++)
		search->host_count += net->vertices[v].hosts;
	/* What a link would cost if every path had one hop. */
	search->hop_cost =
		FULL_SPEED * (1 + search->host_count * search->host_count / (net->link_count + 1));
}

void search_release(struct search *search)
{
	free(search->load);
	free(search->turn_load);
	free(search->via);
	free(search->order);
	free(search->flow);
	free(search->toward);
	free(search->heap);
	free(search->place);
	free(search->cost);
	free(search->state);
}

/* The heap of vertices that have an offer */

static void put_at(struct search *s, uint32_t place, uint32_t v)
{
	s->heap[place] = v;
	s->place[v] = place;
}

static void offer(struct search *s, uint32_t v, uint32_t link, uint64_t cost)
{
	uint32_t place = s->state[v] == OFFERED ? s->place[v] : s->heap_size++;

	s->state[v] = OFFERED;
	s->via[v] = link;
	s->cost[v] = cost;
	for (; place && s->cost[s->heap[(place - 1) / 2]] > cost; place = (place - 1) / 2)
		put_at(s, place, s->heap[(place - 1) / 2]);
	put_at(s, place, v);
}

static uint32_t take_cheapest(struct search *s)
{
	uint32_t cheapest = s->heap[0], last = s->heap[--s->heap_size], place = 0;

	for (uint32_t child = 1; child < s->heap_size; child = 2 * place + 1) {
		child += child + 1 < s->heap_size &&
			 s->cost[s->heap[child + 1]] < s->cost[s->heap[child]];
		if (s->cost[s->heap[child]] >= s->cost[last])
			break;
		put_at(s, place, s->heap[child]);
		place = child;
	}
	put_at(s, place, last);
	return cheapest;
}

/* Prices */

/* The turn that packets take after the next hop of a settled vertex. */
static struct turn onward_turn(const struct search *s, uint32_t v)
{
	uint32_t out = s->via[v], next = out == NO_INDEX ? NO_INDEX : s->via[s->net->links[out].to];

	return next == NO_INDEX ? (struct turn){ .admitted = UINT8_MAX }
				: *turns_at(s->turns, out, next);
}

static bool moves(const struct search *s, const struct wishes *wishes, uint32_t v, uint32_t link)
{
	return wishes->keep && wishes->keep[v] != link && !s->net->links[link].is_new;
}

/* Of reaching the target from `v` by `link`, which leads to a settled vertex. */
static inline uint64_t price(const struct search *s, const struct wishes *wishes, uint32_t v,
			     uint32_t link, struct turn onward)
{
	const struct net_link *in = &s->net->links[link];
	uint32_t out = s->via[in->to];
	uint64_t met = s->load[link], cost = s->cost[in->to] + s->hop_cost;

	if (!in->up)
		return NO_OFFER;
	if (out != NO_INDEX) {
		uint32_t index = turns_index(s->turns, link, out);
		struct turn turn = s->turns->all[index];

		if ((turn.barred | onward.refused) == UINT8_MAX)
			return NO_OFFER;
		/* Every further dependency may bar a turn that a later route needs. */
		if (!turn.admitted || !(onward.admitted >> turn.lane & 1))
			cost += s->hop_cost / 16;
		if (in->axis > s->net->links[out].axis)
			cost += s->hop_cost;
		met -= s->turn_load[index] / 2;
	}
	if (moves(s, wishes, v, link))
		cost += MOVE_COST;
	if (wishes->avoid && wishes->avoid[v] == link)
		cost += s->hop_cost;
	/* A slow link holds back even a flow that has it to itself. */
	return cost + met * in->slowness + s->host_count * (in->slowness - FULL_SPEED);
}

/* The search */

static bool admit(const struct search *s, uint32_t link)
{
	uint32_t out = s->via[s->net->links[link].to];

	return out == NO_INDEX || turns_admit(s->turns, link, out, s->via[s->net->links[out].to]);
}

static void settle(struct search *s, uint32_t v)
{
	s->state[v] = SETTLED;
	s->order[s->count++] = v;
}

static void make_offers(struct search *s, const struct wishes *wishes, uint32_t v)
{
	struct turn onward = onward_turn(s, v);

	NET_FOREACH_LINK (side, s->net, v) {
		const struct net_link *link = &s->net->links[side];

		if (s->state[link->to] == SETTLED)
			continue;

		uint64_t cost = price(s, wishes, link->to, link->back, onward);

		if (cost < s->cost[link->to])
			offer(s, link->to, link->back, cost);
	}
}

static void seek_offer(struct search *s, const struct wishes *wishes, uint32_t v)
{
	s->state[v] = UNSEEN;
	s->via[v] = NO_INDEX;
	s->cost[v] = NO_OFFER;
	NET_FOREACH_LINK (link, s->net, v) {
		uint32_t next = s->net->links[link].to;

		if (s->state[next] != SETTLED)
			continue;

		uint64_t cost = price(s, wishes, v, link, onward_turn(s, next));

		if (cost < s->cost[v])
			offer(s, v, link, cost);
	}
}

static void grow(struct search *s, const struct wishes *wishes)
{
	while (s->heap_size) {
		uint32_t v = take_cheapest(s);

		if (admit(s, s->via[v])) {
			settle(s, v);
			/* Those behind a detour share it, rather than each change its own entry. */
			if (moves(s, wishes, v, s->via[v]))
				s->cost[v] -= SHARED_DETOUR_HOPS * s->hop_cost;
			make_offers(s, wishes, v);
		} else {
			seek_offer(s, wishes, v);
		}
	}
}

static void start(struct search *s, uint32_t target)
{
	memset(s->via, 0xff, s->net->count * sizeof(*s->via));
	memset(s->cost, 0xff, s->net->count * sizeof(*s->cost));
	memset(s->state, UNSEEN, s->net->count);
	s->target = target;
	s->count = 0;
	s->cost[target] = 0;
	settle(s, target);
}

/* Settles whatever reaches a settled vertex by `via`. */
static void follow(struct search *s, const uint32_t *via)
{
	const struct net_link *links = s->net->links;
	uint32_t *path = s->heap;

	for (uint32_t first = 0; first < s->net->count; first++) {
		uint32_t length = 0;

		for (uint32_t v = first; s->state[v] == UNSEEN; v = links[via[v]].to) {
			s->state[v] = LOST;
			if (via[v] == NO_INDEX || !links[via[v]].up)
				break;
			path[length++] = v;
		}
		while (length--) {
			uint32_t v = path[length];

			if (s->state[links[via[v]].to] != SETTLED || !admit(s, via[v]))
				break;
			s->via[v] = via[v];
			settle(s, v);
		}
	}
}

bool search_trace(struct search *search, uint32_t target, const uint32_t *via)
{
	start(search, target);
	follow(search, via);
	return search->count == search->net->present_count;
}

/* Goes on from a traced part of a column, as if the search had found that. */
static void resume(struct search *s, const struct wishes *wishes)
{
	for (uint32_t i = 1; i < s->count; i++) {
		uint32_t v = s->order[i], link = s->via[v];

		s->cost[v] = price(s, wishes, v, link, onward_turn(s, s->net->links[link].to));
	}
	for (uint32_t v = 0; v < s->net->count; v++)
		if (s->state[v] != SETTLED)
			seek_offer(s, wishes, v);
	grow(s, wishes);
}

/*
 * Puts the stranded vertices on the tree, with all that lie on their way: the tree's turns
 * are always admitted. The others keep their links where they can.
 */
static void escape(struct search *s)
{
	const struct net *net = s->net;
	uint32_t *via = xmemdup(s->via, net->count, sizeof(*via));

	for (uint32_t first = 0; first < net->count; first++) {
		if (s->state[first] == SETTLED || !net->vertices[first].present)
			continue;
		for (uint32_t v = first; v != s->target; v = net->links[via[v]].to)
			via[v] = s->toward[v];
	}
	search_trace(s, s->target, via);
	free(via);
}

static void rescue_stranded(struct search *s, const struct wishes *wishes)
{
	if (s->count < s->net->present_count)
		tree_orient(s->net, s->tree, s->target, s->toward);
	/* Each round leaves more vertices on the tree for good. */
	while (s->count < s->net->present_count) {
		escape(s);
		resume(s, wishes);
	}
}

void search_route(struct search *search, uint32_t target, struct wishes wishes)
{
	start(search, target);
	make_offers(search, &wishes, target);
	grow(search, &wishes);
	rescue_stranded(search, &wishes);
}

void search_complete(struct search *search, struct wishes wishes)
{
	resume(search, &wishes);
	rescue_stranded(search, &wishes);
}

double search_crowding(const struct search *search)
{
	const struct net *net = search->net;
	double sum = -search->own_pairs;

	for (uint32_t out = 0; out < net->link_count; out++) {
		double pairs = (double)search->load[out] * search->load[out];

		NET_FOREACH_LINK (side, net, net_tail(net, out)) {
			double together = search->turn_load[search->turns->first[out] + side];

			pairs -= together * together / 2;
		}
		sum += pairs * net->links[out].slowness;
	}
	return sum;
}

void search_weigh(struct search *search, int hosts)
{
	const struct net *net = search->net;

	if (!hosts)
		return;
	for (uint32_t v = 0; v < net->count; v++)
		search->flow[v] = net->vertices[v].hosts * hosts;
	for (uint32_t i = search->count; --i;) {
		uint32_t v = search->order[i], link = search->via[v], next = net->links[link].to;
		double flow = (int32_t)search->flow[v];

		search->own_pairs += flow * flow / hosts * net->links[link].slowness *
				     (next == search->target ? 1 : 0.5);
		search->flow[next] += search->flow[v];
		search->load[link] += search->flow[v];
		if (next != search->target)
			search->turn_load[turns_index(search->turns, link, search->via[next])] +=
				search->flow[v];
	}
}
