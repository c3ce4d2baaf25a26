#include "routing/general/spanning_tree.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { ROOT_CANDIDATES = 32, MAX_STEP_FACTOR = 64 };

/* Returns the sum of all hops. */
static uint64_t measure_hops(const struct stable_graph *stable, uint32_t root, uint32_t *hops,
			     uint32_t *queue)
{
	uint32_t count = 0;
	uint64_t sum = 0;

	memset(hops, 0xff, stable->count * sizeof(*hops));
	hops[queue[count++] = root] = 0;
	for (uint32_t i = 0; i < count; i++) {
		sum += hops[queue[i]];
		STABLE_FOREACH_LINK (link, stable, queue[i])
			if (hops[stable->links[link].to] == NO_INDEX)
				hops[queue[count++] = stable->links[link].to] = hops[queue[i]] + 1;
	}
	return sum;
}

/* On a grid, this makes the paths from the root take the axes in order, as the routes do. */
static bool is_better_branch(const struct stable_link *a, const struct stable_link *b)
{
	return a->axis != b->axis ? a->axis > b->axis : a->slowness < b->slowness;
}

bool *tree_choose(const struct stable_graph *stable, uint32_t *root)
{
	uint32_t *hops = xcalloc(stable->count, sizeof(*hops));
	uint32_t *queue = xcalloc(stable->count, sizeof(*queue));
	bool *tree = xcalloc(stable->link_count, sizeof(*tree));
	uint64_t least = UINT64_MAX;

	for (uint32_t v = 0; v < stable->count; v += howmany(stable->count, ROOT_CANDIDATES)) {
		uint64_t sum = measure_hops(stable, v, hops, queue);

		if (sum < least) {
			least = sum;
			*root = v;
		}
	}
	measure_hops(stable, *root, hops, queue);
	for (uint32_t v = 0; v < stable->count; v++) {
		const struct stable_link *best = NULL;

		STABLE_FOREACH_LINK (link, stable, v)
			if (hops[stable->links[link].to] < hops[v] &&
			    (!best || is_better_branch(&stable->links[link], best)))
				best = &stable->links[link];
		if (best)
			tree[best - stable->links] = tree[best->back] = true;
	}
	free(queue);
	free(hops);
	return tree;
}

struct forest {
	struct turns *turns;
	bool *tree;
	uint32_t *part; /* By vertex: a union-find forest of the tree's parts. */
	uint32_t part_count;
	bool keeps_lanes;
	bool takes_lanes; /* The tree may move turns that routes use to VL 0. */
};

static uint32_t part_of(const struct forest *f, uint32_t v)
{
	while (f->part[v] != v)
		v = f->part[v] = f->part[f->part[v]];
	return v;
}

static bool is_vl0_both_ways(const struct turns *turns, uint32_t in, uint32_t out)
{
	const struct stable_link *links = turns->stable->links;

	return !turns_at(turns, in, out)->lane &&
	       !turns_at(turns, links[out].back, links[in].back)->lane;
}

static bool has_vl0_junction(const struct forest *f, uint32_t link)
{
	STABLE_FOREACH_LINK (other, f->turns->stable, f->turns->stable->links[link].to)
		if (f->tree[other] && !is_vl0_both_ways(f->turns, link, other))
			return false;
	return true;
}

static bool admit_turn(const struct forest *f, uint32_t in, uint32_t out)
{
	if (f->takes_lanes && turns_at(f->turns, in, out)->barred & 1)
		turns_forget_one(f->turns, in, out);
	return turns_admit_on_vl0(f->turns, in, out);
}

/* Admits the turns between a link and the tree's links at its far end. */
static bool admit_junction(const struct forest *f, uint32_t link)
{
	const struct stable_graph *stable = f->turns->stable;

	STABLE_FOREACH_LINK (other, stable, stable->links[link].to)
		if (f->tree[other] &&
		    !(admit_turn(f, link, other) &&
		      admit_turn(f, stable->links[other].back, stable->links[link].back)))
			return false;
	return true;
}

static void join_parts(struct forest *f, const bool *among)
{
	const struct stable_graph *stable = f->turns->stable;

	for (uint32_t link = 0; link < stable->link_count && f->part_count > 1; link++) {
		uint32_t back = stable->links[link].back;

		if (link > back || !stable->links[link].up || (among && !among[link]))
			continue;

		uint32_t near = part_of(f, stable->links[back].to),
			 far = part_of(f, stable->links[link].to);

		if (f->keeps_lanes && !(has_vl0_junction(f, link) && has_vl0_junction(f, back)))
			continue;
		if (near != far && admit_junction(f, link) && admit_junction(f, back)) {
			f->tree[link] = f->tree[back] = true;
			f->part[near] = far;
			f->part_count--;
		}
	}
}

enum tree_method { AS_ADMITTED, KEEPING_LANES, BY_FORCE };

