/* OpenSM's qos-policy.conf, as far as it says which paths get which SL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

enum { QOS_POLICY_MAX_ITEMS = 4096 }; /* Of levels, of rules and of one rule's ranges, each. */

enum qos_criterion {
	BY_SERVICE = 1,
	BY_PKEY = 2,
	BY_PORT = 4,
	BY_CLASS = 8,
};

struct qos_rule {
	size_t line;
	unsigned criteria; /* All must hold, so a rule with none matches every path. */
	struct qos_id_range {
		uint64_t first, last;
	} * ranges; /* Of service IDs or of P_Keys, if that is the only criterion. */
	size_t range_count, range_capacity;
	char *level; /* NULL for a rule of qos-ulps, which gives its SL itself. */
	uint8_t sl;
};

struct qos_level {
	size_t line;
	char *name;
	int sl;
	bool has_limits; /* On MTU, rate, packet life, path bits or P_Keys. */
};

struct qos_policy {
	struct qos_rule *rules; /* In the file's order. OpenSM tries those with a level first. */
	size_t rule_count, rule_capacity;
	struct qos_level *levels;
	size_t level_count, level_capacity;
	int default_sl; /* -1 if there is none; OpenSM then ignores the whole file. */
};

/*
 * `policy` starts zeroed. Returns 0, or a negative errno with the path, line and cause in `err`.
 * The caller releases it either way.
 */
int qos_policy_read(const char *path, struct qos_policy *policy, struct error *err);
void qos_policy_release(struct qos_policy *policy);
