/* OpenSM's partitions.conf. What OpenSM would skip or guess at is refused. */
#pragma once

#include "config/policy.h"

/*
 * `mtu` and `rate_mbps` are for groups that give none. The caller gets one reference; NULL, with
 * the file, line and cause in `err`, on any mistake.
 */
struct policy *partitions_conf_load(const char *path, uint16_t mtu, uint32_t rate_mbps,
				    struct error *err);
