/*
 * The switches and cables that a solution of the `general` engine was made for. Vertices and links
 * keep their numbers while cables fail and return. Nothing here refers to a fabric afterwards.
 */
#pragma once

#include "routing/graph.h"

/* A turn cannot see the VL of arrival, so further lanes would gain only about 1% of bandwidth. */
enum { NET_MAX_LANES = 2 };

/* One direction of a cable. */
struct net_link {
	uint32_t to;
	uint32_t back; /* The other direction. */
	uint16_t slowness; /* As in a graph. */
	uint8_t port;
	uint8_t lanes; /* Its VLs, up to NET_MAX_LANES. */
	uint8_t axis; /* Its dimension if the fabric is a grid, or else 0. */
	bool up;
	bool returned; /* Up, which it was not for the last plan. */
	bool is_new; /* No route has had the chance to use it. */
	bool is_owed; /* Adopted beside an avoided switch: it is new once that is avoided no more.
		       */
};

struct net_vertex {
	uint32_t sw;
	uint32_t first, end; /* Its links. The first `neighbours` lead to different vertices. */
	uint32_t neighbours;
	uint32_t hosts;
	bool present;
};

struct net {
	uint32_t count, link_count, present_count;
	struct net_vertex *vertices; /* In GUID order. */
	struct net_link *links;
	uint32_t switch_count;
	uint32_t *vertex_of; /* By switch index. */
	uint8_t (*slots)[256]; /* As in a graph. */
};

struct net_news {
	uint32_t failed, returned; /* Links, since the last update. */
	bool outgrown; /* The fabric has a switch or a cable that the net lacks, or owes its share.
			*/
};

void net_init(struct net *net, const struct graph *graph);
void net_copy(struct net *to, const struct net *from);
void net_release(struct net *net);
/* Takes over which switches and links are there now, with their hosts and rates. */
struct net_news net_update(struct net *net, const struct graph *graph);
/* Whether a link that is up touches a switch that is avoided in the fabric. */
bool net_is_avoided(const struct net *net, const struct fabric *fabric, uint32_t link);
/* The link of `net` that is the same cable as `link` of `other`, or NO_INDEX. */
uint32_t net_same_link(const struct net *net, const struct net *other, uint32_t link);

static inline uint32_t net_vertex_of(const struct net *net, uint32_t sw)
{
	return sw < net->switch_count ? net->vertex_of[sw] : NO_INDEX;
}

static inline uint32_t net_link_at(const struct net *net, uint32_t vertex, uint8_t port)
{
	uint8_t slot = net->slots[vertex][port];

	return slot == NO_SLOT ? NO_INDEX : net->vertices[vertex].first + slot;
}

static inline uint32_t net_tail(const struct net *net, uint32_t link)
{
	return net->links[net->links[link].back].to;
}

#define NET_FOREACH_LINK(each, net, from)                                                         \
	for (uint32_t each = (net)->vertices[from].first, each##_end = (net)->vertices[from].end; \
	     (each) < each##_end; (each)++)
