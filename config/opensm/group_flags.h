/* The flags of a multicast group in partitions.conf: rate=, mtu=, scope= and the like. */
#pragma once

#include "config/policy.h"

struct group_flags {
	struct partition_group group;
	uint16_t scopes; /* A bit for each that was given. */
	bool has_sl;
};

/*
 * `value` is NULL if there was no "=". Returns 0, -ENOENT if `name` is no such flag, or -EINVAL;
 * either failure leaves the cause in `err`.
 */
int group_flags_parse(struct group_flags *flags, const char *name, const char *value,
		      struct error *err);
