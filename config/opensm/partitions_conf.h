/*
 * Reads OpenSM's partitions.conf. Where OpenSM would skip a line or guess its meaning, this reader
 * refuses the file, because a misread file can open a partition.
 */
#pragma once

#include "config/policy.h"

/*
 * `mtu` and `rate_mbps` are the defaults for multicast groups. Returns a policy with one reference
 * for the caller, or NULL with the file, line and cause in `err`.
 */
struct policy *partitions_conf_load(const char *path, uint16_t mtu, uint32_t rate_mbps,
				    struct error *err);
