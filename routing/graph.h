/*
 * The graph that engines work on: the present switches in some order, and the links between them
 * that may carry routes. A switch's place in that order is its "vertex". A link to an earlier
 * vertex "ascends", and a link to a later vertex "descends", as in up/down routing.
 */
#pragma once

#include "fabric/fabric.h"

enum link_age {
	LINK_NEW, /* No earlier plan had this cable. */
	/* Known, but in the last plan it was down, had another rate, or ascended the other way. */
	LINK_RETURNED,
	LINK_KEPT,
};

/* One direction of a cable. */
struct link {
	uint32_t to;
	/* Inversely proportional to the rate: FULL_SPEED for the fastest links. */
	uint16_t slowness;
	uint8_t port;
	uint8_t age : 2; /* enum link_age */
	bool degraded : 1; /* Slower than when its routes were chosen. */
	/*
	 * The link is new, or faster than ever before. Routes must be offered it, since no earlier
	 * route will move back to it.
	 */
	bool gained : 1;
};

enum { FULL_SPEED = 16, NO_SLOT = 255 };

struct vertex {
	uint32_t sw; /* The fabric's switch index. */
	uint32_t first_port; /* The fabric's index of its port 0. */
	/* The range of its links in links[]. */
	uint32_t first, end;
	uint32_t neighbours;
	uint32_t hosts; /* Its hosts for load balancing, including absent and awaited ones. */
};

struct graph {
	const struct fabric *fabric;
	uint32_t count, link_count;
	uint32_t best_mbps; /* The rate of FULL_SPEED. */
	struct vertex *vertices;
	/* Per vertex: one link to each neighbour in order, then the second to each, and so on. */
	struct link *links;
	uint32_t *vertex_of; /* By switch index; NO_INDEX if absent. */
	/* By vertex and port number: the link's offset from `first`, or NO_SLOT. */
	uint8_t (*slots)[256];
};

/*
 * `switches` gives the order, and lists each present switch once; NULL means GUID order. Every link
 * starts as LINK_NEW.
 */
void graph_init(struct graph *graph, const struct fabric *fabric, const uint32_t *switches);
void graph_release(struct graph *graph);

/*
 * The switch port that delivers packets to the endpoint, or would do so if an absent host came
 * back. NO_INDEX if no present switch has such a port, if the link is sidelined, or if the endpoint
 * has no LID.
 */
uint32_t graph_exit_port(const struct fabric *fabric, uint32_t endpoint);
/* False for a switch's port 0, and for the aggregation node that is built into a switch. */
bool graph_is_host(const struct fabric *fabric, uint32_t end_port);

/* Whether the switch at either end of a cable between switches is avoided or frozen. */
bool graph_is_at_avoided_switch(const struct fabric *fabric, uint32_t port);

/*
 * Any port's slowness, as in struct link. A host that is faster than all links between switches has
 * less than FULL_SPEED.
 */
uint16_t graph_slowness(const struct graph *graph, uint32_t port);

/* The link that leaves `vertex` by `port`, or NO_INDEX. */
static inline uint32_t graph_link_at(const struct graph *graph, uint32_t vertex, uint8_t port)
{
	uint8_t slot = graph->slots[vertex][port];

	return slot == NO_SLOT ? NO_INDEX : graph->vertices[vertex].first + slot;
}

#define FOREACH_LINK(each, graph, from)                                                  \
	for (const struct link *(each) = (graph)->links + (graph)->vertices[from].first, \
			       *end_ = (graph)->links + (graph)->vertices[from].end;     \
	     (each) < end_; (each)++)
