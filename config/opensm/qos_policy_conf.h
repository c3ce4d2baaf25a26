/*
 * Reads OpenSM's qos-policy.conf for `weftctl import-opensm`. Only the parts that decide which
 * paths get which SL are kept.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

/* The limit on the number of levels, on the number of rules, and on the ranges in one rule. */
enum { QOS_POLICY_MAX_ITEMS = 4096 };

enum qos_criterion {
	BY_SERVICE = 1,
	BY_PKEY = 2,
	BY_PORT = 4,
	BY_CLASS = 8,
};

struct qos_rule {
	size_t line;
	/* Bits of enum qos_criterion. All must hold, so a rule with none matches every path. */
	unsigned criteria;
	/* Service IDs or P_Keys. Meaningful only if that is the rule's one criterion. */
	struct qos_id_range {
		uint64_t first, last;
	} * ranges;
	size_t range_count, range_capacity;
	char *level; /* The level's name. NULL for a qos-ulps rule, which states its SL directly. */
	uint8_t sl;
};

struct qos_level {
	size_t line;
	char *name;
	int sl;
	bool has_limits; /* The level also limits MTU, rate, packet life, path bits or P_Keys. */
};

struct qos_policy {
	/*
	 * In the file's order. OpenSM tries the rules that name a level before those of qos-ulps.
	 */
	struct qos_rule *rules;
	size_t rule_count, rule_capacity;
	struct qos_level *levels;
	size_t level_count, level_capacity;
	int default_sl; /* -1 if there is none; OpenSM then ignores the whole file. */
};

/*
 * `policy` must start zeroed, and the caller releases it even on failure. Returns 0, or a negative
 * errno with the path, line and cause in `err`.
 */
int qos_policy_read(const char *path, struct qos_policy *policy, struct error *err);
void qos_policy_release(struct qos_policy *policy);
