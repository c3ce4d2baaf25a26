/* What a policy grants to a port of the fabric. */
#pragma once

#include "config/policy.h"
#include "fabric/fabric.h"

/* Both keys of every partition, and of the default one if that is implied. */
enum { MAX_GRANTED_KEYS = 2 * (POLICY_MAX_PARTITIONS + 1) };

/* As policy_keys(), for an end port. */
size_t granted_keys(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		    uint16_t keys[MAX_GRANTED_KEYS]);
bool is_granted(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		uint16_t pkey);

/* Memberships combine as bits: limited and full make both. */
static inline enum membership membership_of_key(uint16_t key)
{
	return key & PKEY_FULL ? MEMBER_FULL : MEMBER_LIMITED;
}

/* A full key allows all that a limited one beside it does. */
static inline bool membership_is_less(enum membership a, enum membership b)
{
	return a < b && a < MEMBER_FULL;
}
