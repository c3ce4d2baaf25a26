/*
 * In a grid, opposite sides of a square run along the same axis, and so do all sides of a triangle.
 * That sorts the links into bundles. Two bundles of different axes cross in some square, and two of
 * the same axis never do, so colouring the bundles yields the axes.
 */
#include "routing/general/grid_axes.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/bitset.h"

enum { MAX_BUNDLES = 512, MAX_AXES = 16 };

/* The paths of two hops from the current vertex to another vertex. */
struct corner {
	/* The current vertex, plus one. Any other value means that the rest is stale. */
	uint32_t seen_from;
	uint32_t count;
	uint32_t ways[2][2];
};

struct grid_scan {
	const struct stable_graph *stable;
	uint32_t *bundle; /* By link: a union-find forest of the bundles. */
	struct corner *corners; /* By vertex. */
	uint32_t (*crossings)[2]; /* Two sides of a square that meet. */
	size_t crossing_count, crossing_capacity;
};

static uint32_t bundle_of(const struct grid_scan *s, uint32_t link)
{
	while (s->bundle[link] != link)
		link = s->bundle[link] = s->bundle[s->bundle[link]];
	return link;
}

static void unite(const struct grid_scan *s, uint32_t a, uint32_t b)
{
	s->bundle[bundle_of(s, a)] = bundle_of(s, b);
}

static uint32_t link_between(const struct stable_graph *stable, uint32_t from, uint32_t to)
{
	STABLE_FOREACH_LINK (link, stable, from)
		if (stable->links[link].to == to)
			return link;
	return NO_INDEX;
}

static void add_square(struct grid_scan *s, const struct corner *corner)
{
	const struct stable_link *links = s->stable->links;
	const uint32_t *one = corner->ways[0], *other = corner->ways[1];

	if (link_between(s->stable, links[one[0]].to, links[other[0]].to) != NO_INDEX)
		return;
	unite(s, one[0], other[1]);
	unite(s, one[1], other[0]);
	GROW(s->crossings, s->crossing_capacity, s->crossing_count + 1);
	memcpy(s->crossings[s->crossing_count++], one, sizeof(*s->crossings));
}

static void add_way(const struct grid_scan *s, uint32_t v, uint32_t first, uint32_t second)
{
	struct corner *corner = &s->corners[s->stable->links[second].to];

	if (corner->seen_from != v + 1)
		*corner = (struct corner){ .seen_from = v + 1 };
	if (corner->count == NO_INDEX) {
		unite(s, first, second);
	} else if (corner->count++ < 2) {
		corner->ways[corner->count - 1][0] = first;
		corner->ways[corner->count - 1][1] = second;
	}
}

static void scan_vertex(struct grid_scan *s, uint32_t v)
{
	const struct stable_graph *stable = s->stable;
	uint32_t first = stable->vertices[v].first, end = first + stable->vertices[v].neighbours;

	STABLE_FOREACH_LINK (link, stable, v) {
		/* A path of two hops to a neighbour closes a triangle. */
		s->corners[stable->links[link].to] =
			(struct corner){ .seen_from = v + 1, .count = NO_INDEX };
		unite(s, link, stable->links[link].back);
		unite(s, link, link_between(stable, v, stable->links[link].to));
	}
	for (uint32_t link = first; link < end; link++) {
		const struct stable_vertex *middle = &stable->vertices[stable->links[link].to];

		for (uint32_t next = middle->first; next < middle->first + middle->neighbours;
		     next++)
			if (stable->links[next].to > v)
				add_way(s, v, link, next);
	}
	for (uint32_t far = v + 1; far < stable->count; far++)
		if (s->corners[far].seen_from == v + 1 && s->corners[far].count == 2)
			add_square(s, &s->corners[far]);
}

struct bundle {
	uint64_t crosses[BITSET_WORDS(MAX_BUNDLES)];
	uint8_t axis;
};

/* Numbers the bundles that cross others, from 1. Returns how many, or 0 if this is no grid. */
static uint32_t list_bundles(const struct grid_scan *s, uint32_t *number, struct bundle *bundles)
{
	uint32_t count = 0, covered = 0;

	for (size_t i = 0; i < s->crossing_count; i++) {
		uint32_t *a = &number[bundle_of(s, s->crossings[i][0])];
		uint32_t *b = &number[bundle_of(s, s->crossings[i][1])];

		if (a == b || count + 2 >= MAX_BUNDLES)
			return 0;
		*a = *a ?: ++count;
		*b = *b ?: ++count;
		bitset_add(bundles[*a].crosses, *b);
		bitset_add(bundles[*b].crosses, *a);
	}
	for (uint32_t link = 0; link < s->stable->link_count; link++)
		covered += number[bundle_of(s, link)] > 0;
	return covered >= s->stable->link_count - s->stable->link_count / 8 ? count : 0;
}

static bool colour_bundles(struct bundle *bundles, uint32_t count)
{
	for (uint32_t i = 1; i <= count; i++) {
		uint32_t taken = 0;

		BITSET_FOREACH (other, bundles[i].crosses, i)
			taken |= 1U << bundles[other].axis;
		bundles[i].axis = __builtin_ctz(~taken);
		if (bundles[i].axis == MAX_AXES)
			return false;
	}
	return count > 0;
}

void grid_axes_find(struct stable_graph *stable)
{
	struct grid_scan s = {
		.stable = stable,
		.bundle = xcalloc(stable->link_count, sizeof(*s.bundle)),
		.corners = xcalloc(stable->count, sizeof(*s.corners)),
	};
	struct bundle *bundles = xcalloc(MAX_BUNDLES, sizeof(*bundles));
	uint32_t *number = xcalloc(stable->link_count, sizeof(*number));

	for (uint32_t link = 0; link < stable->link_count; link++)
		s.bundle[link] = link;
	for (uint32_t v = 0; v < stable->count; v++)
		scan_vertex(&s, v);
	if (colour_bundles(bundles, list_bundles(&s, number, bundles)))
		for (uint32_t link = 0; link < stable->link_count; link++)
			stable->links[link].axis = bundles[number[bundle_of(&s, link)]].axis;
	free(number);
	free(bundles);
	free(s.crossings);
	free(s.corners);
	free(s.bundle);
}
