/*
 * Random partitions, M_Keys and QoS settings for the seeded runs, and the checks of P_Key tables.
 */
#pragma once

#include "tests/soak/harness/testbed.h"

/* Every host has a child interface for the first two tenants. */
enum { TENANTS = 3, TENANTS_WITH_CHILD = 2, FIRST_TENANT = 0x100 };
enum tenant_features { TENANTS_PARTITIONS = 1, TENANTS_M_KEY = 2, TENANTS_QOS = 4 };

/* Adds random settings of those kinds (enum tenant_features) to a configuration. */
void tenants_configure(struct config *config, unsigned kinds, const struct fabric *fabric,
		       struct rng *rng);
/* Whether a host's P_Key table gives it an IPoIB interface in that partition. */
bool tenants_has_interface(const struct testbed *testbed, uint32_t port, uint16_t pkey);
/*
 * The SM withholds P_Keys from a node that has had a duplicate GUID. This does what `weftctl port
 * enable` does for one such node, if there is one.
 */
void tenants_admit_duplicate(struct testbed *testbed);
/*
 * Checks that a tenant's packets get from one host to another if and only if the policy allows it,
 * and that each host has the right P_Key at index 0.
 */
int tenants_check(const struct testbed *testbed, const struct fabric *model, struct error *err);
/*
 * Checks a port after a Set of `attribute`. No P_Key of an Active port has changed its index,
 * except to or from index 0. Index 0 is not empty. The port is not Active unless its switch port
 * enforces P_Keys, provided that the switch can.
 */
int tenants_check_write(struct testbed *testbed, uint32_t port, uint16_t attribute,
			struct error *err);
