/*
 * A new dependency that runs from a lower rank to a higher is admitted at once. Otherwise its
 * start, and the channels that lead to its start and rank too high, are moved to just below its
 * end. If the end is itself among those channels, the dependency would close a cycle, and is
 * refused. Ranks are spaced widely, so no other channel has to move.
 */
#include "routing/general/turns.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define TOP_RANK (UINT64_C(1) << 62)
#define AXIS_STEP (UINT64_C(1) << 52)
#define RANK_STEP (UINT64_C(1) << 32)

enum { SEARCH_STEPS = 1 << 28, MIN_STEPS = 256 };

/* A channel whose predecessors are being listed. */
struct visit {
	uint32_t channel;
	uint32_t next, end; /* The links of its switch that are left to look at, as ways in. */
};

static uint32_t channel_of(uint32_t link, unsigned lane)
{
	return link * GENERAL_MAX_LANES + lane;
}

void turns_init(struct turns *turns, const struct stable_graph *stable, unsigned lanes)
{
	uint32_t channels = channel_of(stable->link_count, 0);

	*turns = (struct turns){
		.stable = stable,
		.lanes = lanes,
		.first = xcalloc(stable->link_count, sizeof(*turns->first)),
		.rank = xcalloc(channels, sizeof(*turns->rank)),
		.stack = xcalloc(channels, sizeof(*turns->stack)),
		.found = xcalloc(channels, sizeof(*turns->found)),
		.marked = xcalloc(channels, sizeof(*turns->marked)),
	};
	for (uint32_t v = 0; v < stable->count; v++) {
		STABLE_FOREACH_LINK (link, stable, v) {
			turns->first[link] = turns->count - stable->vertices[v].first;
			turns->count += stable->vertices[v].end - stable->vertices[v].first;
		}
	}
	for (uint32_t channel = 0; channel < channels; channel++)
		turns->rank[channel] =
			TOP_RANK + stable->links[channel / GENERAL_MAX_LANES].axis * AXIS_STEP;
	turns->all = xcalloc(turns->count, sizeof(*turns->all));
	/*
	 * Each turn tries VL 1 first. While only the first hops of routes use VL 0, no channel
	 * leads into VL 0, and so no cycle can pass through it.
	 */
	for (uint32_t i = 0; i < turns->count; i++)
		turns->all[i].lane = lanes > 1;
	turns->max_steps = MAX(MIN_STEPS, SEARCH_STEPS / (turns->count + 1));
	turns_forget(turns);
}

void turns_init_from(struct turns *turns, const struct stable_graph *stable,
		     const struct turns *from)
{
	uint32_t *same = xcalloc(stable->link_count, sizeof(*same));

	turns_init(turns, stable, from->lanes);
	for (uint32_t link = 0; link < stable->link_count; link++)
		same[link] = stable_same_link(from->stable, stable, link);
	for (uint32_t out = 0; out < stable->link_count; out++) {
		if (same[out] == NO_INDEX)
			continue;
		memcpy(&turns->rank[channel_of(out, 0)], &from->rank[channel_of(same[out], 0)],
		       GENERAL_MAX_LANES * sizeof(*turns->rank));
		STABLE_FOREACH_LINK (side, stable, stable_link_tail(stable, out))
			if (same[side] != NO_INDEX)
				turns->all[turns->first[out] + side] =
					from->all[from->first[same[out]] + same[side]];
	}
	free(same);
}

void turns_release(struct turns *turns)
{
	free(turns->all);
	free(turns->first);
	free(turns->rank);
	free(turns->stack);
	free(turns->found);
	free(turns->marked);
}

void turns_forget_one(struct turns *turns, uint32_t in, uint32_t out)
{
	struct turn *turn = turns_at(turns, in, out);
	uint8_t lacking = UINT8_MAX << MIN(turns->lanes, turns->stable->links[out].lanes);

	*turn = (struct turn){ .lane = turn->lane, .barred = lacking };
}

void turns_forget(struct turns *turns)
{
	const struct stable_graph *stable = turns->stable;

	for (uint32_t out = 0; out < stable->link_count; out++)
		STABLE_FOREACH_LINK (side, stable, stable_link_tail(stable, out))
			turns_forget_one(turns, stable->links[side].back, out);
}

static int by_rank(const void *a, const void *b, void *ranks)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	const uint64_t *rank = ranks;

	return rank[x] != rank[y] ? (rank[x] > rank[y]) - (rank[x] < rank[y]) : (x > y) - (x < y);
}

static void spread_ranks(struct turns *turns)
{
	uint32_t count = channel_of(turns->stable->link_count, 0);

	for (uint32_t channel = 0; channel < count; channel++)
		turns->found[channel] = channel;
	qsort_r(turns->found, count, sizeof(*turns->found), by_rank, turns->rank);
	for (uint32_t i = 0; i < count; i++)
		turns->rank[turns->found[i]] = TOP_RANK + i * RANK_STEP;
}

