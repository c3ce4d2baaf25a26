/* Says which P_Keys a policy grants to a port of the fabric. */
#pragma once

#include "config/policy.h"
#include "fabric/fabric.h"

/* Lists the end port's P_Keys, as policy_keys() does. */
size_t granted_keys(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		    uint16_t keys[MAX_GRANTED_KEYS]);
bool is_granted(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		uint16_t pkey);
