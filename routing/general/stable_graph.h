/*
 * The switches and cables that a solution of the `general` engine was made for. Vertices and links
 * keep their numbers while cables fail and return. Nothing here refers to a fabric afterwards.
 */
#pragma once

#include "routing/graph.h"

/* A turn cannot see the VL of arrival, so further lanes would gain only about 1% of bandwidth. */
enum { GENERAL_MAX_LANES = 2 };

/* One direction of a cable. */
struct stable_link {
	uint32_t to;
	uint32_t back; /* The other direction. */
	uint16_t slowness; /* As in a graph. */
	uint8_t port;
	uint8_t lanes; /* Its VLs, up to NET_MAX_LANES. */
	uint8_t axis; /* Its dimension if the fabric is a grid, or else 0. */
	bool up;
	bool returned; /* Up, which it was not for the last plan. */
	bool is_new; /* No route has had the chance to use it. */
	bool awaits_routes; /* Adopted beside an avoided switch: it is new once that is avoided no
			     * more.
			     */
};

struct stable_vertex {
	uint32_t sw;
	uint32_t first, end; /* Its links. The first `neighbours` lead to different vertices. */
	uint32_t neighbours;
	uint32_t hosts;
	bool present;
};

struct stable_graph {
	uint32_t count, link_count, present_count;
	struct stable_vertex *vertices; /* In GUID order. */
	struct stable_link *links;
	uint32_t switch_count;
	uint32_t *vertex_of; /* By switch index. */
	uint8_t (*slots)[256]; /* As in a graph. */
};

struct graph_changes {
	uint32_t failed, returned; /* Links, since the last update. */
	bool outgrown; /* The fabric has a switch or a cable that the net lacks, or owes its share.
			*/
};

void stable_graph_init(struct stable_graph *stable, const struct graph *graph);
void stable_graph_copy(struct stable_graph *to, const struct stable_graph *from);
void stable_graph_release(struct stable_graph *stable);
/* Takes over which switches and links are there now, with their hosts and rates. */
struct graph_changes stable_graph_update(struct stable_graph *stable, const struct graph *graph);
/* Whether a link that is up touches a switch that is avoided in the fabric. */
bool stable_link_is_avoided(const struct stable_graph *stable, const struct fabric *fabric,
			    uint32_t link);
/* The link of `net` that is the same cable as `link` of `other`, or NO_INDEX. */
uint32_t stable_same_link(const struct stable_graph *stable, const struct stable_graph *other,
			  uint32_t link);

static inline uint32_t stable_vertex_of(const struct stable_graph *stable, uint32_t sw)
{
	return sw < stable->switch_count ? stable->vertex_of[sw] : NO_INDEX;
}

static inline uint32_t stable_link_at(const struct stable_graph *stable, uint32_t vertex,
				      uint8_t port)
{
	uint8_t slot = stable->slots[vertex][port];

	return slot == NO_SLOT ? NO_INDEX : stable->vertices[vertex].first + slot;
}

static inline uint32_t stable_link_tail(const struct stable_graph *stable, uint32_t link)
{
	return stable->links[stable->links[link].back].to;
}

#define STABLE_FOREACH_LINK(each, stable, from)                  \
	for (uint32_t each = (stable)->vertices[from].first,     \
		      each##_end = (stable)->vertices[from].end; \
	     (each) < each##_end; (each)++)
