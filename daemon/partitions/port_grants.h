/* What a policy grants to a port of the fabric. */
#pragma once

#include "config/policy.h"
#include "fabric/fabric.h"

/* As policy_keys(), for an end port. */
size_t granted_keys(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		    uint16_t keys[MAX_GRANTED_KEYS]);
bool is_granted(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		uint16_t pkey);
