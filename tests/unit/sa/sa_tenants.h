/* Partitions, joins and services for the SA's rig, at the byte offsets that Linux uses. */
#pragma once

#include "tests/unit/sa/sa_rig.h"

enum { RED = 0x8001, BLUE = 0x8002 };

/*
 * Publishes a view in which each host has that key, or none for 0, and the default one: as a full
 * member for host 0, the manager, and as a limited one for the others.
 */
void tenants_give_keys(uint16_t host0, uint16_t host1, uint16_t host2, uint16_t host3);
/* Sets a policy with IPoIB in RED, at MTU 2048, and in BLUE unless its MTU is 0. */
void tenants_set_policy(uint16_t blue_mtu);

/* The upper halves of IPoIB's MGIDs. */
#define IPV4_OF(pkey) (UINT64_C(0xff12401b00000000) | (uint64_t)(pkey) << 16)
#define IPV6_OF(pkey) (UINT64_C(0xff12601b00000000) | (uint64_t)(pkey) << 16)
#define BROADCAST_LOW UINT64_C(0xffffffff)

/* Starts a full member's request with the P_Key in `high`, and returns its record. */
uint8_t *tenants_ask_join(unsigned host, uint8_t method, uint64_t high, uint64_t low);
int tenants_join(unsigned host, uint64_t high, uint64_t low);
struct group *tenants_group(uint64_t high, uint64_t low);
/* Starts a request about a service of that host which has a key and no lease. */
uint8_t *tenants_ask_service(unsigned host, uint8_t method, uint64_t id, uint16_t pkey);
/* The size of a whole table, as that host sees it. */
size_t tenants_count(unsigned host, uint16_t attribute, uint64_t sa_key);