static uint32_t find_largest_part(const struct forest *f)
{
	const struct stable_graph *stable = f->turns->stable;
	uint32_t *sizes = xcalloc(stable->count, sizeof(*sizes)), largest = 0;

	for (uint32_t v = 0; v < stable->count; v++) {
		uint32_t part = part_of(f, v);

		sizes[part] += stable->vertices[v].present;
		if (sizes[part] > sizes[largest])
			largest = part;
	}
	free(sizes);
	return largest;
}

static void clear_vertex(const struct forest *f, uint32_t v, bool all_but_tree)
{
	const struct stable_graph *stable = f->turns->stable;

	STABLE_FOREACH_LINK (side, stable, v) {
		STABLE_FOREACH_LINK (out, stable, v) {
			bool is_down = !stable->links[side].up || !stable->links[out].up;
			bool is_in_tree = f->tree[side] && f->tree[out] && side != out;

			if (is_down || (all_but_tree && !is_in_tree))
				turns_forget_one(f->turns, stable->links[side].back, out);
		}
	}
}

/*
 * Revokes all turns but the tree's in every part except the largest. A packet that enters such a
 * part can then not leave it again, so any link can join the part to the rest without a credit
 * loop. Turns of links that are down are revoked too, since they could only block others. Returns
 * how many vertices the smaller parts have.
 */
static uint32_t clear_small_parts(const struct forest *f)
{
	const struct stable_graph *stable = f->turns->stable;
	uint32_t largest = find_largest_part(f), count = 0;

	for (uint32_t v = 0; v < stable->count; v++) {
		bool is_small = part_of(f, v) != largest;

		count += is_small && stable->vertices[v].present;
		clear_vertex(f, v, is_small);
	}
	return count;
}

static bool *grow_forest(struct turns *turns, const bool *best, const bool *second,
			 enum tree_method method)
{
	const struct stable_graph *stable = turns->stable;
	uint64_t max_steps = turns->max_steps;
	struct forest f = {
		.turns = turns,
		.tree = xcalloc(stable->link_count, sizeof(*f.tree)),
		.part = xcalloc(stable->count, sizeof(*f.part)),
		.part_count = stable->present_count,
		.keeps_lanes = method == KEEPING_LANES,
	};

	for (uint32_t v = 0; v < stable->count; v++)
		f.part[v] = v;
	turns->max_steps = UINT64_MAX;
	join_parts(&f, best);
	join_parts(&f, second);
	if (method == BY_FORCE && f.part_count > 1) {
		uint32_t cleared = clear_small_parts(&f);

		assert(cleared);
		/* The fewer turns must be admitted again, the more steps each search may take. */
		max_steps *= MIN(MAX_STEP_FACTOR, stable->count / cleared);
		f.takes_lanes = true;
	}
	join_parts(&f, NULL);
	turns->max_steps = max_steps;
	free(f.part);
	if (f.part_count == 1)
		return f.tree;
	free(f.tree);
	return NULL;
}

bool *tree_admit(struct turns *turns, const bool *best, const bool *second)
{
	return grow_forest(turns, best, second, AS_ADMITTED);
}

bool *tree_force(struct turns *turns, const bool *best, const bool *second)
{
	return grow_forest(turns, best, second, BY_FORCE);
}

static bool turns_on_vl0_at_end(const struct turns *turns, uint32_t link)
{
	const struct stable_link *in = &turns->stable->links[link];

	STABLE_FOREACH_LINK (other, turns->stable, in->to)
		if (other != in->back && is_vl0_both_ways(turns, link, other))
			return true;
	return false;
}

bool *tree_recover(struct turns *turns)
{
	const struct stable_graph *stable = turns->stable;
	bool *inner = xcalloc(stable->link_count, sizeof(*inner));
	bool *outer = xcalloc(stable->link_count, sizeof(*outer));

	for (uint32_t link = 0; link < stable->link_count; link++) {
		bool far = turns_on_vl0_at_end(turns, link);
		bool near = turns_on_vl0_at_end(turns, stable->links[link].back);

		inner[link] = near && far;
		outer[link] = near || far;
	}

	bool *tree = grow_forest(turns, inner, outer, KEEPING_LANES);

	free(outer);
	free(inner);
	return tree;
}

void tree_orient(const struct stable_graph *stable, const bool *tree, uint32_t root,
		 uint32_t *toward)
{
	uint32_t *queue = xcalloc(stable->count, sizeof(*queue)), count = 0;

	memset(toward, 0xff, stable->count * sizeof(*toward));
	queue[count++] = root;
	for (uint32_t i = 0; i < count; i++)
		STABLE_FOREACH_LINK (link, stable, queue[i])
			if (tree[link] && link != toward[queue[i]])
				toward[queue[count++] = stable->links[link].to] =
					stable->links[link].back;
	free(queue);
}
