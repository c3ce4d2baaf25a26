/* Random partitions, keys and QoS for the seeded runs, and what must hold for them. */
#pragma once

#include "tests/soak/harness/testbed.h"

/* Every host has a child interface for the first two tenants. */
enum { TENANTS = 3, TENANTS_WITH_CHILD = 2, FIRST_TENANT = 0x100 };
enum tenant_features { TENANTS_PARTITIONS = 1, TENANTS_M_KEY = 2, TENANTS_QOS = 4 };

/* Adds random settings of those kinds to a configuration for this fabric. */
void tenants_configure(struct config *config, unsigned kinds, const struct fabric *fabric,
		       struct rng *rng);
/* Whether a host's P_Key table gives it an IPoIB interface in that partition. */
bool tenants_has_interface(const struct testbed *testbed, uint32_t port, uint16_t pkey);
/* Runs `weftctl port enable` for one node that is kept from the partitions of its twin, if any is.
 */
void tenants_admit_duplicate(struct testbed *testbed);
/* A packet with a tenant's key gets from one host to another exactly if the policy says so. */
int tenants_check(const struct testbed *testbed, const struct fabric *model, struct error *err);
/*
 * After a Set of `attribute` at that agent: no key of a port in service has changed its index but
 * to or from index 0, that is not empty, and no port has turned Active with a tenant's key that its
 * switch does not enforce.
 */
int tenants_check_write(struct testbed *testbed, uint32_t port, uint16_t attribute,
			struct error *err);
