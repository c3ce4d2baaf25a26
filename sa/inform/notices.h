/*
 * A ring of the latest Notices, numbered from 0. Each subscription reads the ring at its own pace,
 * so adding a Notice costs the same for any number of subscribers, and a slow subscriber delays no
 * other.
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
	uint32_t endpoint; /* The Notice's subject; NO_INDEX for a multicast group. */
	/*
	 * The subject's P_Keys at the time. They are copied, as later views lack a port that left.
	 */
	uint16_t *keys;
	uint32_t key_count;
};

/* Starts zeroed. */
struct notices {
	uint64_t subnet_prefix, own_guid; /* The issuer's address. sa/state.c updates it. */
	uint16_t own_lid;

	uint64_t end; /* The number that the next Notice will get. */
	struct notice *ring;
	size_t capacity;
	struct guid_map readers; /* Counts subscriptions by trap number, or ANY_TRAP. */
	struct guid_map traps_by_endpoint; /* Counts the traps forwarded in this second. */
	uint64_t second;
};

void notices_release(struct notices *notices);
/* `change` is 1 or -1. A Notice whose trap number has no subscription is not kept. */
void notices_count_reader(struct notices *notices, uint16_t trap_number, int change);

/* Adds trap 64 or 65 for the endpoint's GUID or an alias of it. `view` must hold the endpoint. */
void notices_add_endpoint(struct notices *notices, uint16_t trap_number, const struct view *view,
			  uint32_t endpoint, uint64_t guid);
/* Adds trap 66 or 67: a group was created or deleted. */
void notices_add_group(struct notices *notices, uint16_t trap_number,
		       const struct group_params *params);
/*
 * Adds a trap that the endpoint sent. Drops traps past the rate limit, and traps 64 to 69, which
 * only the SM may issue.
 */
void notices_add_trap(struct notices *notices, const struct view *view, uint32_t endpoint,
		      const uint8_t trap[NOTICE_ISSUER_GID], uint64_t now_us);

/* The number of the oldest Notice that is still in the ring. */
static inline uint64_t notices_start(const struct notices *notices)
{
	return notices->end > NOTICES_KEPT ? notices->end - NOTICES_KEPT : 0;
}

static inline const struct notice *notices_get(const struct notices *notices, uint64_t number)
{
	return &notices->ring[number % NOTICES_KEPT];
}

/* Whether the endpoint shares a partition with the Notice's subject (IBA o13-17.1.1). */
bool notice_is_visible(const struct notice *notice, const struct view *view, uint32_t endpoint);
