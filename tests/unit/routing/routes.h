/* Fabrics to route, and a plain judge of plans that walks every path. For the routing tests. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/rng.h"

/* These fabrics have their LIDs assigned, and the caller owns them. */
struct fabric *routes_shape(const char *description, unsigned lmc);
/* A random connected fabric, with loopback and parallel cables, routers, mixed rates and LMC. */
struct fabric *routes_tangle(struct rng *rng);
/* The same fabric, as if its nodes had been discovered in the opposite order. */
struct fabric *routes_reverse(const struct fabric *fabric);

/* Gives the next free LIDs to the live end ports that have none. */
void routes_number(struct fabric *fabric, unsigned lmc);
uint32_t routes_add_node(struct fabric *fabric, enum node_type type, unsigned port_count);
/* Cables two nodes by their first never-used ports; returns a's, or NO_INDEX if either is full. */
uint32_t routes_cable(struct fabric *fabric, uint32_t a, uint32_t b);
uint32_t routes_node(const struct fabric *fabric, const char *description);
/* The port of one node that is cabled to the other. */
uint32_t routes_port(const struct fabric *fabric, const char *from, const char *to);
/* Whether usable links join all present switches. */
bool routes_connected(const struct fabric *fabric);

/* Takes the reference to a plan, and runs its review if one is due. Returns the plan to use. */
struct plan *routes_review(const struct fabric *fabric, const char *engine, struct plan *plan);
/* Routes with `fattree`, and runs any review. Fails the test if the router refuses. */
struct plan *routes_plan(const struct fabric *fabric, const struct plan *previous);
/* Fills `ports` with the switch ports by which a LID leaves, and returns how many there are. */
size_t routes_walk(const struct fabric *fabric, const struct plan *plan, uint32_t sw, uint32_t lid,
		   uint32_t *ports);
/* Every live LID arrives from every switch, and routes and spanning trees cannot deadlock. */
bool routes_are_sound(const struct fabric *fabric, const struct plan *plan);
size_t routes_count_changes(const struct plan *a, const struct plan *b);
