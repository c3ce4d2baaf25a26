/*
 * Follows the LFTs of a view, to find a path's MTU and rate. Cache misses are most of the cost, so
 * the route map packs what a walk needs of each port into four bytes. It is filled in on demand, so
 * a new view costs little.
 */
#pragma once

#include "sa/records/capacity.h"

struct route_map;

struct walk_result {
	bool arrives; /* The route reaches the port that has the LID. */
	struct capacity capacity; /* The least on the route, including both end ports. */
};

struct round_trip {
	struct walk_result there, back;
};

/* Borrows the view, which has a plan. The caller owns the result. */
struct route_map *route_map_create(const struct view *view);
/* Accepts NULL. */
void route_map_destroy(struct route_map *map);

/* Like fabric_endpoint_by_guid(), but faster for a GUID that was looked up before. */
uint32_t route_map_endpoint_by_guid(struct route_map *map, uint64_t guid);
/* Prefetches the first LFT entry on the route from the endpoint to `lid`. */
void route_map_expect(const struct route_map *map, uint32_t endpoint, uint32_t lid);
/* Follows the routes in both directions. Both LIDs must belong to live endpoints. */
struct round_trip route_map_walk(struct route_map *map, uint32_t slid, uint32_t dlid);

/*
 * Follows one route, from the end port `from` to `lid`, for a caller that has no route map. Lowers
 * `capacity` to that of each link, and returns whether the route arrives.
 */
bool route_walk(const struct view *view, uint32_t from, uint32_t lid, struct capacity *capacity);
