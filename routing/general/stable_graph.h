/*
 * The switches and cables for which `general` made its solution. Unlike in a struct graph, vertices
 * and links keep their numbers while cables fail and return, so that turns and trees can be carried
 * from plan to plan. A stable graph holds no pointer to a fabric.
 */
#pragma once

#include "routing/graph.h"

/*
 * An SL2VL table cannot see the VL on which a packet arrived, so more lanes than two would gain
 * only about 1% of bandwidth.
 */
enum { GENERAL_MAX_LANES = 2 };

/* One direction of a cable. */
struct stable_link {
	uint32_t to;
	uint32_t back; /* The link in the other direction. */
	uint16_t slowness; /* As in struct link. */
	uint8_t port;
	uint8_t lanes; /* Its data VLs, up to GENERAL_MAX_LANES. */
	uint8_t axis; /* Its dimension if the fabric is a grid, or else 0. */
	bool up;
	bool returned; /* It is up, and was down in the last plan. */
	bool is_new; /* No route has had the chance to use it. */
	/*
	 * The link touched an avoided switch when the tables were adopted. It counts as new once
	 * that switch is no longer avoided.
	 */
	bool awaits_routes;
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
	uint8_t (*slots)[256]; /* As in struct graph. */
};

struct graph_changes {
	uint32_t failed, returned; /* Links, since the last update. */
	/*
	 * The fabric has a switch or a cable that the stable graph lacks, or a link whose wait for
	 * routes has ended.
	 */
	bool outgrown;
};

void stable_graph_init(struct stable_graph *stable, const struct graph *graph);
void stable_graph_copy(struct stable_graph *to, const struct stable_graph *from);
void stable_graph_release(struct stable_graph *stable);
/* Updates which switches and links are up, with their hosts and rates, from `graph`. */
struct graph_changes stable_graph_update(struct stable_graph *stable, const struct graph *graph);
/* Whether a link that is up touches a switch that is avoided in the fabric. */
bool stable_link_is_avoided(const struct stable_graph *stable, const struct fabric *fabric,
			    uint32_t link);
/* The link of `stable` that is the same cable as `link` of `other`, or NO_INDEX. */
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

/* The vertex at which a link starts. */
static inline uint32_t stable_link_tail(const struct stable_graph *stable, uint32_t link)
{
	return stable->links[stable->links[link].back].to;
}

#define STABLE_FOREACH_LINK(each, stable, from)                  \
	for (uint32_t each = (stable)->vertices[from].first,     \
		      each##_end = (stable)->vertices[from].end; \
	     (each) < each##_end; (each)++)
