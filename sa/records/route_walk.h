/*
 * Follows a view's routes. Cache misses are most of what a path costs, so the map keeps what a walk
 * needs of each port in four bytes. It learns as it is asked, so a new view costs little.
 */
#pragma once

#include "sa/records/capacity.h"

struct route_map;

struct walk_result {
	bool arrives; /* At the port that has the LID. */
	struct capacity capacity; /* The least on the way, both ends included. */
};

struct round_trip {
	struct walk_result there, back;
};

/* Borrows the view, which has a plan. The caller owns the result. */
struct route_map *route_map_create(const struct view *view);
/* Accepts NULL. */
void route_map_destroy(struct route_map *map);

/* As fabric_port_by_guid(), but quicker from the second time on. */
uint32_t route_map_endpoint_by_guid(struct route_map *map, uint64_t guid);
/* Has the first table entry on the way from the end port to `lid` fetched into the cache. */
void route_map_expect(const struct route_map *map, uint32_t endpoint, uint32_t lid);
/* Both LIDs belong to live end ports. */
struct round_trip route_map_walk(struct route_map *map, uint32_t slid, uint32_t dlid);

/*
 * One way, for a caller with no map: from the end port `from` to the one that has `lid`.
 * Narrows `capacity` at every link, and returns whether it arrives.
 */
bool route_walk(const struct view *view, uint32_t from, uint32_t lid, struct capacity *capacity);
