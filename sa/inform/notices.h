/*
 * The latest events, numbered from 0, as the Notices that report them. Each subscriber reads them
 * at its own pace, so an event costs the same for any number, and a slow one delays no other.
 */
#pragma once

#include <infiniband/umad_sm.h>

#include "fabric/groups.h"
#include "fabric/view.h"
#include "mad/sa_registrations.h"

/* Enough for every port of the largest subnet to come up at once. */
enum { NOTICES_KEPT = 1 << 16 };
enum { MAX_TRAPS_OF_PORT_PER_SECOND = 20 };

struct notice {
	uint8_t bytes[NOTICE_SIZE];
	uint32_t endpoint; /* The one that it is about; NO_INDEX for a group. */
	/* Its subject's P_Keys at the time: a port that has left has none in later views. */
	uint16_t *keys;
	uint32_t key_count;
};

/* Starts zeroed. */
struct notices {
	uint64_t subnet_prefix, own_guid; /* The owner keeps these three up to date. */
	uint16_t own_lid;

	uint64_t end; /* The number of the next. */
	struct notice *ring;
	size_t capacity;
	struct guid_map readers; /* By trap number, or ANY_TRAP: how many subscriptions. */
	struct guid_map traps_by_endpoint; /* In this second. */
	uint64_t second;
};

void notices_release(struct notices *notices);
/* `change` is 1 or -1. Events that nobody would read are not kept. */
void notices_count_reader(struct notices *notices, uint16_t trap_number, int change);

/* Trap 64 or 65, for the port's own GUID or an alias. `view` is one that has the port. */
void notices_add_endpoint(struct notices *notices, uint16_t trap_number, const struct view *view,
			  uint32_t endpoint, uint64_t guid);
/* Trap 66 or 67. */
void notices_add_group(struct notices *notices, uint16_t trap_number,
		       const struct group_params *params);
/* A trap as `port` sent it. Drops those past the port's rate, and those that only we may issue. */
void notices_add_trap(struct notices *notices, const struct view *view, uint32_t endpoint,
		      const uint8_t trap[NOTICE_ISSUER_GID], uint64_t now_us);

/* The number of the oldest that is still kept. */
static inline uint64_t notices_start(const struct notices *notices)
{
	return notices->end > NOTICES_KEPT ? notices->end - NOTICES_KEPT : 0;
}

static inline const struct notice *notices_get(const struct notices *notices, uint64_t number)
{
	return &notices->ring[number % NOTICES_KEPT];
}

/* Whether `port`, with the keys that it has in `view`, may know of the subject. */
bool notice_is_visible(const struct notice *notice, const struct view *view, uint32_t endpoint);