/* The channels that must move below `goal`. */
struct ancestors {
	uint32_t goal;
	/* The lengths of `found`, which lists predecessors first, and of `stack`. */
	uint32_t count, depth;
	uint64_t floor; /* The highest rank among their other predecessors. */
	uint64_t steps;
};

static void enter(struct turns *turns, struct ancestors *a, uint32_t channel)
{
	const struct stable_vertex *at =
		&turns->stable
			 ->vertices[stable_link_tail(turns->stable, channel / GENERAL_MAX_LANES)];

	turns->marked[channel] = true;
	turns->stack[a->depth++] = (struct visit){ channel, at->first, at->end };
	a->steps += at->end - at->first;
}

/* The next predecessor that ranks too high and has not been seen, or NO_INDEX. */
static uint32_t next_ancestor(const struct turns *turns, struct ancestors *a, struct visit *visit)
{
	uint32_t first = turns->first[visit->channel / GENERAL_MAX_LANES];
	uint64_t limit = turns->rank[a->goal];

	for (; visit->next < visit->end; visit->next++) {
		const struct turn *turn = &turns->all[first + visit->next];

		if (turn->lane != visit->channel % GENERAL_MAX_LANES)
			continue;
		for (unsigned rest = turn->admitted; rest; rest &= rest - 1) {
			uint32_t channel = channel_of(turns->stable->links[visit->next].back,
						      __builtin_ctz(rest));

			if (turns->rank[channel] < limit)
				a->floor = MAX(a->floor, turns->rank[channel]);
			else if (!turns->marked[channel])
				return channel;
		}
	}
	return NO_INDEX;
}

static bool find_ancestors(struct turns *turns, struct ancestors *a, uint32_t start)
{
	enter(turns, a, start);
	while (a->depth && a->steps <= turns->max_steps) {
		uint32_t channel = next_ancestor(turns, a, &turns->stack[a->depth - 1]);

		if (channel == a->goal)
			break;
		if (channel == NO_INDEX)
			turns->found[a->count++] = turns->stack[--a->depth].channel;
		else
			enter(turns, a, channel);
	}
	for (uint32_t i = 0; i < a->count; i++)
		turns->marked[turns->found[i]] = false;
	for (uint32_t i = 0; i < a->depth; i++)
		turns->marked[turns->stack[i].channel] = false;
	return !a->depth;
}

static bool rank_below(struct turns *turns, uint32_t from, uint32_t to)
{
	while (turns->rank[from] >= turns->rank[to]) {
		struct ancestors a = { .goal = to };

		if (!find_ancestors(turns, &a, from)) {
			turns->refusals++;
			return false;
		}

		uint64_t step = MIN(RANK_STEP, (turns->rank[to] - a.floor) / (a.count + 1));

		if (!step)
			spread_ranks(turns);
		for (uint32_t i = 0; step && i < a.count; i++)
			turns->rank[turns->found[i]] = turns->rank[to] - (a.count - i) * step;
	}
	return true;
}

static bool admit_start(struct turns *turns, uint32_t in, uint32_t out, unsigned lane)
{
	struct turn *turn = turns_at(turns, in, out);

	if (turn->barred >> lane & 1)
		return false;
	if (turn->admitted)
		return true;
	if (!rank_below(turns, channel_of(in, 0), channel_of(out, lane))) {
		turn->barred |= 1U << lane;
		return false;
	}
	*turn = (struct turn){ .lane = lane, .barred = ~(1U << lane), .admitted = 1 };
	return true;
}

static bool admit_on(struct turns *turns, uint32_t in, uint32_t out, uint32_t next, unsigned lane)
{
	if (turns_at(turns, in, out)->barred >> lane & 1)
		return false;
	if (next == NO_INDEX)
		return admit_start(turns, in, out, lane);

	struct turn *onward = turns_at(turns, out, next);
	uint8_t before = onward->admitted;

	if (!(before >> lane & 1) &&
	    (onward->refused >> lane & 1 ||
	     !rank_below(turns, channel_of(out, lane), channel_of(next, onward->lane)))) {
		onward->refused |= 1U << lane;
		return false;
	}
	onward->admitted |= 1U << lane;
	if (admit_start(turns, in, out, lane))
		return true;
	onward->admitted = before;
	return false;
}

bool turns_admit(struct turns *turns, uint32_t in, uint32_t out, uint32_t next)
{
	unsigned first = turns_at(turns, in, out)->lane;

	for (unsigned i = 0; i < turns->lanes; i++)
		if (admit_on(turns, in, out, next, (first + i) % turns->lanes))
			return true;
	return false;
}

bool turns_admit_on_vl0(struct turns *turns, uint32_t in, uint32_t out)
{
	return admit_start(turns, in, out, 0);
}
